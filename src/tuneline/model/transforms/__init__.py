"""From prepared features to what a learner takes. Every statistic comes from one fit's rows."""

from tuneline.model.transforms.categories import Codes, OneHot, TargetMeans
from tuneline.model.transforms.numbers import Numbers, ScaledNumbers
from tuneline.model.transforms.transform import Transform

# In the order of their outputs.
TRANSFORMS: list[type[Transform]] = [
    Numbers,
    ScaledNumbers,
    Codes,
    OneHot,
    TargetMeans,
]
