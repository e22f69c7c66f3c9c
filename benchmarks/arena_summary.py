"""The tables and the plot of `benchmarks.arena`."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.records import print_markdown

YARDSTICK = "AutoGluon 1.4 (best, 4h)"
# So that one table cannot carry the mean.
LEAST_RATIO = 0.9
COSTS = ["error", "seconds", "cpu_seconds", "predict_seconds", "model_bytes"]


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def with_interval(ratios: pd.Series) -> str:
    """The geometric mean, and its 95% interval over the tables."""
    margin = np.exp(np.log(ratios).sem() * stats.t.ppf(0.975, len(ratios) - 1))
    mean = geometric_mean(ratios)
    return f"{mean:.3f} ({mean / margin:.3f} to {mean * margin:.3f})"


def _methods(runs: pd.DataFrame, yardstick: pd.Series) -> pd.DataFrame:
    runs = runs.assign(ratio=(runs.error / runs.table.map(yardstick)).clip(lower=LEAST_RATIO))
    return runs.groupby("entrant", as_index=False, sort=False).agg(
        error=("ratio", geometric_mean), seconds=("seconds", "median"), tables=("table", "size")
    )


def summarise(found: pd.DataFrame, published: pd.DataFrame, plot: Path | None) -> None:
    """The published errors are of split 0, so on another split only ratios of entrants count."""
    published = published.set_axis(["table", "entrant", "error", "seconds"], axis=1)
    published = published[published.table.isin(found.table)]
    yardstick = published[published.entrant == YARDSTICK].set_index("table").error
    by_table = found.pivot(index="table", columns="entrant").loc[found.table.unique()]
    errors = by_table["error"].div(yardstick, axis=0).map("{:.3f}".format)
    seconds = by_table["seconds"].map("{:.1f}".format).add_suffix(", s")
    print_markdown(seconds.join(errors).reset_index())
    measured = _methods(found, yardstick)
    print_markdown(measured.round(3))
    floored = by_table["error"].div(yardstick, axis=0).clip(lower=LEAST_RATIO)
    for entrant in measured.entrant[1:]:
        print(f"floored error, ours / {entrant}: {with_interval(floored.ours / floored[entrant])}")
        for cost in (one for one in COSTS if one in found):
            ratios = (by_table[cost]["ours"] / by_table[cost][entrant]).dropna().astype(float)
            if len(ratios):
                print(
                    f"{cost}, ours / {entrant}: {with_interval(ratios)}, at most {ratios.max():.2f}"
                )
    if plot:
        others = _methods(published.dropna(), yardstick)
        plot.write_bytes(_plot(measured, others[others.tables == len(yardstick)]))


def _plot(measured: pd.DataFrame, published: pd.DataFrame) -> bytes:
    import vl_convert

    measured = measured.replace({"ours": "tuneline", "other": "tuneline, earlier"})
    named = r"AutoGluon 1.4 \(best|TabICLv2|CAT \(default|GBM \((default|tuned \+)"
    points = pd.concat(
        [
            published.assign(
                origin="published, on other machines",
                label=published.entrant.where(published.entrant.str.match(named, case=False), ""),
            ),
            measured.assign(origin="measured here, on 2 cores", label=measured.entrant),
        ]
    ).query("error < 1.2")
    place = {
        "x": {"field": "seconds", "type": "quantitative", "scale": {"type": "log"}},
        "y": {"field": "error", "type": "quantitative", "scale": {"zero": False}},
    }
    place["x"] |= {"title": "median seconds to train", "axis": {"grid": False}}
    place["y"] |= {"title": "test error, relative to AutoGluon after 4 hours"}
    colours = {"range": ["#d1242f", "#8c959f"]}
    colour = {"field": "origin", "title": None, "scale": colours, "legend": {"orient": "bottom"}}
    # Each label goes to the side of its point that has room.
    is_right = "datum.seconds < 100 && test(/published/, datum.origin)"
    text = {
        "type": "text",
        "fontSize": 10,
        "align": {"expr": f"{is_right} ? 'left' : 'right'"},
        "dx": {"expr": f"{is_right} ? 7 : -7"},
    }
    spec = {
        "width": 560,
        "height": 320,
        "data": {"values": points.to_dict("records")},
        "encoding": place,
        "layer": [
            {"mark": {"type": "circle", "size": 60}, "encoding": {"color": colour}},
            {"mark": text, "encoding": {"text": {"field": "label"}}},
        ],
    }
    return vl_convert.vegalite_to_png(spec, scale=2)
