"""Deletes the artifacts, checkpoints and logs that today's parameters do not name."""

import shutil
import sys
from pathlib import Path

from pulseprint.workflow.jobs import STAGES


def prune(work: Path) -> None:
    """Keeps what `Plan.prepare` has just listed in `sources/`."""
    listings = [work / "sources" / f"{stage}.txt" for stage in STAGES]
    kept = {name for listing in listings for name in listing.read_text("utf-8").splitlines()}
    kept.add("current.txt")
    for folder in (*STAGES, "checkpoints", *(f"logs/{stage}" for stage in STAGES)):
        for path in filter(Path.is_file, (work / folder).glob("*")):
            if path.name.removesuffix(".log").removesuffix(".json") not in kept:
                path.unlink()
    shutil.rmtree(work / "report", ignore_errors=True)


if __name__ == "__main__":
    prune(Path(sys.argv[1]))
