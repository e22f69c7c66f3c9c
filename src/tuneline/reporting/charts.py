"""Each chart, once, as Vega-Lite without its data: for `dvc plots`, the report and PNG files.

Every record has a `rev`, which DVC or the report adds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Spec = dict[str, Any]
SIZE = 300
UNIT = {"domain": [0, 1]}
FROM_DATA = {"zero": False}
SERIES = {
    "field": "series",
    "title": None,
    "legend": {"orient": "bottom", "columns": 2, "symbolOpacity": 1},
}
FAMILY = {"field": "family", "title": None, "legend": {"orient": "bottom"}}
MODEL_DASH = {
    "field": "model",
    "scale": {"domain": ["tuned", "trained"], "range": [[1, 0], [5, 2]]},
    "legend": None,
}
GUIDE = {"color": "#999", "strokeDash": [2, 3]}
IS_CHOSEN = "datum.chosen"
CHOSEN_DOT = {"type": "circle", "size": 90, "opacity": 1, "stroke": "white"}


@dataclass(frozen=True)
class Chart:
    title: str
    # DVC asks for two fields that the data has.
    x: str
    y: str
    body: Spec

    def dvc_template(self) -> Spec:
        schema = "https://vega.github.io/schema/vega-lite/v5.json"
        return {"$schema": schema, **self.spec("<DVC_METRIC_DATA>")}

    def spec(self, values: object) -> Spec:
        series = {"calculate": "datum.model + ', ' + datum.rev", "as": "series"}
        return {
            "title": {"text": self.title, "anchor": "start"},
            "data": {"values": values},
            **self.body,
            "transform": [series, *self.body.get("transform", [])],
        }


def _number(field: str, title: str | None = None, scale: Spec | None = None) -> Spec:
    return {"field": field, "type": "quantitative", "title": title or field, "scale": scale or {}}


def _tooltip(*fields: str) -> list[Spec]:
    """Each field is `name`, or `name:title`."""
    return [{"field": one.partition(":")[0], "title": one.rpartition(":")[2]} for one in fields]


def _layer(mark: Spec, where: str | None = None, /, **encoding: object) -> Spec:
    return {"mark": mark, "encoding": encoding} | (
        {"transform": [{"filter": where}]} if where else {}
    )


def _lines(x: Spec, y: Spec, order: str, where: str | None = None, **mark: object) -> Spec:
    channels = {
        "color": SERIES,
        "strokeDash": MODEL_DASH,
        "order": {"field": order, "type": "quantitative"},
    }
    return _layer({"type": "line", "strokeWidth": 1.6, **mark}, where, x=x, y=y, **channels)


def _hover(x: Spec, y: Spec, tooltip: list[Spec]) -> Spec:
    return _layer({"type": "circle", "size": 150, "opacity": 0}, x=x, y=y, tooltip=tooltip)


def _diagonal(x: Spec, y: Spec) -> Spec:
    """Where y equals x."""
    return _layer({"type": "line", **GUIDE}, x=x, y=y | {"field": x["field"]})


def _panel(*layers: Spec) -> Spec:
    return {"width": SIZE, "height": SIZE, "layer": list(layers)}


def _panels(field: str, *layers: Spec) -> Spec:
    facet = {"field": field, "title": None, "header": {"labelFontSize": 12, "labelLimit": SIZE}}
    return {"facet": facet, "columns": 3, "spec": _panel(*layers)}


def _roc() -> Chart:
    x, y = _number("fpr", "1 - specificity", UNIT), _number("tpr", "sensitivity", UNIT)
    counts = ["tp:true positives", "fp:false positives", "tn:true negatives", "fn:false negatives"]
    tooltip = _tooltip("series:model", "threshold", "tpr:sensitivity", "specificity", *counts)
    body = _panels(
        "class",
        _diagonal(x, y),
        _lines(x, y, "step", f"!{IS_CHOSEN}"),
        _hover(x, y, tooltip),
        _layer(CHOSEN_DOT, IS_CHOSEN, x=x, y=y, color=SERIES, tooltip=tooltip),
    )
    specificity = {"calculate": "format(1 - datum.fpr, '.4~f')", "as": "specificity"}
    return Chart(
        "ROC (with two classes, a dot marks the threshold)",
        "fpr",
        "tpr",
        body | {"transform": [specificity]},
    )


def _precision_recall() -> Chart:
    x, y = _number("recall", scale=UNIT), _number("precision", scale=UNIT)
    hover = _hover(x, y, _tooltip("series:model", "recall", "precision"))
    body = _panels("class", _lines(x, y, "step", interpolate="step-before"), hover)
    return Chart("Precision and recall", "recall", "precision", body)


def _thresholds() -> Chart:
    x, y = _number("threshold", scale=UNIT), _number("value", "rate", UNIT)
    line = _lines(x, y, "threshold")
    line["encoding"]["detail"] = {"field": "key"}
    body = _panel(
        line, _hover(x, y, _tooltip("series:model", "threshold", "sensitivity", "specificity"))
    )
    fold = {"transform": [{"fold": ["sensitivity", "specificity"]}]}
    return Chart(
        "Sensitivity (falling) and specificity (rising)", "threshold", "sensitivity", body | fold
    )


def _cost() -> Chart:
    x, y = _number("threshold", scale=UNIT), _number("cost", "mean cost of a row")
    tooltip = _tooltip("series:model", "threshold", "cost")
    dot = _layer(CHOSEN_DOT, IS_CHOSEN, x=x, y=y, color=SERIES, tooltip=tooltip)
    body = _panel(_lines(x, y, "threshold", f"!{IS_CHOSEN}"), _hover(x, y, tooltip), dot)
    return Chart("Cost (a dot marks the threshold)", "threshold", "cost", body)


def _calibration() -> Chart:
    x = _number("predicted", "predicted probability", UNIT)
    y = _number("observed", "observed share", UNIT)
    hover = _hover(x, y, _tooltip("series:model", "predicted", "observed"))
    body = _panels("class", _diagonal(x, y), _lines(x, y, "predicted", point=True), hover)
    return Chart("Calibration", "predicted", "observed", body)


def _confusion() -> Chart:
    axis = {"labelLimit": 100}
    cell = {
        "x": {"field": "predicted", "sort": None, "axis": axis | {"labelAngle": -40}},
        "y": {"field": "actual", "sort": None, "axis": axis},
        "tooltip": _tooltip("actual", "predicted", "count"),
    }
    shade = _number("share", scale=UNIT | {"scheme": "blues"}) | {"legend": None}
    ink = {"condition": {"test": "datum.share > 0.55", "value": "white"}, "value": "black"}
    digits = {"type": "text", "fontSize": {"expr": "length(domain('x')) > 8 ? 8 : 13"}}
    body = _panels(
        "series",
        _layer({"type": "rect"}, **cell, color=shade),
        _layer(digits, **cell, text=_number("count"), color=ink),
    )
    shares = [
        {
            "joinaggregate": [{"op": "sum", "field": "count", "as": "rows"}],
            "groupby": ["series", "actual"],
        },
        {"calculate": "datum.count / max(datum.rows, 1)", "as": "share"},
    ]
    return Chart(
        "Confusion matrix", "predicted", "actual", body | {"columns": 2, "transform": shares}
    )


def _predicted() -> Chart:
    x, y = _number("predicted", scale=FROM_DATA), _number("actual", scale=FROM_DATA)
    band = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}, "color": SERIES}
    body = _panel(
        _layer({"type": "area", "opacity": 0.12}, **band),
        _diagonal(x, y),
        _lines(x, y, "predicted", point=True),
        _hover(x, y, _tooltip("series:model", "predicted", "actual", "spread")),
    )
    ends = [
        {"calculate": f"datum.actual {sign} datum.spread", "as": name}
        for sign, name in (("-", "low"), ("+", "high"))
    ]
    return Chart(
        "Actual against predicted (mean and deviation)",
        "predicted",
        "actual",
        body | {"transform": ends},
    )


def _residuals() -> Chart:
    x, y = _number("residual", "actual - predicted"), _number("density")
    return Chart(
        "Residuals", "residual", "density", _panel(_lines(x, y, "residual", interpolate="step"))
    )


def _importance() -> Chart:
    bars = _layer(
        {"type": "bar"},
        x=_number("importance", "loss in the objective when shuffled"),
        y={
            "field": "column",
            "title": None,
            "sort": {"op": "max", "field": "importance", "order": "descending"},
        },
        yOffset={"field": "series"},
        color=SERIES,
        tooltip=_tooltip("column", "series:model", "importance"),
    )
    return Chart(
        "Permutation importance",
        "importance",
        "column",
        {"width": SIZE, "height": {"step": 8}, **bars},
    )


def _segments() -> Chart:
    place = {
        "y": {"field": "label", "title": None, "sort": None, "axis": {"labelLimit": 140}},
        "yOffset": {"field": "series"},
        "color": SERIES,
    }
    x = _number("value", "the objective, with its 95% interval", FROM_DATA)
    tooltip = _tooltip("label:segment", "series:model", "rows", "metric", "value", "low", "high")
    layers = [
        _layer({"type": "rule"}, x=x | {"field": "low"}, x2={"field": "high"}, **place),
        _layer({"type": "circle", "size": 40, "opacity": 1}, x=x, tooltip=tooltip, **place),
    ]
    label = {"calculate": "datum.column + ': ' + datum.segment", "as": "label"}
    body = {"width": SIZE, "height": {"step": 8}, "layer": layers, "transform": [label]}
    return Chart("Segments", "value", "segment", body)


def _dependence() -> Chart:
    """A panel is of numbers, dates or labels. The other two layers are empty in it."""
    y, below = (
        _number("prediction", "mean prediction", FROM_DATA),
        {"orient": "bottom", "grid": False},
    )
    number = _number("value", scale=FROM_DATA) | {"axis": below | {"tickCount": 5}}
    date = {"field": "date", "type": "temporal", "scale": {"type": "utc"}}
    date["axis"] = below | {"tickCount": 3, "format": "%Y-%m-%d"}
    label = {"field": "label", "axis": below | {"labelAngle": -40, "labelLimit": 70}}
    layers = [
        _lines(x | {"title": None}, y, "step", f"isValid(datum.{x['field']})", point=True)
        for x in (number, date)
    ]
    dots = {"type": "point", "size": 60, "filled": True}
    beside = {"xOffset": {"field": "series"}, "color": SERIES}
    layers.append(_layer(dots, "isValid(datum.label)", x=label | {"title": None}, y=y, **beside))
    for layer in layers:
        shown = layer["encoding"]["x"]["field"]
        layer["encoding"]["tooltip"] = _tooltip("series:model", shown, "prediction")
    body, apart = _panels("panel", *layers), {"scale": {"x": "independent"}}
    body["facet"]["sort"] = {"op": "mean", "field": "rank"}
    body["spec"] |= {"width": SIZE * 0.8, "height": SIZE / 2, "resolve": apart}
    title = "datum.column + (isValid(datum.class) ? ': chance of ' + datum.class : '')"
    body |= {"resolve": apart, "transform": [{"calculate": title, "as": "panel"}]}
    return Chart("How the prediction moves with each top column", "step", "prediction", body)


def _trial_points(x: Spec, **encoding: object) -> Spec:
    shapes = {"domain": ["complete", "dropped"], "range": ["circle", "cross"]}
    return _layer(
        {"type": "point", "filled": True, "size": 45},
        "isValid(datum.score)",
        x=x,
        y=_number("score", "cross-validated score", FROM_DATA),
        shape={"field": "state", "scale": shapes, "title": None, "legend": {"orient": "bottom"}},
        tooltip=_tooltip("trial", "family", "state", "metric", "score"),
        **encoding,
    )


def _trials() -> Chart:
    x, y = _number("trial"), _number("best", "cross-validated score", FROM_DATA)
    best = _layer({"type": "line", "interpolate": "step-after", "color": "#555"}, x=x, y=y)
    body = _panels("search", best, _trial_points(x, color=FAMILY))
    named = {"calculate": "datum.metric + ', ' + datum.rev", "as": "search"}
    apart = {"resolve": {"scale": {"y": "independent"}}, "transform": [named]}
    return Chart("Search progress (optimistic)", "trial", "score", body | apart)


def hyperparameter_chart(family: str, scales: Sequence[tuple[str, str]]) -> Chart:
    """Score against each hyperparameter. A scale is `linear`, `log` or `nominal`.

    Records hold the values as `h0`, `h1` and so on, since a name may have dots in it.
    """
    panels = []
    for place, (name, scale) in enumerate(scales):
        x = _number(f"h{place}", name, {"type": scale} if scale == "log" else FROM_DATA)
        x["axis"] = {"grid": False}
        if scale == "nominal":
            x = {"field": f"h{place}", "title": name, "axis": {"labelAngle": 0}}
        colour = {"field": "rev", "title": None, "legend": {"orient": "bottom"}}
        panels.append({"width": 170, "height": 150, **_trial_points(x, color=colour)})
    return Chart(
        f"{family}: score against each hyperparameter",
        "trial",
        "score",
        {"columns": 4, "concat": panels},
    )


CHARTS = {
    "roc": _roc(),
    "precision_recall": _precision_recall(),
    "thresholds": _thresholds(),
    "cost": _cost(),
    "calibration": _calibration(),
    "confusion": _confusion(),
    "predicted": _predicted(),
    "residuals": _residuals(),
    "importance": _importance(),
    "dependence": _dependence(),
    "segments": _segments(),
    "trials": _trials(),
}
