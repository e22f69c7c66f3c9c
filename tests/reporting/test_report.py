import shutil

import pytest
from helpers import made_up
from playwright.sync_api import sync_playwright

LABELS = {"yes": "</script><b>", "no": "a|b", "low": "<b>", "mid": "a|b", "high": "</script><b>"}
COLUMN = "<img src=x onerror=alert(1)>"
CHARTS = {
    "binary": {"roc", "precision_recall", "thresholds", "calibration", "confusion"},
    "many": {"roc", "precision_recall", "calibration", "confusion"},
    "regression": {"predicted", "residuals"},
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, path):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", problems.append)
    page.on("request", lambda one: one.url.startswith(("file:", "data:")) or problems.append(one))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    assert problems == []
    return page


@pytest.mark.parametrize("task", CHARTS)
def test_the_page_draws_every_chart_offline_and_text_stays_text(project, browser, task):
    project.using(made_up(task).replace(LABELS).rename(columns={"age": COLUMN})).stages()
    project.shell("git", "init", "--quiet")
    project.commit("old").set({"data.drop": [COLUMN]}).stages()
    project.tuneline("report", "old", "workspace", "--output", "report.html")
    page = opened(browser, project / "report.html")

    drawn = page.eval_on_selector_all(
        ".chart:has(.role-mark path)", "all => all.map(one => one.id)"
    )
    assert set(drawn) == CHARTS[task] | {"importance", "dependence", "trials", "hyperparameters_1"}
    assert "is worse by" in page.inner_text("h3")
    assert COLUMN in page.inner_text("main table:has-text('data.drop')")
    assert page.locator("main b, main img").count() == 0
    for series in ("tuned, old", "trained, workspace"):
        assert series in page.text_content("#importance")
    if task != "regression":
        assert "</script><b>" in page.text_content("#confusion")
        assert "</script" not in (project / "metrics/plots/confusion.json").read_text()


def test_hovering_on_the_roc_shows_the_threshold_and_its_counts(repository, browser):
    repository.tuneline("report", "--output", "report.html")
    page = opened(browser, repository / "report.html")
    page.locator("#roc .mark-symbol.role-mark path").last.hover()
    cells = page.locator("#vg-tooltip-element td").all_inner_texts()
    shown = dict(zip(cells[::2], cells[1::2], strict=True))
    scores = repository.json("test")["tuned"]
    assert shown["threshold"] == "0.5"
    assert int(shown["true positives"]) == scores["tp"]
    assert float(shown["specificity"]) == pytest.approx(scores["specificity"], abs=1e-3)
    assert float(shown["sensitivity"]) == pytest.approx(scores["recall"], abs=1e-3)


def test_images_are_png_files(repository):
    repository.tuneline("report", "--images", "images")
    images = {path.stem: path.read_bytes()[:4] for path in (repository / "images").iterdir()}
    assert set(images) > CHARTS["binary"]
    assert set(images.values()) == {b"\x89PNG"}


def test_the_page_never_replaces_another_kind_of_file(repository):
    assert "end params.yaml in .html" in repository.refusal("report", "--output", "params.yaml")
