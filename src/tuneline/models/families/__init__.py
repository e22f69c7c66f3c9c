"""The built-in families. Each imports its library only when it fits or predicts."""

from tuneline.models.families.boosting import Boosting
from tuneline.models.families.forest import Forest
from tuneline.models.families.linear import Linear
from tuneline.models.families.mlp import Mlp
from tuneline.models.family import Family

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Boosting(),
        Forest(),
        Mlp(),
        Linear(),
    )
}
