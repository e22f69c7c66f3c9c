"""In a GitHub Actions job: write the summary, and keep one pull-request comment up to date."""

import json
import os
import urllib.request
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tuneline.console import say
from tuneline.errors import TunelineError
from tuneline.git import project_prefix

NEEDED = ("GITHUB_STEP_SUMMARY", "GITHUB_EVENT_PATH", "GITHUB_API_URL", "GITHUB_REPOSITORY")
PAGE_SIZE = 100
TIMEOUT_SECONDS = 30


def _call(method: str, path: str, body: str | None = None) -> Any:
    request = urllib.request.Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}",
        None if body is None else json.dumps({"body": body}).encode(),
        {"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GITHUB_TOKEN']}")
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return json.load(response)


def _comment(pull_request: int, text: str) -> None:
    # Each project in a repository keeps its own comment.
    marker = f"<!-- tuneline /{quote(project_prefix() or '')} -->"
    for page in count(1):
        comments = _call("GET", f"{pull_request}/comments?per_page={PAGE_SIZE}&page={page}")
        for comment in comments:
            if comment["body"].startswith(marker) and comment["user"]["type"] == "Bot":
                _call("PATCH", f"comments/{comment['id']}", f"{marker}\n{text}")
                return
        if len(comments) < PAGE_SIZE:
            break
    _call("POST", f"{pull_request}/comments", f"{marker}\n{text}")


def publish(text: str) -> None:
    if missing := [name for name in NEEDED if not os.environ.get(name)]:
        raise TunelineError(f"--github works in GitHub Actions, and {missing[0]} is not set.")
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write(f"{text}\n")
    pull_request = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get(
        "pull_request"
    )
    source = (pull_request["head"]["repo"] or {}).get("full_name") if pull_request else None
    if source != os.environ["GITHUB_REPOSITORY"] or not os.environ.get("GITHUB_TOKEN"):
        say("No comment is posted for a fork, or without GITHUB_TOKEN. See the job summary.")
        return
    try:
        _comment(pull_request["number"], text)
    except OSError as error:
        say(f"Cannot post the comment: {error}. The job needs `pull-requests: write`.")
