"""Describes each emitter's fingerprint, from the reference pulses of one shard of features."""

from pathlib import Path

import pandas as pd

from pulseprint.files.bundles import bundle
from pulseprint.files.tables import write_table
from pulseprint.identification.fingerprint.describe import describe
from pulseprint.pulses.shards import load_shard


def run(out: Path, shard: list[Path]) -> None:
    pulses, labels = load_shard(shard[0])
    table = pd.DataFrame(describe(pulses.take(labels.reference), labels.take(labels.reference)))
    with bundle(out) as folder:
        write_table(table, folder / "sei" / "fingerprints.csv", digits=4)
