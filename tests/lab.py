"""Small simulated data sets for tests."""

from functools import cache

from benchmarks.lab import simulation
from pulseprint.experiments.emitters.simulated import simulate_shard
from pulseprint.pulses.batch import Labels, Pulses


@cache
def small_cell(case="constant", snr_db=30, pulses=10, identical=False):
    """The known and the test pulses of one cell."""
    settings = simulation(pulses)
    if identical:
        settings = settings.model_copy(update={"emitters": settings.emitters[:1] * 5})
    shards = [simulate_shard(settings, c, snr_db, 3) for c in dict.fromkeys(["constant", case])]
    heard, labels = zip(*(shard["known"] for shard in shards), strict=True)
    return (Pulses.concatenate(heard), Labels.concatenate(labels)), shards[-1]["test"]
