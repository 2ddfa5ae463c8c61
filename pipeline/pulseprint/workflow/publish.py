"""The last step of a run: tables, figures and the report go into results/ under plain names.

It always runs, since a checkout can swap those files behind Snakemake's back. The report is drawn
from whichever tables the folder then holds, and only if they or the drawing code have changed.
"""

import fcntl
import hashlib
import json
import platform
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pulseprint.files.atomic import atomic_path
from pulseprint.files.bundles import bundle, read_bundle
from pulseprint.files.errors import InputError, plain_errors
from pulseprint.workflow.digests import digest
from pulseprint.workflow.headline import headline_metrics

PROVENANCE = "provenance.json"
LIBRARIES = ("pulseprint", "numpy", "scipy", "torch", "numba", "h5py", "pandas", "snakemake")


def _write(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        with atomic_path(path) as partial:
            partial.write_bytes(content)


def _as_json(value: Any) -> bytes:
    return (json.dumps(value, indent=1) + "\n").encode()


class Folder:
    """A results folder. Only files that its provenance lists as ours are ever deleted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.provenance: dict[str, Any] = {"settings": {}, "versions": {}, "files": {}}
        if (file := path / PROVENANCE).is_file():
            try:
                self.provenance |= json.loads(file.read_bytes())
            except (ValueError, TypeError) as error:
                raise InputError(file, f"is damaged ({error}); delete it and run again") from error

    def replace(self, step: str, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            _write(self.path / name, content)
        for name in set(self.provenance["files"].get(step, ())) - files.keys():
            if (self.path / name).resolve().is_relative_to(self.path.resolve()):
                (self.path / name).unlink(missing_ok=True)
        self.provenance["files"][step] = sorted(files)
        self.provenance = {key: dict(sorted(v.items())) for key, v in self.provenance.items()}
        _write(self.path / PROVENANCE, _as_json(self.provenance))

    def report(self, code: str) -> dict[str, bytes]:
        tables = {
            path.relative_to(self.path).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
            for half in ("sei", "fusion")
            for path in (self.path / half).rglob("*.csv")
        }
        mark = digest([code, tables, self.provenance["settings"], self.provenance["versions"]])
        drawn = self.path / "work" / "report" / f"report.{mark[:12]}.zip"
        if not drawn.is_file():
            from pulseprint.reporting.results import render  # matplotlib is slow to import

            with bundle(drawn) as folder:
                render(self.path, folder)
        return read_bundle(drawn)


def publish(
    target: str, results: str, bundles: list[str], code: str, settings: dict[str, Any]
) -> None:
    files = {name: data for path in bundles for name, data in read_bundle(Path(path)).items()}
    if target == "all":
        files["metrics.json"] = _as_json(headline_metrics(files))
    with Path(results, "work", ".publishing").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        folder = Folder(Path(results))
        folder.provenance["settings"] |= settings
        versions = {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
        folder.provenance["versions"] = versions
        folder.replace(target, files)
        folder.replace("report", folder.report(code))


if __name__ == "__main__":
    with plain_errors():
        publish(**json.loads(Path(sys.argv[1]).read_bytes()))
