"""`tuneline upgrade`: bring a project's generated files and params keys up to this version.

Each file is merged three ways: what a release wrote, what the user made of it, and what this
version writes. No merge depends on another file being old, so a second run completes a killed one.
"""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tuneline import __version__, layout
from tuneline.console import say
from tuneline.errors import TunelineError
from tuneline.git import git_bytes, project_prefix
from tuneline.params import read_params
from tuneline.project import pipeline, workflow
from tuneline.project.all_or_nothing import write_all
from tuneline.project.releases import released_files, released_tree, version_key
from tuneline.project.upgrade_params import upgraded_params
from tuneline.project.yaml_edit import YamlFile

# This rule changed the line ends of the user's own files.
RETIRED_LINES = {Path(".gitattributes"): [b"* text=auto eol=lf"]}
SOURCE_LINE = re.compile(r"""(?m)^( +TUNELINE_SOURCE: *)("[^"\n]*"|'[^'\n]*'|\S*)""")


def _refuse_newer_project() -> None:
    if not layout.VERSION.is_file():
        raise TunelineError(
            f"There is no {layout.VERSION} here, which `tuneline init` writes. If this is a "
            "project, write the version that made it in that file, such as 0.2.0."
        )
    recorded = layout.VERSION.read_text("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"\d{1,9}(\.\d{1,9})*", recorded):
        raise TunelineError(f"{layout.VERSION} must hold a version alone, such as 0.2.0.")
    if version_key(recorded) > version_key(__version__):
        raise TunelineError(
            f"This project is of tuneline {recorded}, and this is {__version__}, which is older. "
            f"Install {recorded}."
        )


def _name_of(entry: Any) -> Any:
    """An entry of a stage's list is a name, or a name with its options."""
    return next(iter(entry), None) if isinstance(entry, dict) else entry


def _merged(released: Any, edited: Any, current: Any) -> Any:
    """Both the user's changes and ours. Where they clash, the user's."""
    if edited == released:
        return current
    if isinstance(edited, dict) and isinstance(current, dict):
        released = released if isinstance(released, dict) else {}
        merged = {}
        for key in {**current, **edited}:
            if key in current and key in edited:
                merged[key] = _merged(released.get(key), edited[key], current[key])
            elif key in current and key not in released:
                merged[key] = current[key]
            elif key in edited and (key not in released or edited[key] != released[key]):
                merged[key] = edited[key]
        return merged
    if isinstance(edited, list) and isinstance(current, list):
        sides = [{_name_of(one): one for one in side or []} for side in (released, edited, current)]
        entries = _merged(*sides)
        # A list may name one params file twice, so the user's own entries are kept as they are.
        kept = [
            entries[_name_of(one)] if _name_of(one) in sides[2] else one
            for one in edited
            if _name_of(one) in entries
        ]
        return kept + [one for name, one in entries.items() if name not in sides[1]]
    return edited


def _refuse_clashes(stages: dict[str, Any], released: dict[str, Any]) -> None:
    for name, stage in pipeline.STAGES.items():
        written = json.dumps(stages.get(name))
        if name in stages and name not in released and f"tuneline {name}" not in written:
            raise TunelineError(
                f"{layout.PIPELINE} has a stage of yours named {name!r}, and tuneline now needs "
                "that name. Rename yours, then run this again."
            )
        for path in stage.cached:
            # DVC deletes a stage's outputs before it runs the stage.
            if path.exists() and path.as_posix() not in written:
                raise TunelineError(
                    f"The {name} stage now writes {path}, and a file of yours has that name. "
                    "Move it, then run this again."
                )


def _upgraded_pipeline() -> bytes:
    current = pipeline.pipeline_tree()
    if not layout.PIPELINE.is_file():
        return pipeline.pipeline_text(current).encode()
    file = YamlFile(layout.PIPELINE.read_bytes(), layout.PIPELINE)
    edited, released = file.tree(), released_tree(released_files("pipeline.yaml")[-1])
    if not isinstance(edited.get("stages"), dict):
        raise TunelineError(f"{layout.PIPELINE} has no stages. Restore it from git, or delete it.")
    _refuse_clashes(edited["stages"], released["stages"])
    return file.holding(_merged(released, edited, current), inline_lists=False)


def _merged_lines(released: str, edited: str, current: str) -> str | None:
    """None if the user changed lines that we changed too."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("edited", "released", "current")]
        for path, text in zip(paths, (edited, released, current), strict=True):
            path.write_bytes(text.encode(errors="surrogateescape"))
        merged = git_bytes("merge-file", "--stdout", *map(str, paths))
    return None if merged is None else merged.decode(errors="surrogateescape")


def _upgraded_workflow(path: Path, prefix: str) -> tuple[bytes, list[str]]:
    notes = []
    content = path.read_bytes()
    edited = content.decode(errors="surrogateescape").replace("\r\n", "\n")
    released = workflow.text_for(prefix, "", released_files("workflow.yml")[-1])
    text = _merged_lines(released, edited, workflow.text_for(prefix, ""))
    if text is None:
        text = edited
        notes.append(
            f"{path.as_posix()} keeps its steps, since you edited lines that this version changes "
            "too. `tuneline init` in an empty folder writes the new ones."
        )
    found, source = SOURCE_LINE.search(text), workflow.pip_source()
    written = found[2].strip("\"'") if found else ""
    # Only the commit is ours to move. A mirror or a wheel is the user's choice.
    if found and source and written.partition("@")[0] in ("", source.partition("@")[0]):
        text = text[: found.start(2)] + json.dumps(source) + text[found.end(2) :]
    elif __version__ not in written:
        notes.append(workflow.source_request(path))
    if b"\r\n" in content:
        text = text.replace("\n", "\r\n")
    return text.encode(errors="surrogateescape"), notes


def _ignore_files() -> Iterator[tuple[Path, bytes]]:
    for path, needed in pipeline.NEEDED_LINES.items():
        lines = path.read_bytes().splitlines(keepends=True) if path.is_file() else []
        kept = [line for line in lines if line.strip() not in RETIRED_LINES.get(path, [])]
        yield path, pipeline.with_lines(b"".join(kept), needed)


def upgrade_project() -> None:
    read_params()
    _refuse_newer_project()
    prefix = project_prefix() or ""
    params, notes = upgraded_params(layout.PARAMS.read_bytes())
    templates = pipeline.plot_templates(pipeline.nearest_dvc_folder(prefix))
    planned = {layout.PARAMS: params, **dict(_ignore_files())}
    planned |= {path: text.encode() for path, text in templates.items()}
    # A team that deleted the workflow does not want it back.
    if (path := workflow.path_for(prefix)).is_file():
        planned[path], workflow_notes = _upgraded_workflow(path, prefix)
        notes += workflow_notes
    # These two go last: stages refuse to run until both are new.
    planned[layout.PIPELINE] = _upgraded_pipeline()
    planned[layout.VERSION] = f"{__version__}\n".encode()

    changed = write_all(planned)
    if not changed:
        print(f"The project is up to date with tuneline {__version__}.")
        return
    for path in changed:
        print(f"Updated {path.as_posix()}")
    for note in notes:
        say(note)
    print(f"The project is now of tuneline {__version__}. Run `dvc repro`, then commit everything.")
