"""In a GitHub Actions job: write the summary, and keep one pull-request comment up to date."""

import json
import os
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from urllib3.exceptions import MaxRetryError
from urllib3.util import Retry

from tuneline.console import say
from tuneline.errors import TunelineError
from tuneline.git import project_prefix

NEEDED = ("GITHUB_STEP_SUMMARY", "GITHUB_EVENT_PATH", "GITHUB_API_URL", "GITHUB_REPOSITORY")
PAGE_SIZE = 100
TIMEOUT_SECONDS = 30
RETRIES = 4
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 120


class _Retry(Retry):
    # Over a rate limit, GitHub may also answer 403, with a Retry-After header.
    RETRY_AFTER_STATUS_CODES = frozenset({403, 429, 503})

    def get_backoff_time(self) -> float:
        """Wait before the first retry too, so that a comment that did arrive is listed by then."""
        return FIRST_WAIT_SECONDS * 2.0 ** (len(self.history) - 1)


def _with_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
    request.headers["Authorization"] = f"Bearer {os.environ['GITHUB_TOKEN']}"
    return request


def _call(method: str, path: str, body: str | None = None) -> Any:
    response = requests.request(
        method,
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}",
        json=None if body is None else {"body": body},
        headers={"Accept": "application/vnd.github+json"},
        auth=_with_token,
        timeout=TIMEOUT_SECONDS,
    )
    response.raise_for_status()
    return response.json()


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


def _comment_with_retries(pull_request: int, text: str) -> None:
    """Each try looks for the comment again, since a POST that failed may yet have made it."""
    retry = _Retry(
        total=RETRIES,
        status_forcelist=(429, 500, 502, 503, 504),
        retry_after_max=LONGEST_WAIT_SECONDS,
    )
    while True:
        try:
            _comment(pull_request, text)
            return
        except requests.RequestException as error:
            answer = None if error.response is None else error.response.raw
            if answer and not retry.is_retry("GET", answer.status, "Retry-After" in answer.headers):
                raise
            retry = retry.increment(error=error)
            retry.sleep(answer)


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
        _comment_with_retries(pull_request["number"], text)
    except MaxRetryError as error:
        say(f"Cannot post the comment: {error.reason}. See the job summary, or run the job again.")
    except requests.HTTPError as error:
        say(f"Cannot post the comment: {error}. The job needs `pull-requests: write`.")
