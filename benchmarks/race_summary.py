"""The race's records as tables and a plot. A ratio is the peer's test loss over ours."""

from pathlib import Path

import numpy as np
import pandas as pd
import vl_convert
from scipy import stats

from benchmarks.records import print_markdown

HEAT = ["families", "table", "seed"]
NEAR = 1.01


def _ratios(records: list[dict]) -> pd.DataFrame:
    frame = pd.DataFrame(records)
    is_ours = frame.tuner == "tuneline"
    peers = frame.loc[~is_ours, [*HEAT, "tuner", "multiples", "losses"]]
    peers = peers.explode(["multiples", "losses"]).astype({"multiples": int, "losses": float})
    joined = peers.merge(frame.loc[is_ours, [*HEAT, "seconds", "loss"]])
    return joined.assign(log_ratio=np.log(joined.losses / joined.loss))


def _with_interval(rows: pd.DataFrame) -> str:
    """Tables are the independent units, so the interval is over their means."""
    means = rows.groupby("table").log_ratio.mean()
    if len(means) < 2:
        return f"{np.exp(means.mean()):.3f}"
    low, high = np.exp(stats.ttest_1samp(means, 0).confidence_interval())
    return f"{np.exp(means.mean()):.3f} ({low:.3f} to {high:.3f})"


def _headline(rows: pd.DataFrame) -> dict[str, str]:
    curve = np.exp(
        rows.groupby(["multiples", "table"]).log_ratio.mean().groupby("multiples").mean()
    )
    most, last = curve.index.max(), rows[rows.multiples == curve.index.max()]
    ahead, near = curve.index[(curve >= 1).cummin()], curve.index[curve <= NEAR]
    by_seed = np.exp(last.groupby("seed").log_ratio.mean())
    return {
        "our time": f"{stats.gmean(last.seconds):.1f} s",
        "peer's time": f"{most}x",
        "ratio (95% interval)": _with_interval(last),
        "by seed": ", ".join(f"{ratio:.3f}" for ratio in by_seed),
        "speed-up": f"{ahead.max()}x{' or more' * (most in ahead)}" if len(ahead) else "under 1x",
        "within 1% of us at": f"{near.min()}x" if len(near) else f"over {most}x",
    }


def _plot(ratios: pd.DataFrame, path: Path) -> None:
    curves = ratios.groupby(["families", "tuner", "multiples"]).log_ratio.mean().reset_index()
    curves = curves.assign(ratio=np.exp(curves.log_ratio), peer=curves.tuner)
    x = {"field": "multiples", "type": "quantitative", "scale": {"type": "log"}}
    y = {"field": "ratio", "type": "quantitative", "scale": {"zero": False}}
    lines = {
        "mark": {"type": "line", "point": True},
        "encoding": {
            "x": x | {"title": "the peer's wall time, as a multiple of tuneline's"},
            "y": y | {"title": "the peer's test loss over tuneline's"},
            "color": {"field": "peer", "title": None},
        },
    }
    spec = {
        "title": "Above 1, the peer has not yet matched tuneline",
        "width": 460,
        "height": 300,
        "data": {"values": curves.to_dict("records")},
        "layer": [{"mark": "rule", "encoding": {"y": {"datum": 1}}}, lines],
    }
    path.write_bytes(vl_convert.vegalite_to_png(spec, scale=1.5))


def summarise(records: list[dict], plot: Path | None) -> None:
    ratios = _ratios(records)
    races = ratios.groupby(["families", "tuner"])
    headlines = [{"ours": ours, "peer": peer} | _headline(rows) for (ours, peer), rows in races]
    print_markdown(pd.DataFrame(headlines))
    last = ratios[ratios.multiples == races.multiples.transform("max")]
    by_table = np.exp(last.pivot_table("log_ratio", "tuner", "table"))
    marked = by_table.map(lambda ratio: f"**{ratio:.3f}**" if ratio < 0.9995 else f"{ratio:.3f}")
    print_markdown(marked.rename_axis("ratio; losses in bold").reset_index())
    seconds = last.pivot_table("seconds", "families", "table").round(1)
    print_markdown(seconds.rename_axis("our seconds").reset_index())
    if plot:
        _plot(ratios, plot)
