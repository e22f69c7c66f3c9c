"""From prepared features to what a learner takes. Every statistic comes from one fit's rows."""

from tuneline.model.transforms.categories import Codes, OneHot, TargetMeans
from tuneline.model.transforms.combinations import Combination
from tuneline.model.transforms.number_pairs import NumberPairs
from tuneline.model.transforms.numbers import Numbers, ScaledNumbers
from tuneline.model.transforms.transform import Transform

# Under `derived` their outputs join the features as numbers, before the others see those.
DERIVED: list[type[Transform]] = [
    NumberPairs,
    Combination,
]
# In the order of their outputs.
TRANSFORMS: list[type[Transform]] = [
    Numbers,
    ScaledNumbers,
    Codes,
    OneHot,
    TargetMeans,
]
