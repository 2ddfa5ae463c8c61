import pytest

from pulseprint.workflow.scaffold import create_workflow
from tests.workflow.project import HELPER, MINE, RULE, TINY, Project


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("workflow") / "template")
    create_workflow(project.path)
    (project.path / "models").mkdir()
    project.append("models/mine.py", MINE)
    project.append("models/helper.py", HELPER)
    project.append("Snakefile", RULE)
    project.set(TINY)
    return project


@pytest.fixture(scope="session")
def finished(template):
    project = template.copy(template.path.with_name("finished"))
    project.run("snakemake all own")
    return project


@pytest.fixture
def fresh(template, tmp_path):
    """Nothing has run yet."""
    return template.copy(tmp_path / "étude 1")


@pytest.fixture
def project(finished, tmp_path):
    """`all` has run."""
    return finished.copy(tmp_path / "étude 1")
