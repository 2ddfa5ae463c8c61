"""Puts files into a results folder: `python -m pulseprint.workflow.publish PLAN.json NAME`

The name is that of a set of tables, which are copied from their bundles, or `report`, which is
drawn from those tables in the folder that today's parameters would give.
"""

import fcntl
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pulseprint.files.bundles import bundle, read_bundle
from pulseprint.files.errors import plain_errors
from pulseprint.workflow.headline import headline_metrics
from pulseprint.workflow.provenance import PROVENANCE, REPORT, Folder, as_json
from pulseprint.workflow.receipts import made_from


def _publish_tables(folder: Folder, name: str, bundles: list[Path]) -> None:
    files = {file: data for path in bundles for file, data in read_bundle(path).items()}
    folder.replace(name, files, made_from(bundles, {}))


def _publish_report(folder: Folder, plan: dict[str, Any]) -> None:
    tables, folder.summary, inputs = folder.report(plan)
    drawn = folder.path / "work" / REPORT / f"report.{inputs[REPORT][:12]}.zip"
    if not drawn.is_file():
        from pulseprint.reporting.results import render  # matplotlib is slow to import

        with TemporaryDirectory() as shown, bundle(drawn) as out:
            for table in tables:
                Path(shown, table).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(folder.path / table, Path(shown, table))
            Path(shown, PROVENANCE).write_bytes(as_json(folder.summary))
            render(Path(shown), out)
            (out / "metrics.json").write_bytes(as_json(headline_metrics(Path(shown))))
    folder.replace(REPORT, read_bundle(drawn), {"inputs": inputs, "versions": {}})


def publish(plan: dict[str, Any], name: str) -> None:
    with Path(plan["results"], "work", ".publishing").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        folder = Folder(Path(plan["results"]))
        if name == REPORT:
            _publish_report(folder, plan)
        else:
            _publish_tables(folder, name, [Path(path) for path in plan["bundles"][name]])


if __name__ == "__main__":
    with plain_errors():
        publish(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2])
