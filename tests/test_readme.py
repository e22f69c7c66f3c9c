import re
import shutil

from helpers import ROOT


def test_the_readmes_walk_through_works(project):
    """Every `sh` block from "Your own table" on, in order, on the top of the credit table."""
    text = (ROOT / "README.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", text[text.index("## Your own table") :], re.S)
    commands = [
        line for block in blocks for line in block.splitlines() if "pip install" not in line
    ]
    rows = (ROOT / "data/credit.csv").read_text().splitlines(keepends=True)
    (project / "loans.csv").write_text("".join(rows[:300]))
    shutil.copy(project / "loans.csv", project / "applicants.csv")
    said = project.shell("bash", "-e", "-c", "\n".join(commands))
    assert "### " in said
    assert (project / "report.html").exists()
    assert len((project / "decisions.csv").read_text().splitlines()) == 300


def test_every_link_in_the_docs_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
