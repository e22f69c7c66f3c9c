"""Small pipelines that DVC itself hashes, with `dvc status` as the judge."""

import contextlib
import hashlib
import tracemalloc

import pytest
from dvc.repo import Repo
from helpers import Project
from ruamel.yaml import YAML

from tuneline.reporting.revisions import resolve
from tuneline.reporting.staleness import RESULTS, stale_against


class Pipeline(Project):
    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict):
                YAML().dump(content, self / name)
            else:
                (self / name).write_bytes(content)
        return self

    def reading(self, data, **stages):
        self.data = data
        results = [{path.as_posix(): {"cache": False}} for path in RESULTS]
        evaluate = {"cmd": "run", "deps": [data, "estimators"], "metrics": results}
        files = {
            "estimators/a.py": b"a\n",
            "dvc.yaml": {"stages": {"evaluate": evaluate, **stages}},
        }
        return self.write(files | dict.fromkeys(RESULTS, b"{}"))

    def ran(self):
        with contextlib.chdir(self.folder), Repo() as repo:
            repo.commit(None, force=True)
        return self.commit()

    def dvc_is_clean(self):
        with contextlib.chdir(self.folder), Repo() as repo:
            return not repo.status()

    def stale(self, revision="HEAD"):
        with contextlib.chdir(self.folder):
            return stale_against(resolve(revision), {"data": {"path": self.data}})

    def cloned(self):
        clone = Pipeline(self.folder.with_name("clone"))
        self.shell("git", "clone", "--quiet", ".", clone.folder)
        clone.data = self.data
        return clone


@pytest.fixture
def root(tmp_path):
    made = Pipeline(tmp_path / "root")
    made.shell("git", "init", "--quiet")
    Repo.init(str(made.folder)).close()
    return made


CRLF_RULE = {".gitattributes": b"estimators/** text=auto eol=lf\ndata/** text=auto eol=lf\n"}
AWKWARD = {
    "git-ignored": {".gitignore": b"*.log\n", "estimators/run.log": b"x", "data/run.log": b"x"},
    "dvc-ignored": {
        ".dvcignore": b"*.md\n/data/old/\n",
        "estimators/a.md": b"x",
        "data/old/a": b"x",
    },
    "some CRLF": CRLF_RULE | {"estimators/b.py": b"b\r\n", "data/test.csv": b"a\r\n2\r\n"},
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_a_folder_is_stale_only_when_dvc_says_so(root, kind):
    root.reading("data").write({"data/train.csv": b"a\n1\n"} | AWKWARD[kind]).ran()
    clone = root.cloned()
    assert root.dvc_is_clean()
    assert root.stale() == root.stale("workspace") == clone.stale() == []
    edits = {"estimators/a.py": b"c\n", "data/train.csv": b"a\n3\n"}
    assert not root.write(edits).dvc_is_clean()
    assert root.stale() == []
    assert root.stale("workspace") == clone.write(edits).commit().stale() == ["data", "estimators"]


def test_code_that_ran_but_was_not_committed_is_stale(root):
    root.reading("t.csv").write({"t.csv": b"1", "estimators/new.py": b"b"}).ran()
    root.shell("git", "rm", "--quiet", "--cached", "estimators/new.py")
    root.shell("git", "commit", "--quiet", "--amend", "--no-edit")
    assert root.stale() == ["estimators"]


def test_a_folder_in_lfs_is_stale_once_its_pointer_changes(root):
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:%d\nsize 4\n"
    root.reading("data").write({"data/train.csv": b"a\n1\n"}).ran()
    root.write({"data/train.csv": pointer % 1}).shell("git", "commit", "-qa", "--amend", "-m", "a")
    assert root.stale() == []
    assert root.write({"data/train.csv": pointer % 2}).commit().stale() == ["data"]


def test_a_dvc_2_pointer_to_a_crlf_table(root):
    def pointed(table):
        md5 = hashlib.md5(table.replace(b"\r\n", b"\n")).hexdigest()
        pointer = {"outs": [{"md5": md5, "size": len(table), "path": "t.csv"}]}
        return {"t.csv": table, "t.csv.dvc": pointer, ".gitignore": b"/t.csv\n"}

    root.reading("t.csv").write(pointed(b"a\r\n1\r\n")).ran()
    root.write(pointed(b"a\r\n1\r\n")).shell("git", "commit", "-qa", "--amend", "-m", "a")
    assert root.stale() == root.stale("workspace") == []
    root.write(pointed(b"a\r\n2\r\n")).commit()
    assert root.stale() == root.stale("workspace") == ["t.csv"]


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("make.py", "1", "2", "../make.py"),
        ("make.json", "10", "20", "../make.json:rows.most"),
        ("dvc.yaml", "python make.py", "python make.py --all", "the make stage in dvc.yaml"),
        ("other.py", "1", "2", None),
    ],
)
def test_an_upstream_stage_that_was_edited_and_not_rerun(root, name, old, new, cause):
    make = {"cmd": "python make.py", "deps": ["make.py"], "outs": ["t.csv"]}
    make["params"] = [{"make.json": ["rows.most"]}]
    stages = {"make": make, "unrelated": {"cmd": "run", "deps": ["other.py"]}}
    root.write({"make.py": b"1", "other.py": b"1", "make.json": b'{"rows": {"most": 10}}'})
    root.write({"t.csv": b"a\n", "dvc.yaml": {"stages": stages}})
    inner = Pipeline(root / "model").reading("../t.csv").ran()
    assert inner.stale() == inner.stale("workspace") == []
    (root / name).write_text((root / name).read_text().replace(old, new))
    assert inner.commit().stale() == inner.stale("workspace") == ([cause] if cause else [])


def test_a_stage_that_never_ran_is_stale(root):
    root.reading("t.csv").write({"t.csv": b"1"}).ran().reading("t.csv", tune={"cmd": "run"})
    assert root.stale("workspace") == ["dvc.lock (missing or incomplete)"]


def test_data_is_not_read_into_memory(root):
    size = 24 * 2**20
    root.reading("t.csv").write({"t.csv": b"1,2\n" * (size // 4)}).ran()
    tracemalloc.start()
    found = root.stale(), root.stale("workspace")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == ([], [])
    assert peak < size / 3
