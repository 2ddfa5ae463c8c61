"""Snakemake judges by time stamps, which a checkout or a copy scrambles. These make them true."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pulseprint.files.atomic import write_text
from pulseprint.workflow.jobs import Job
from pulseprint.workflow.receipts import agrees, read_receipt

CLOCK = Path(".snakemake", "pulseprint-clock")
"""An input that is newer than any output, for a rule that must run although its files exist."""
MARGIN_NS = 2 * 10**9  # the coarsest time stamps in use


def wind_clock() -> None:
    write_text(CLOCK, f"{time.time_ns()}\n")  # Snakemake passes over unchanged contents


def order_time_stamps(jobs: Iterable[Job]) -> None:
    """Leave an artifact older than its inputs only if it was made from other contents than theirs.

    `jobs` come after their inputs. One whose artifact is missing passes its inputs' time on.
    """
    stamps: dict[Job, int] = {}
    checksums: dict[Job, str | None] = {}
    for job in jobs:
        receipt = read_receipt(job.output)
        checksums[job] = receipt["checksum"]
        stamps[job] = max((stamps[each] for each in job.upstream), default=0)
        with suppress(OSError):
            own = job.output.stat().st_mtime_ns
            remade = [
                stamps[each] - MARGIN_NS
                for each in job.upstream
                if not agrees(receipt["inputs"].get(each.output.name), checksums[each])
            ]
            stamps[job] = min(own, *remade) if remade else max(own, stamps[job])
            if stamps[job] != own:
                os.utime(job.output, ns=(stamps[job], stamps[job]))
