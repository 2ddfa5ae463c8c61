import zipfile
from pathlib import Path

from tests.workflow.project import Project

ROOT = Path(__file__).parents[2]


def test_a_wheel_makes_a_workflow_folder_with_no_checkout(tmp_path):
    Project(ROOT).run(f"python -m build --wheel --no-isolation --outdir {tmp_path}")
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert "pulseprint/reporting/templates/page.html" in wheel.namelist()
    environment = {"PYTHONPATH": str(tmp_path / "site")}
    outside = Project(tmp_path, environment)
    assert "/site/" in outside.run("python -c 'import pulseprint; print(pulseprint.__file__)'")
    outside.run("python -m pulseprint init 'mon étude'")
    jobs = Project(tmp_path / "mon étude", environment).planned(
        "--configfile workflow/presets/demo.yaml"
    )
    assert {"simulate/f_10dB", "train/fingerprint_all", "fusion/monte_carlo"} <= jobs

    (tmp_path / "mon étude/params.yaml").write_text("mine")
    assert "already holds" in outside.run("python -m pulseprint init 'mon étude'", fails=True)
    assert (tmp_path / "mon étude/params.yaml").read_text() == "mine"
