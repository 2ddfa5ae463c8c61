"""Which reader serves a file, by how its name ends."""

from pathlib import Path

SIGMF_PAIR = (".sigmf-meta", ".sigmf-data")
SIGMF_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")

RAW_TYPES = {".cu8": "u1", ".cs8": "i1", ".cs16": "<i2", ".cf32": "<f4", ".cfile": "<f4"}
"""The type of each of the two interleaved parts of a sample."""

READERS = {
    **dict.fromkeys(SIGMF_PAIR + SIGMF_ARCHIVES, "pulseprint.pulses.formats.sigmf"),
    **dict.fromkeys(RAW_TYPES, "pulseprint.pulses.formats.raw"),
    ".npy": "pulseprint.pulses.formats.npy",
    ".mat": "pulseprint.pulses.formats.mat",
    ".wav": "pulseprint.pulses.formats.wav",
}
"""Each module has `load(path, resources: ExitStack) -> Recording`."""


def ending(path: Path) -> str | None:
    """The key of `READERS` that the name ends with, in any letter case."""
    return next((end for end in READERS if path.name.lower().endswith(end)), None)
