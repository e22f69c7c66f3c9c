"""The built-in families. Each imports its library only when it fits or predicts."""

from tuneline.families.boosting import Boosting
from tuneline.families.family import Family
from tuneline.families.forest import Forest
from tuneline.families.kernel import Kernel
from tuneline.families.linear import Linear
from tuneline.families.mlp import Mlp

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Boosting(),
        Forest(),
        Mlp(),
        Kernel(),
        Linear(),
    )
}
