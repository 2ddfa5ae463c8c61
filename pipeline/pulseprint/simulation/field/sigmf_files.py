"""Captures as annotated SigMF recordings, and the folder that receives them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pulseprint.files.atomic import PARTIAL_PREFIX
from pulseprint.files.errors import InputError
from pulseprint.simulation.field.capture import Capture
from pulseprint.simulation.field.channel import BAND_CENTRE_HZ

EPOCH = datetime(2025, 1, 1, 12, tzinfo=UTC)
FULL_SCALE = 32767
CREST = 2.0
NOISE_SIGMAS = 4.0


def timestamp(time_s: float) -> str:
    """ISO 8601 for a time on the simulator's clock, which starts at `EPOCH`."""
    return (EPOCH + timedelta(seconds=time_s)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def write_capture(capture: Capture, path: Path, time_s: float = 0.0) -> None:
    """Write the pair of files named by `path`, block by block, as 16-bit I/Q.

    Its full scale is the receiver's, where that clips, and otherwise clears the largest sample.
    """
    levels_db = [capture.conditions.snr_db + train.gain_db for train in capture.trains]
    peak = CREST * sum(10 ** (level_db / 20) for level_db in levels_db) + NOISE_SIGMAS
    peak = min(peak, capture.conditions.receiver.full_scale)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".sigmf-data").open("wb") as data:
        for block in capture.blocks():
            block *= FULL_SCALE / peak
            data.write(np.rint(block.view(np.float32)).astype("<i2").data)
    metadata = {
        "global": {
            "core:version": "1.2.0",
            "core:datatype": "ci16_le",
            "core:sample_rate": capture.sample_rate_hz,
            "core:recorder": "pulseprint simulate",
        },
        "captures": [
            {
                "core:sample_start": 0,
                "core:frequency": BAND_CENTRE_HZ,
                "core:datetime": timestamp(time_s),
            }
        ],
        "annotations": list(_annotations(capture)),
    }
    path.with_suffix(".sigmf-meta").write_text(json.dumps(metadata), encoding="utf-8")


def _annotations(capture: Capture) -> Iterator[dict[str, Any]]:
    truth = capture.toa_s.tolist(), capture.width_s.tolist(), capture.train.tolist()
    for toa_s, width_s, index in zip(*truth, strict=True):
        train = capture.trains[index]
        carrier_hz = round(BAND_CENTRE_HZ + capture.carriers_hz[index])
        yield {
            "core:sample_start": round(toa_s * capture.sample_rate_hz),
            "core:sample_count": round(width_s * capture.sample_rate_hz),
            "core:freq_lower_edge": carrier_hz - train.mode.bandwidth_hz / 2,
            "core:freq_upper_edge": carrier_hz + train.mode.bandwidth_hz / 2,
            "core:label": train.emitter.name,
            "core:comment": f"mode {train.mode.name}, {train.mode.waveform}",
        }


@contextmanager
def staged(folder: Path, names: tuple[str, ...]) -> Iterator[Path]:
    """Yield a scratch folder, and move its entries `names` into `folder` if the block succeeds.

    Nothing is overwritten: a name that `folder` already holds is refused before any work.
    """
    try:
        for name in names:
            if os.path.lexists(folder / name):
                raise InputError(folder / name, "already exists; remove it or name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder) as scratch:
            yield Path(scratch)
            for name in names:
                Path(scratch, name).rename(folder / name)
    except OSError as error:
        raise InputError(folder, f"cannot be written: {error.strerror}") from error
