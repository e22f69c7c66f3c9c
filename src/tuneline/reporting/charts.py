"""Each chart, once, as Vega-Lite without its data: for `dvc plots`, the report and PNG files.

Every record has a `rev`, which DVC or the report adds. A series is one model of one revision.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Spec = dict[str, Any]
SIZE = 300
UNIT = {"domain": [0, 1]}
FROM_DATA = {"zero": False}
BELOW = {"orient": "bottom", "columns": 2, "symbolOpacity": 1, "labelLimit": SIZE}
# Series are drawn in the order of the data, and all but the first have gaps. So where two curves
# are equal, both still show.
DASHES = [[1, 0], [7, 4], [2, 4], [9, 4, 2, 4], [4, 7], [1, 7]]
SERIES = {"field": "series", "title": None, "sort": None, "legend": BELOW}
SERIES_DASH = SERIES | {"scale": {"range": DASHES}}
BESIDE = {"field": "series", "sort": None}
FAMILY = {"field": "family", "title": None, "legend": BELOW | {"columns": 0}}
GUIDE = {"color": "#999", "strokeDash": [2, 3]}
IS_CHOSEN = "datum.chosen"
CHOSEN_DOT = {"type": "circle", "size": 90, "opacity": 1, "stroke": "white"}


@dataclass(frozen=True)
class Chart:
    title: str
    # How to read it.
    caption: str
    # DVC asks for two fields that the data has.
    x: str
    y: str
    panel: Spec
    # There is a panel for each value of these fields. A record may lack all but the first.
    by: Sequence[str] = ()
    transform: Sequence[Spec] = ()
    # Scales that each panel has to itself.
    own_scales: Sequence[str] = ()
    # What joins the values of `by` in a panel's name.
    joint: str = ", "

    def dvc_template(self) -> Spec:
        schema = "https://vega.github.io/schema/vega-lite/v5.json"
        series = {"calculate": "datum.model + ', ' + datum.rev", "as": "series"}
        return {"$schema": schema, **self.spec("<DVC_METRIC_DATA>", [series])}

    def spec(self, values: object, first: Sequence[Spec] = ()) -> Spec:
        """With all of its panels."""
        title = {"text": self.title, "subtitle": self.caption, "anchor": "start"}
        whole = {"title": title, "data": {"values": values}, "transform": [*first, *self.transform]}
        if not self.by:
            return whole | self.panel
        rest = (
            f"(isValid(datum.{one}) ? '{self.joint}' + datum.{one} : '')" for one in self.by[1:]
        )
        name = {"calculate": " + ".join([f"datum.{self.by[0]}", *rest]), "as": "panel"}
        header = {"labelFontSize": 12, "labelLimit": SIZE}
        return whole | {
            "transform": [*first, *self.transform, name],
            "facet": {"field": "panel", "title": None, "sort": None, "header": header},
            "columns": 3,
            "spec": self.panel,
            "resolve": {"scale": dict.fromkeys(self.own_scales, "independent")},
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
        "strokeDash": SERIES_DASH,
        "order": {"field": order, "type": "quantitative"},
    }
    return _layer({"type": "line", "strokeWidth": 2, **mark}, where, x=x, y=y, **channels)


def _dots(x: Spec, y: Spec, where: str | None = None, size: int = 24, **more: object) -> Spec:
    mark = {"type": "circle", "size": size, "opacity": 1}
    return _layer(mark, where, x=x, y=y, color=SERIES, **more)


def _hover(x: Spec, y: Spec, tooltip: list[Spec]) -> Spec:
    return _layer({"type": "circle", "size": 150, "opacity": 0}, x=x, y=y, tooltip=tooltip)


def _diagonal(x: Spec, y: Spec) -> Spec:
    """Where y equals x."""
    return _layer({"type": "line", **GUIDE}, x=x, y=y | {"field": x["field"]})


def _panel(*layers: Spec) -> Spec:
    return {"width": SIZE, "height": SIZE, "layer": list(layers)}


def _roc() -> Chart:
    x, y = _number("fpr", "1 - specificity", UNIT), _number("tpr", "sensitivity", UNIT)
    counts = ["tp:true positives", "fp:false positives", "tn:true negatives", "fn:false negatives"]
    tooltip = _tooltip("series:model", "threshold", "tpr:sensitivity", "specificity", *counts)
    panel = _panel(
        _diagonal(x, y),
        _lines(x, y, "step", f"!{IS_CHOSEN}"),
        _hover(x, y, tooltip),
        _layer(CHOSEN_DOT, IS_CHOSEN, x=x, y=y, color=SERIES, tooltip=tooltip),
    )
    specificity = {"calculate": "format(1 - datum.fpr, '.4~f')", "as": "specificity"}
    caption = "Towards the top left is better. With two classes, a dot marks the threshold."
    return Chart("ROC", caption, "fpr", "tpr", panel, ["class"], [specificity])


def _precision_recall() -> Chart:
    x, y = _number("recall", scale=UNIT), _number("precision", scale=UNIT)
    hover = _hover(x, y, _tooltip("series:model", "recall", "precision"))
    panel = _panel(_lines(x, y, "step", interpolate="step-before"), hover)
    caption = "The share of flagged rows that are right, as more of the class is found."
    return Chart("Precision and recall", caption, "recall", "precision", panel, ["class"])


def _thresholds() -> Chart:
    x, y = _number("threshold", scale=UNIT), _number("value", "rate", UNIT)
    line = _lines(x, y, "threshold")
    line["encoding"]["detail"] = {"field": "key"}
    hover = _hover(x, y, _tooltip("series:model", "threshold", "sensitivity", "specificity"))
    caption = "As the threshold rises, sensitivity falls and specificity rises."
    fold = [{"fold": ["sensitivity", "specificity"]}]
    panel = _panel(line, hover)
    return Chart("The threshold", caption, "threshold", "sensitivity", panel, transform=fold)


def _cost() -> Chart:
    x, y = _number("threshold", scale=UNIT), _number("cost", "mean cost of a row")
    tooltip = _tooltip("series:model", "threshold", "cost")
    dot = _layer(CHOSEN_DOT, IS_CHOSEN, x=x, y=y, color=SERIES, tooltip=tooltip)
    panel = _panel(_lines(x, y, "threshold", f"!{IS_CHOSEN}"), _hover(x, y, tooltip), dot)
    caption = "A dot marks the threshold, which was chosen without these rows."
    return Chart("Cost against the threshold", caption, "threshold", "cost", panel)


def _calibration() -> Chart:
    x = _number("predicted", "predicted probability", UNIT)
    y = _number("observed", "observed share", UNIT)
    hover = _hover(x, y, _tooltip("series:model", "predicted", "observed"))
    panel = _panel(_diagonal(x, y), _lines(x, y, "predicted"), _dots(x, y), hover)
    caption = "On the diagonal, a probability can be taken at its word."
    return Chart("Calibration", caption, "predicted", "observed", panel, ["class"])


def _confusion() -> Chart:
    axis = {"labelLimit": 100, "ticks": False, "domain": False, "labelPadding": 4}
    slant = {"labelAngle": {"expr": "length(join(domain('x'), '')) > 32 ? -50 : 0"}}
    cell = {
        "x": {"field": "predicted", "sort": None, "axis": axis | slant},
        "y": {"field": "actual", "sort": None, "axis": axis},
        "tooltip": _tooltip("actual", "predicted", "count"),
    }
    # The root brings out the mistakes, which are small shares.
    scale = UNIT | {"range": ["#f6f9fd", "#0b4a94"], "type": "sqrt", "interpolate": "rgb"}
    shade = _number("share", scale=scale) | {"legend": None}
    ink = {"condition": {"test": "datum.share > 0.3", "value": "white"}, "value": "black"}
    size = "bandwidth('x') < 16 ? 0 : min(14, bandwidth('x') / 2.2)"
    text = _number("count") | {"format": ",.4~r"}
    digits = {"type": "text", "fontSize": {"expr": size}}
    panel = _panel(
        _layer({"type": "rect"}, **cell, color=shade),
        _layer(digits, **cell, text=text, color=ink)
        | {"transform": [{"filter": "datum.count > 0 || datum.cells < 26"}]},
    )
    rows = [{"op": "sum", "field": "count", "as": "rows"}]
    shares: list[Spec] = [
        {"joinaggregate": rows, "groupby": ["series", "actual"]},
        {"joinaggregate": [{"op": "count", "as": "cells"}], "groupby": ["series"]},
        {"calculate": "datum.count / (datum.rows || 1)", "as": "share"},
    ]
    caption = "Test rows by actual and predicted class. The diagonal is right."
    return Chart("Confusion matrix", caption, "predicted", "actual", panel, ["series"], shares)


def _predicted() -> Chart:
    x, y = _number("predicted", scale=FROM_DATA), _number("actual", scale=FROM_DATA)
    band = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}, "color": SERIES}
    panel = _panel(
        _layer({"type": "area", "opacity": 0.12}, **band),
        _diagonal(x, y),
        _lines(x, y, "predicted"),
        _dots(x, y),
        _hover(x, y, _tooltip("series:model", "predicted", "actual", "spread")),
    )
    ends = [
        {"calculate": f"datum.actual {sign} datum.spread", "as": name}
        for sign, name in (("-", "low"), ("+", "high"))
    ]
    caption = "The mean and deviation of rows with like predictions. The diagonal is right."
    return Chart("Actual against predicted", caption, "predicted", "actual", panel, transform=ends)


def _residuals() -> Chart:
    x, y = _number("residual", "actual - predicted"), _number("density") | {"axis": None}
    panel = _panel(_lines(x, y, "residual", interpolate="step"))
    caption = "How common each error is. A narrow peak at 0 is good."
    return Chart("Residuals", caption, "residual", "density", panel)


def _importance() -> Chart:
    order = {"op": "max", "field": "importance", "order": "descending"}
    bars = _layer(
        {"type": "bar"},
        x=_number("importance", "loss in the objective"),
        y={"field": "column", "title": None, "sort": order, "axis": {"labelLimit": 120}},
        yOffset=BESIDE,
        color=SERIES,
        tooltip=_tooltip("column", "series:model", "importance"),
    )
    caption = "How much the score suffers when a column is shuffled."
    panel = {"width": SIZE, "height": {"step": 22, "for": "position"}, **bars}
    return Chart("Permutation importance", caption, "importance", "column", panel)


def _dependence() -> Chart:
    """A panel is of numbers, dates or labels. The other layers are empty in it."""
    y = _number("prediction", "mean prediction", FROM_DATA)
    below = {"orient": "bottom", "grid": False}
    number = _number("value", scale=FROM_DATA) | {"axis": below | {"tickCount": 4}}
    date = {"field": "date", "type": "temporal", "scale": {"type": "utc"}}
    date["axis"] = below | {"tickCount": 3, "format": "%Y-%m-%d"}
    label = {"field": "label", "axis": below | {"labelAngle": -40, "labelLimit": 70}}
    layers = []
    for x in (number, date, label):
        shown, where = x | {"title": None}, f"isValid(datum.{x['field']})"
        tooltip = _tooltip("series:model", str(x["field"]), "prediction")
        if x is label:
            layers.append(_dots(shown, y, where, 60, tooltip=tooltip, xOffset=BESIDE))
        else:
            dots = _dots(shown, y, where, tooltip=tooltip)
            layers.append({"layer": [_lines(shown, y, "step", where), dots]})
    apart = {"scale": {"x": "independent"}}
    return Chart(
        "How the prediction moves with each top column",
        "A sample of the test rows is given each value in turn.",
        "step",
        "prediction",
        _panel(*layers) | {"width": SIZE * 0.8, "height": SIZE / 2, "resolve": apart},
        ["column", "class"],
        own_scales=["x"],
        joint=": chance of ",
    )


def _segments() -> Chart:
    place = {
        "y": {"field": "segment", "title": None, "sort": None, "axis": {"labelLimit": 120}},
        "yOffset": BESIDE | {"scale": {"paddingOuter": 0.8}},
        "color": SERIES,
    }
    x = _number("value", scale=FROM_DATA) | {"title": None}
    tooltip = _tooltip("segment", "series:model", "rows", "metric", "value", "low", "high")
    panel = _panel(
        _layer({"type": "rule"}, x=x | {"field": "low"}, x2={"field": "high"}, **place),
        _layer({"type": "circle", "size": 40, "opacity": 1}, x=x, tooltip=tooltip, **place),
    ) | {"height": {"step": 30, "for": "position"}}
    caption = "The objective in each segment, with its 95% interval."
    by = ["column", "metric"]
    return Chart("Segments", caption, "value", "segment", panel, by, own_scales=["y"], joint=": ")


def _trial_points(x: Spec, **encoding: object) -> Spec:
    shapes = {"domain": ["complete", "dropped"], "range": ["circle", "cross"]}
    return _layer(
        {"type": "point", "filled": True, "size": 70, "opacity": 0.9},
        "isValid(datum.score)",
        x=x,
        y=_number("score", "cross-validated score", FROM_DATA),
        shape={"field": "state", "scale": shapes, "legend": None},
        tooltip=_tooltip("trial", "family", "state", "metric", "score"),
        **encoding,
    )


def _trials() -> Chart:
    x = _number("trial") | {"axis": {"tickMinStep": 1}}
    y = _number("best", "cross-validated score", FROM_DATA)
    best = _layer({"type": "line", "interpolate": "step-after", "color": "#555"}, x=x, y=y)
    panel = _panel(best, _trial_points(x, color=FAMILY))
    caption = "These scores are optimistic. A cross is a trial that was dropped early."
    by = ["metric", "rev"]
    return Chart("Search progress", caption, "trial", "score", panel, by, own_scales=["y"])


def hyperparameter_chart(name: str, scale: str) -> Chart:
    """Each trial's score against its `value`. A scale is `linear`, `log` or `nominal`."""
    x = _number("value", name, {"type": scale} if scale == "log" else FROM_DATA)
    x["axis"] = {"grid": False, "tickCount": 3}
    if scale == "nominal":
        x = {"field": "value", "title": name, "axis": {"labelAngle": 0}}
    colour = {"field": "rev", "title": None, "legend": BELOW}
    panel = {"width": 170, "height": 150, **_trial_points(x, color=colour)}
    return Chart(name, "", "value", "score", panel)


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
