"""Models in formats 1 and 2: skops files of a JSON description and one flat dict of arrays."""

import json
from typing import Any

import numpy as np

from tuneline.arrays import Arrays
from tuneline.data.schema import Schema
from tuneline.metrics.information import Link
from tuneline.model.blend_spec import BlendSpec, MemberSpec
from tuneline.model.decoders import ClassDecoder, NumberDecoder
from tuneline.model.encoder import Encoder
from tuneline.model.learners.boosted_trees import BoostedTrees
from tuneline.model.learners.forest_trees import ForestTrees, Votes
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.linear import LinearModel, LinearStart
from tuneline.model.learners.networks import Networks
from tuneline.model.learners.own_estimator import OwnEstimator
from tuneline.model.model import Member, Model
from tuneline.model.transforms.categories import Codes, OneHot, TargetMeans, with_few_levels
from tuneline.model.transforms.numbers import Numbers, ScaledNumbers
from tuneline.model.transforms.transform import Transform

STATISTICS = (
    *("middle", "floor", "ceiling", "mean", "deviation", "gappy"),
    *("ramp_column", "ramp_start", "ramp_width"),
)


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {
        name.removeprefix(prefix): one for name, one in arrays.items() if name.startswith(prefix)
    }


def _encoder(state: Arrays) -> Encoder:
    levels, most = state["levels"], int(state["most_levels"])
    numbers, few = np.flatnonzero(levels == 0), with_few_levels(levels, most)
    transforms: list[Transform] = [Numbers(numbers), Codes(few)]
    if not state["native"]:
        statistics = {name: state[name] for name in STATISTICS}
        scaled = ScaledNumbers(numbers, bool(state["squash"]), **statistics)
        transforms = [scaled, OneHot(few, levels[few])]
    for source in np.flatnonzero(levels > most):
        transforms.append(TargetMeans(np.array([source]), state[f"means_{source}"]))
    return Encoder.of(transforms, len(levels))


def _line(state: Arrays, link: Link) -> LinearModel:
    return LinearModel(state["coefficients"], state["intercept"], link)


def _learner(family: str, state: Arrays, link: Link) -> Learner:
    if "estimator" in state:
        return OwnEstimator(state["estimator"])
    start = None
    if line := _under("start.", state):
        start = LinearStart(_encoder(_under("encoder.", line)), line["kept"], _line(line, link))
    if family == "boosting":
        return BoostedTrees(state["trees"], link, start)
    if family == "forest":
        names = ("size", "children", "feature", "threshold", "leaf_values")
        reading = Votes(float(state["sharpness"])) if link == "softmax" else None
        return ForestTrees(**{name: state[name] for name in names}, reading=reading, start=start)
    if family == "mlp":
        depths = range(len(_under("weights_", state)))
        weights = [state[f"weights_{depth}"] for depth in depths]
        return Networks(weights, [state[f"biases_{depth}"] for depth in depths], link)
    return _line(state, link)


def _member(family: str, state: Arrays) -> Member:
    encoder, target = _encoder(_under("encoder.", state)), _under("target.", state)
    if "counts" in target:
        learner = _learner(family, _under("family.", state), "softmax")
        return Member(encoder, learner, ClassDecoder(target["counts"]))
    decoder = NumberDecoder(float(target["mean"]), float(target["deviation"]))
    return Member(encoder, _learner(family, _under("family.", state), "identity"), decoder)


def from_skops(stored: dict[str, Any]) -> Model:
    described = json.loads(stored["description"])
    recipe = described["recipe"]
    if stored["format"] == 1:
        specs, states = [MemberSpec(recipe["family"], recipe["values"])], [stored["state"]]
    else:
        specs = [MemberSpec(**member) for member in recipe["members"]]
        states = [_under(f"{place}.", stored["state"]) for place in range(len(specs))]
    return Model(
        Schema.from_dict(described["schema"]),
        BlendSpec(specs, recipe["seed"]),
        [_member(spec.family, state) for spec, state in zip(specs, states, strict=True)],
        described["threshold"],
        described["trained_on"],
        sorts_classes=False,
    )
