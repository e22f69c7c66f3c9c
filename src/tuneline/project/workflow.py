"""The GitHub Actions workflow, and where its job installs tuneline from."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from tuneline import __version__

TEMPLATE = Path(__file__).with_name("workflow.yml")


def _name(prefix: str) -> str:
    return "-".join(["tuneline", *re.findall(r"\w+", prefix, re.ASCII)])


def path_for(prefix: str) -> Path:
    """`prefix` is the project's folder within its repository."""
    return Path(*[".."] * prefix.count("/"), ".github", "workflows", f"{_name(prefix)}.yml")


def text_for(prefix: str, source: str, template: Path = TEMPLATE) -> str:
    fields = {
        "NAME": _name(prefix),
        # In a workflow, even quoted text can open an expression.
        "FOLDER": json.dumps(prefix.replace("${{", "${{ '${{' }}") or ".", ensure_ascii=False),
        "SOURCE": json.dumps(source),
    }
    text = template.read_text("utf-8")
    return re.sub("@(NAME|FOLDER|SOURCE)", lambda match: fields[match[1]], text)


def pip_source() -> str:
    """Where a CI job can install this tuneline from, if the installer recorded such a place."""
    origin = json.loads(distribution("tuneline").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    # A user name or a query may be a secret, which must stay out of git.
    if url.scheme != "https" or url.username or url.query:
        return ""
    commit = origin.get("vcs_info", {}).get("commit_id")
    source = f"git+{url.geturl()}@{commit}" if commit else str(url.geturl())
    if folder := origin.get("subdirectory"):
        return f"{source}#subdirectory={folder}"
    return source


def source_request(path: Path) -> str:
    return (
        f"The pull-request check cannot know where to install tuneline {__version__} from. Before "
        f"you push, set TUNELINE_SOURCE in {path.as_posix()} to a git URL or a wheel of it."
    )
