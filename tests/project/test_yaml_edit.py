import copy
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tuneline.project.yaml_edit import YamlFile


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("a: 1    # c\n", {"a": 100}, "a: 100  # c\n"),
        ("a:      # c\nb: 01\n", {"a": "no", "b": 1}, 'a: "no" # c\nb: 01\n'),
        ("a: 1\r\nb: 2", {"a": 1, "b": 3}, "a: 1\r\nb: 3\r\n"),
        ("a: 1\n", {"a": 1.0}, "a: 1.0\n"),
        ("a: {b: 01}\n", {"a": {"b": 1, "c": 2}}, "a: {b: 01, c: 2}\n"),
        (
            "a:\n    b: 1\n# d\nd:\n",
            {"a": {"b": 1, "c": 2}, "d": None},
            "a:\n    b: 1\n    c: 2\n# d\nd:\n",
        ),
        ("a:\n  - x # c\n", {"a": ["x", "z"]}, "a:\n  - x # c\n  - z\n"),
        ("a: &x {c: 1}\nb: *x\n", {"a": {"c": 2}, "b": {"c": 1}}, "a: &x {c: 2}\nb: {c: 1}\n"),
        ("a: &x {c: 1}\nb: *x\n", {"a": {"c": 1}, "b": {"c": 2}}, "a: &x {c: 1}\nb:\n  c: 2\n"),
        ("a: &x 1\nb: *x\n", {"a": 2, "b": 1}, "a: 2\nb: 1\n"),
        (
            "a: &x {c: 1}\nb: {<<: *x}\n",
            {"a": {"c": 2}, "b": {"c": 1}},
            "a: &x {c: 2}\nb: {<<: {c: 1}}\n",
        ),
        (
            "a: &x {c: 1}\nb: {<<: *x}\n",
            {"a": {"c": 1}, "b": {"c": 2}},
            "a: &x {c: 1}\nb: {<<: *x, c: 2}\n",
        ),
    ],
)
def test_only_the_changed_values_are_rewritten(before, new, after):
    assert YamlFile(before.encode(), "file").holding(new).decode() == after


KEYS = st.sampled_from(["a", "b", "c", "d: e"])
VALUES = st.recursive(
    st.sampled_from([None, True, 2, 1e-5, "no", "x, #y", "two\nlines", "é😀"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
TREES = st.dictionaries(KEYS, VALUES, min_size=1)


@settings(max_examples=80)
@given(TREES, TREES, st.sampled_from([False, None]))
def test_any_tree_can_become_any_other(old, changes, flow_style):
    library, text = YAML(typ="safe", pure=True), io.BytesIO()
    library.default_flow_style = flow_style
    # The library writes the second use of an object as an alias.
    old = old | {"alias": next(iter(old.values()))}
    library.dump(old, text)
    new = copy.deepcopy(old) | changes
    edited = YamlFile(text.getvalue(), "file").holding(new)
    assert YAML(typ="safe", pure=True).load(edited) == new
