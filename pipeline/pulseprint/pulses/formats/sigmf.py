"""SigMF: every datatype, several channels and captures, annotations and checksums.

The sigmf package defines the datatypes. Its reader is not used for samples, because it maps or
loads the whole file, and misplaces samples that follow `core:header_bytes`.
"""

import hashlib
import math
import re
from bisect import bisect_left, bisect_right
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from sigmf.sigmffile import dtype_info

from pulseprint.files.arrays import Array
from pulseprint.files.errors import InputError
from pulseprint.files.reading import MIB, quoted
from pulseprint.pulses.formats.binary import MOST_CHANNELS, Layout
from pulseprint.pulses.formats.sigmf_files import Dataset, locate
from pulseprint.pulses.recording import Annotation, Capture, Recording

DATATYPE = re.compile(r"[cr](f64|f32|[iu]32|[iu]16|[iu]8)(_[lb]e)?")
Segment = dict[str, Any]


def load(path: Path, resources: ExitStack) -> Recording:
    dataset = locate(path, resources)
    header = dataset.metadata["global"]
    layout = _layout(path, dataset)
    segments = _objects(path, dataset, "captures") or [{}]
    origin = index_origin(path, dataset)
    starts = [_count(path, segment, "sample_start", origin) - origin for segment in segments]
    if starts != sorted(starts):
        raise InputError(path, "its captures are not in order of core:sample_start")
    skipped = list(accumulate(_count(path, segment, "header_bytes") for segment in segments))
    length = layout.count(dataset.size - skipped[-1] - _count(path, header, "trailing_bytes"), path)
    if starts[-1] > length:
        raise _truncated(path, length, f"a capture starts at {starts[-1]:,}")
    starts[0] = 0
    stops = [*starts[1:], length]

    def stored(start: int, stop: int) -> Array:
        pieces = [
            replace(layout, offset=layout.offset + skipped[at]).read(
                max(start, starts[at]), min(stop, stops[at])
            )
            for at in range(bisect_right(starts, start) - 1, bisect_left(starts, stop))
        ]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    rate = _number(path, header, "sample_rate")
    if rate is not None and rate <= 0:
        raise InputError(path, f"core:sample_rate {rate:g} is not positive")
    captures = _captures(path, segments, starts, stops, rate or math.nan)
    return Recording(
        str(path),
        stored,
        captures,
        rate or math.nan,
        tuple(range(layout.channels)),
        dated=any(capture.time_s is not None for capture in captures),
        annotations=_annotations(path, _objects(path, dataset, "annotations"), origin, captures),
        verify=partial(_verify, path, dataset) if header.get("core:sha512") else None,
    )


def index_origin(path: Path, dataset: Dataset) -> int:
    """The index that the metadata gives the first sample: `core:offset`, unless it starts lower."""
    offset = _count(path, dataset.metadata["global"], "offset")
    marks = _objects(path, dataset, "captures") + _objects(path, dataset, "annotations")
    if offset and all(_count(path, mark, "sample_start") >= offset for mark in marks):
        return offset
    return 0


def _layout(path: Path, dataset: Dataset) -> Layout:
    header = dataset.metadata["global"]
    datatype = header.get("core:datatype")
    if not isinstance(datatype, str) or not DATATYPE.fullmatch(datatype.lower()):
        raise InputError(path, f"core:datatype {quoted(datatype)} is not a SigMF datatype")
    channels = _count(path, header, "num_channels", 1)
    if not 1 <= channels <= MOST_CHANNELS:
        raise InputError(path, f"core:num_channels {channels} is not from 1 to {MOST_CHANNELS}")
    info = dtype_info(datatype.lower())
    parts = 2 if info["is_complex"] else 1
    return Layout(dataset.path, info["component_dtype"], channels, parts, dataset.offset)


def _captures(
    path: Path, segments: list[Segment], starts: list[int], stops: list[int], rate: float
) -> tuple[Capture, ...]:
    """Join the segments that follow one another with no retuning and no lost time."""
    captures: list[Capture] = []
    lost = 0
    for segment, start, stop in zip(segments, starts, stops, strict=True):
        frequency, time_s = _number(path, segment, "frequency"), _time(path, segment)
        lost_before, lost = lost, _count(path, segment, "global_index", start + lost) - start
        if captures:
            last = captures[-1]
            elapsed_s = (start - last.start + lost - lost_before) / rate
            due_s = None if last.time_s is None or math.isnan(rate) else last.time_s + elapsed_s
            frequency = last.center_frequency_hz if frequency is None else frequency
            time_s = due_s if time_s is None else time_s
            on_time = time_s == due_s or abs((time_s or 0) - (due_s or 0)) < max(2e-6, 1 / rate)
            if frequency == last.center_frequency_hz and on_time and lost == lost_before:
                captures[-1] = replace(last, stop=stop)
                continue
        captures.append(Capture(start, stop, frequency, time_s))
    return tuple(capture for capture in captures if capture.stop > capture.start)


def _annotations(
    path: Path, marks: list[Segment], origin: int, captures: tuple[Capture, ...]
) -> tuple[Annotation, ...]:
    """One with no count lasts to the end of its capture."""
    annotations = []
    stops = [capture.stop for capture in captures]
    for mark in marks:
        start = _count(path, mark, "sample_start") - origin
        to_end = stops[min(bisect_right(stops, start), len(stops) - 1)] - start
        stop = start + _count(path, mark, "sample_count", max(to_end, 0))
        if stop > stops[-1]:
            raise _truncated(path, stops[-1], f"an annotation reaches {stop:,}")
        annotations.append(Annotation(start, stop, str(mark.get("core:label") or "").strip()))
    return tuple(sorted(annotations, key=lambda annotation: annotation.start))


def _verify(path: Path, dataset: Dataset) -> None:
    digest = hashlib.sha512()
    with dataset.path.open("rb") as file:
        file.seek(dataset.offset)
        for done in range(0, dataset.size, 4 * MIB):
            digest.update(file.read(min(4 * MIB, dataset.size - done)))
    if digest.hexdigest() != str(dataset.metadata["global"]["core:sha512"]).lower():
        raise InputError(path, "fails its checksum (core:sha512): the data is damaged or truncated")


def _truncated(path: Path, length: int, evidence: str) -> InputError:
    return InputError(path, f"is truncated: it holds {length:,} samples, but {evidence}")


def _objects(path: Path, dataset: Dataset, key: str) -> list[Segment]:
    objects = dataset.metadata.get(key) or []
    if not isinstance(objects, list) or not all(isinstance(each, dict) for each in objects):
        raise InputError(path, f"its {key} are not a list of objects")
    return objects


def _number(path: Path, segment: Segment, key: str) -> float | None:
    value = segment.get(f"core:{key}")
    if value is None:
        return None
    if type(value) not in (int, float) or not abs(value) < 1e20:
        raise InputError(path, f"core:{key} {quoted(value)} is not a finite number")
    return float(value)


def _count(path: Path, segment: Segment, key: str, default: int = 0) -> int:
    number = _number(path, segment, key)
    if number is None:
        return default
    if number < 0 or number % 1:
        raise InputError(path, f"core:{key} {number:g} is not a whole number from 0")
    return int(segment[f"core:{key}"])


def _time(path: Path, segment: Segment) -> float | None:
    text = segment.get("core:datetime")
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except (ValueError, TypeError) as error:
        raise InputError(path, f"core:datetime {quoted(text)} is not ISO 8601") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
