"""A results folder's `provenance.json`: which files are published, and what each was made from."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError
from pulseprint.workflow.digests import digest
from pulseprint.workflow.receipts import agrees, all_versions, checksum, read_receipt

PROVENANCE = "provenance.json"
REPORT = "report"


def as_json(value: Any) -> bytes:
    return (json.dumps(value, indent=1) + "\n").encode()


def _write(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        with atomic_path(path) as partial:
            partial.write_bytes(content)


class Folder:
    """Only files that the provenance lists as ours are ever deleted.

    `sources` has, for each set of tables and for the report, its `files` and its `inputs` with
    their checksums, and the `versions` of the libraries that computed it. `summary` is what the
    report shows.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            file = path / PROVENANCE
            self.summary: dict[str, Any] = json.loads(file.read_bytes()) if file.is_file() else {}
            self.sources: dict[str, Any] = {
                name: {key: dict(source[key]) for key in ("inputs", "versions", "files")}
                for name, source in self.summary.pop("sources", {}).items()
            }
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(file, f"is damaged ({error}); delete it and run again") from error

    def holds(self, name: str, inputs: Mapping[str, str | None]) -> bool:
        """Whether the files published under `name` are whole, and made from these `inputs`."""
        source = self.sources.get(name)
        return bool(
            source
            and source["inputs"].keys() == inputs.keys()
            and all(agrees(source["inputs"][key], inputs[key]) for key in inputs)
            and all(
                (self.path / file).is_file() and checksum(self.path / file) == mark
                for file, mark in source["files"].items()
            )
        )

    def current(self, bundles: Mapping[str, Sequence[str]]) -> list[str]:
        """The sets of tables that are published from today's `bundles`."""
        return [
            name
            for name, paths in bundles.items()
            if self.holds(name, {p.name: read_receipt(p)["checksum"] for p in map(Path, paths)})
        ]

    def report(self, plan: Mapping[str, Any]) -> tuple[list[str], dict[str, Any], dict[str, str]]:
        """For today's `plan`: the tables to show, the summary, and the report's one input."""
        current = self.current(plan["bundles"])
        shown = [file for name in current for file in self.sources[name]["files"]]
        others = {file for files in plan["files"].values() for file in files}.union(
            *(source["files"] for name, source in self.sources.items() if name != REPORT)
        )
        versions = all_versions(self.sources[name]["versions"] for name in current)
        summary = {
            "settings": {k: v for name in current for k, v in plan["settings"][name].items()},
            "versions": {library: ", ".join(numbers) for library, numbers in versions.items()},
            "outdated": sorted(file for file in others - {*shown} if (self.path / file).is_file()),
        }
        mark = digest([plan["code"], summary, [self.sources[name]["files"] for name in current]])
        return shown, summary, {REPORT: mark}

    def replace(self, name: str, files: Mapping[str, bytes], made_from: Mapping[str, Any]) -> None:
        for file, content in files.items():
            _write(self.path / file, content)
        for file in self.sources.get(name, {}).get("files", {}).keys() - files.keys():
            if (self.path / file).resolve().is_relative_to(self.path.resolve()):
                (self.path / file).unlink(missing_ok=True)
        marks = {file: checksum(self.path / file) for file in sorted(files)}
        self.sources[name] = {**made_from, "files": marks}
        sources = {"sources": dict(sorted(self.sources.items()))}
        _write(self.path / PROVENANCE, as_json(self.summary | sources))
