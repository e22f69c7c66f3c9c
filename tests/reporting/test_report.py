import html
import re
import shutil

import numpy as np
import pytest
from helpers import made_up
from playwright.sync_api import sync_playwright

LABELS = {"yes": "</script><b>", "no": "a|b", "low": "<b>", "mid": "a|b", "high": "</script><b>"}
COLUMN = "<img src=x onerror=alert(1)>"
SCORED = ("prepare", "train", "tune", "evaluate")
IN_EVERY_REPORT = {"importance", "dependence", "segments", "trials", "hyperparameter"}
CHARTS = {
    "binary": {"roc", "precision_recall", "thresholds", "calibration", "confusion", "cost"},
    "many": {"roc", "precision_recall", "calibration", "confusion"},
    "regression": {"predicted", "residuals"},
}
PHONE = {"width": 375, "height": 700}


def two_revisions(project, task):
    changes = {"data.segments": [COLUMN]}
    if task == "binary":
        changes["objective.costs.false_negative"] = 3
    frame = made_up(task).replace(LABELS).rename(columns={"age": COLUMN})
    project.using(frame, changes).stages(*SCORED)
    project.shell("git", "init", "--quiet")
    project.commit("old").set({"data.drop": [COLUMN]}).stages(*SCORED)
    project.tuneline("report", "old", "workspace", "--output", "report.html")
    return project / "report.html"


def text_of(project, element, *revisions):
    project.tuneline("report", *revisions, "--output", "report.html")
    inner = re.search(f"<{element} .*?</{element}>", (project / "report.html").read_text(), re.S)
    return html.unescape(re.sub("<.*?>", "", inner[0]))


def test_on_a_phone_the_page_draws_every_chart_offline_and_text_stays_text(project):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    path, problems = two_revisions(project, "binary"), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True, viewport=PHONE)
        page.set_default_timeout(120_000)
        page.on("pageerror", problems.append)
        page.on("request", lambda one: one.url.startswith("http") and problems.append(one))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        page.click("summary:has-text('each hyperparameter')")
        page.wait_for_selector(".hyperparameter svg")

        assert problems == []
        drawn = page.eval_on_selector_all(
            "figure:has(.role-mark path)", "all => all.map(one => one.className)"
        )
        assert set(drawn) == CHARTS["binary"] | IN_EVERY_REPORT
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert "roc_auc is worse by" in page.inner_text("#summary")
        assert COLUMN in page.inner_text("main table:has-text('data.drop')")
        assert "</script><b>" in page.text_content(".confusion svg")
        assert page.locator("main :not(figcaption) > b, main img").count() == 0

        page.locator(".roc .mark-symbol.role-mark path").last.hover()
        cells = page.locator("#vg-tooltip-element td").all_inner_texts()
    shown = dict(zip(cells[::2], cells[1::2], strict=True))
    assert (shown["model"], shown["threshold"]) == ("trained, old", "0.5")
    project.shell("git", "checkout", "old", "metrics")
    assert int(shown["true positives"]) == project.json("test")["trained"]["tp"]


@pytest.mark.parametrize("task", ["many", "regression"])
def test_each_task_has_its_own_charts(project, task):
    page = two_revisions(project, task).read_text()
    assert set(re.findall(r'<figure class="(\w+)"', page)) == CHARTS[task] | IN_EVERY_REPORT
    assert COLUMN not in page
    assert "</script" not in (project / "metrics/plots/confusion.json").read_text()


def test_the_summary_says_what_is_predicted_and_how_well(repository):
    summary, scores = text_of(repository, "dl"), repository.json("test")["tuned"]
    assert "predicts whether y is yes, from 3 columns. It leans most on age" in summary
    assert f"160 test rows that it never saw, its roc_auc is {scores['roc_auc']:.4f}" in summary
    assert "really better than the 0.5000 of the baseline" in summary
    assert f"it finds {scores['tp'] / (scores['tp'] + scores['fn']):.0%} of the yes" in summary
    assert "Nothing stands out" in summary


def test_the_summary_doubts_a_model_of_noise(project):
    frame = made_up().assign(y=made_up(seed=1).y)
    project.using(frame, {"objective.threshold": 0.99}).stages(*SCORED)
    summary = text_of(project, "dl")
    assert "does not clearly beat the baseline" in summary
    assert "never predicts yes" in summary


def test_the_summary_names_a_weak_segment_and_a_column_that_does_all_the_work(project):
    random = np.random.default_rng(0)
    frame = made_up(rows=1500).assign(other=random.normal(size=1500))
    frame["y"] = frame.age + random.normal(size=1500) * np.where(frame.colour == "red", 12, 3)
    project.using(frame, {"data.segments": ["colour"], "data.keep": ["age"]}).stages(*SCORED)
    summary = text_of(project, "dl")
    assert re.findall(r"Where colour is (\w+)", summary) == ["red"]
    assert "Nearly all rests on age" in summary


def test_a_model_that_did_not_change_is_one_series_and_a_blend_names_its_families(repository):
    blend = {"linear": [{"model": "boosting", "share": 0.25}]}
    repository.set({"train.blend": blend}).stages("train", "evaluate")
    legend = text_of(repository, "ul", "first", "workspace")
    assert legend.count("tuned") == 2
    assert "tuned, workspace = tuned, first" in legend
    assert "trained, workspace linear 75% + boosting 25%" in legend


def test_images_are_png_files(repository):
    repository.tuneline("report", "--images", "images")
    images = {path.stem: path.read_bytes()[:4] for path in (repository / "images").iterdir()}
    assert set(images) > CHARTS["binary"] - {"cost"}
    assert set(images.values()) == {b"\x89PNG"}


def test_the_page_never_replaces_another_kind_of_file(project):
    assert "end params.yaml in .html" in project.refusal("report", "--output", "params.yaml")
