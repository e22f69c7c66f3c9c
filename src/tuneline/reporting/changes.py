"""Which params differ between two trees of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

UNSET = "(not set)"


@dataclass(frozen=True)
class ParamChange:
    path: tuple[str, ...]
    base: Any
    head: Any

    @property
    def key(self) -> str:
        return ".".join(self.path)


def value_at(params: Any, *path: str) -> Any:
    """None where the tree has no such key."""
    for key in path:
        params = params.get(key) if isinstance(params, dict) else None
    return params


def param_changes(
    base: Mapping[str, Any], head: Mapping[str, Any], path: tuple[str, ...] = ()
) -> Iterator[ParamChange]:
    for key in {**base, **head}:
        old, new = base.get(key, UNSET), head.get(key, UNSET)
        if all(isinstance(one, dict) or one is UNSET for one in (old, new)):
            sides: list[Any] = [{} if one is UNSET else one for one in (old, new)]
            yield from param_changes(sides[0], sides[1], (*path, str(key)))
        elif old != new and repr(old) != repr(new):
            yield ParamChange((*path, str(key)), old, new)
