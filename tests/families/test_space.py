import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuneline.families import FAMILIES
from tuneline.families.space import Choice, Range, Space, parse_dimension

TUNABLES = [one for family in FAMILIES.values() for one in family.tunables.values()]


@given(st.floats(0, 1))
def test_every_searched_value_is_allowed_and_maps_back_to_itself(position):
    for tunable in TUNABLES:
        value = tunable.searched.value_at(position)
        assert tunable.allowed.checked(value) == value
        assert tunable.searched.value_at(tunable.searched.position_of(value)) == value


def test_scales_spread_values_as_they_say():
    assert Range(1e-4, 1, log=True).value_at(0.5) == 0.01
    assert Range(0, 10).value_at(0.25) == 2.5
    drawn = [Range(1, 3, integer=True).value_at((step + 0.5) / 30) for step in range(30)]
    assert drawn == [1] * 10 + [2] * 10 + [3] * 10


def test_only_dimensions_that_vary_are_axes():
    space = Space({"a": Choice((1,)), "b": Range(2, 2), "c": Choice(("x", "y")), "d": Range(0, 1)})
    assert space.options == [2, 0]
    assert space.values_at([0.9, 0.5]) == {"a": 1, "b": 2, "c": "y", "d": 0.5}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"low": 5, "high": 1}, "above high"),
        ({"low": 0, "high": 1, "log": True}, "above 0"),
        ({"low": 1}, "needs both"),
        ({"lo": 1, "high": 2}, "Did you mean 'low'"),
        ([], "at least one"),
        ([11], "from 0 to 10"),
    ],
)
def test_a_bad_dimension_is_explained(spec, cause):
    with pytest.raises(ValueError, match=cause):
        parse_dimension(spec, Range(0, 10))
