"""The message: what was measured, and the line or flag for each answer."""

import json
import re
import shlex
from dataclasses import dataclass

from tuneline.data.leaks.consequences import Suspect
from tuneline.data.leaks.quick_model import Fall
from tuneline.errors import listed

YAML_WORDS = {"true", "false", "null", "yes", "no", "on", "off"}


@dataclass(frozen=True)
class SplitDoubt:
    # "group" or "time": the key under `split`, and the flag of init, that answers it.
    key: str
    name: str
    fall: Fall


def _yaml(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d][\w.]*", name) and name.lower() not in YAML_WORDS
    return name if is_plain else json.dumps(name, ensure_ascii=False)


def _answer(case: str, lines: list[str], flags: list[str]) -> str:
    return f"  - {case}: set `{'` and `'.join(lines)}` (init {' '.join(flags)})"


def _scores(fall: Fall, before: str, after: str) -> str:
    return (
        f"A quick model scores {fall.metric} {fall.before:.3f} {before}, "
        f"and {fall.after:.3f} {after}."
    )


def _split_finding(doubt: SplitDoubt) -> str:
    name = listed([doubt.name])
    if doubt.key == "group":
        scores = _scores(doubt.fall, "on values that it has seen", "on new ones")
        return f"{name} looks like an entity, such as a customer, that has several rows. {scores}"
    scores = _scores(doubt.fall, "with times mixed", "when the past predicts the future")
    return f"{name} looks like a clock. {scores}"


def split_note(doubt: SplitDoubt) -> str:
    """For what the split that the user chose leaves open."""
    untested = "new values of it" if doubt.key == "group" else "later rows"
    return f"{_split_finding(doubt)} This split's scores do not speak for {untested}."


def _split_answer(case: str, doubts: list[SplitDoubt]) -> str:
    lines = [f"split.{one.key}: {_yaml(one.name)}" for one in doubts]
    return _answer(case, lines, [f"--{one.key} {shlex.quote(one.name)}" for one in doubts])


def split_question(entity: SplitDoubt | None, clock: SplitDoubt | None, needs_both: bool) -> str:
    """With `needs_both`, grouping alone would leave the question of time open."""
    doubts = [one for one in (entity, clock) if one]
    keys = ", ".join(f"split.{one.key}" for one in doubts)
    request = f"Say which rows the model will predict, with {keys} or split.random:"
    lines = [" ".join([*map(_split_finding, doubts), request])]
    if entity:
        case = f"Rows with new values of {listed([entity.name])}"
        lines.append(_split_answer(case, doubts if needs_both else [entity]))
    if clock:
        lines.append(_split_answer("Later rows", [clock]))
    lines.append(_answer("Rows like these", ["split.random: true"], ["--random"]))
    return "\n".join(lines)


def _column_answer(case: str, key: str, names: list[str]) -> str:
    line = f"data.{key}: [{', '.join(map(_yaml, names))}]"
    return _answer(case, [line], [f"--{key} {shlex.quote(name)}" for name in names])


def column_question(leaks: list[tuple[Suspect, Fall]], feature_count: int) -> str:
    findings = []
    for suspect, fall in leaks:
        them = "it" if len(suspect.names) == 1 else "them"
        scores = _scores(fall, f"with {them}", "without")
        findings.append(f"{listed(suspect.names)} {suspect.sign}. {scores}")
    names = list(dict.fromkeys(name for suspect, _ in leaks for name in suspect.names))
    request = "Add each column to data.drop or data.keep, beside any names there already:"
    lines = [" ".join([*findings, request])]
    after = "Known only with the target, or after it"
    if len(names) < feature_count:
        lines.append(_column_answer(after, "drop", names))
    else:
        lines.append(f"  - {after}: list it under data.drop, but leave a column to learn from")
    lines.append(_column_answer("Known before the target", "keep", names))
    return "\n".join(lines)


def message(questions: list[str]) -> str:
    opening = "The scores may be too good. Answer in params.yaml, or with the flags of init."
    return "\n\n".join([opening, *questions])
