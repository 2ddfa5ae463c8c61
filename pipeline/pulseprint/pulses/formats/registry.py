"""Which reader serves a file, by how its name ends."""

from pathlib import Path

SIGMF_PAIR = (".sigmf-meta", ".sigmf-data")
SIGMF_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")

RAW_TYPES = {"cu8": "u1", "cs8": "i1", "cu16": "<u2", "cs16": "<i2", "cs32": "<i4"}
RAW_TYPES |= {"cf32": "<f4", "cf64": "<f8"}
"""The formats that have no header, with the type of each of a sample's two interleaved parts."""

RAW_ENDINGS = {
    **{f".{name}": name for name in RAW_TYPES},
    **{".cfile": "cf32", "_fc.raw": "cf32"},  # GNU Radio, and gqrx
    **{".sc8": "cs8", ".sc16": "cs16", ".fc32": "cf32", ".fc64": "cf64"},  # UHD
    **{".ci8": "cs8", ".ci16": "cs16", ".ci32": "cs32", ".c8": "cs8", ".c16": "cs16"},
    **{".complex": "cf32", ".complex16u": "cu8", ".complex16s": "cs8"},  # URH counts both parts
    **{".complex32u": "cu16", ".complex32s": "cs16"},
}

RAW_READER = "pulseprint.pulses.formats.raw"
SIGMF_READER = "pulseprint.pulses.formats.sigmf"
READERS = {
    **dict.fromkeys(SIGMF_PAIR + SIGMF_ARCHIVES, SIGMF_READER),
    **dict.fromkeys(RAW_ENDINGS, RAW_READER),
    ".npy": "pulseprint.pulses.formats.npy",
    ".mat": "pulseprint.pulses.formats.mat",
    **dict.fromkeys((".wav", ".wave", ".rf64"), "pulseprint.pulses.formats.wav"),
}
"""Each module has `load(path, resources: ExitStack) -> Recording`."""


def ending(path: Path) -> str | None:
    """The key of `READERS` that the name ends with, in any letter case."""
    return next((end for end in READERS if path.name.lower().endswith(end)), None)
