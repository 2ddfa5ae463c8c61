"""Deletes the artifacts, receipts, checkpoints and logs that today's parameters do not name."""

import shutil
import sys
from pathlib import Path

from pulseprint.workflow.jobs import STAGES


def prune(work: Path) -> None:
    """Keeps what `Plan.prepare` has just listed in `sources/`."""
    listings = [(work / "sources" / f"{stage}.txt").read_text("utf-8") for stage in STAGES]
    kept = {Path(name).stem for listing in listings for name in listing.splitlines()}
    for folder in (*STAGES, "checkpoints", *(f"logs/{stage}" for stage in STAGES)):
        for path in filter(Path.is_file, (work / folder).glob("*")):
            if path.stem not in kept and path.name != "current.txt":
                path.unlink()
    shutil.rmtree(work / "report", ignore_errors=True)


if __name__ == "__main__":
    prune(Path(sys.argv[1]))
