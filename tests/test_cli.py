import pytest

import tuneline


def test_the_version_is_printed(project):
    assert project.tuneline("--version").out == f"tuneline {tuneline.__version__}\n"


def test_help_imports_no_heavy_library(project):
    imported = project.shell("python", "-X", "importtime", "-m", "tuneline", "--help")
    assert "compare" in imported
    assert not any(name in imported for name in ("numpy", "pandas", "sklearn", "pydantic"))


@pytest.mark.parametrize("command", ["prepare", "train", "tune", "evaluate", "adopt"])
def test_outside_a_project_a_command_points_to_init(project, command):
    assert "tuneline init" in project.refusal(command)
