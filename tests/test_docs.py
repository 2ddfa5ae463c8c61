"""The manual's `sh` and `python` blocks run, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from tests.workflow.project import Project

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "sh") or blocks(p, "python")], ids=lambda p: p.name
)
def test_commands_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.sh").write_text("\n".join(blocks(page, "sh")))
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    assert "Traceback" not in Project(tmp_path).run("bash -euo pipefail page.sh && python page.py")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
