"""SigMF: every datatype, several channels and captures, annotations and checksums.

The sigmf package's reader is not used, because it maps or loads the whole file, and misplaces
samples that follow `core:header_bytes`.
"""

import hashlib
import math
import re
from bisect import bisect_right
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from pulseprint.files.errors import InputError, caution
from pulseprint.files.reading import MIB, iso_seconds, quoted
from pulseprint.pulses.formats.binary import MOST_CHANNELS, Layout
from pulseprint.pulses.formats.sigmf_files import Dataset, locate
from pulseprint.pulses.recording import Annotation, Capture, Recording

DATATYPE = re.compile(r"([cr])(f64|f32|[iu]32|[iu]16|[iu]8)(_[lb]e)?")
FINEST_TIME_S = 2e-6  # stamps are read to the microsecond
Segment = dict[str, Any]


def load(path: Path, resources: ExitStack) -> Recording:
    dataset = locate(path, resources)
    header = dataset.metadata["global"]
    layout = _layout(path, dataset)
    rate = _number(path, header, "sample_rate")
    if rate is not None and rate <= 0:
        raise InputError(path, f"core:sample_rate {rate:g} is not positive")
    origin = index_origin(path, dataset)
    size = dataset.size - _count(path, header, "trailing_bytes")
    segments, starts, skipped = _segments(path, dataset, origin, size, layout)
    length = layout.count(size - skipped[-1], path)
    places = zip(starts, skipped, strict=True)
    offsets = [layout.offset + skip + start * layout.sample_bytes for start, skip in places]
    captures = _captures(path, segments, starts, length, rate or math.nan)
    marks = _objects(path, dataset, "annotations")
    return Recording(
        str(path),
        layout.scattered(starts, offsets),
        captures,
        rate or math.nan,
        tuple(range(layout.channels)),
        dated=any(capture.time_s is not None for capture in captures),
        annotations=_annotations(path, marks, origin, captures, rate or math.inf),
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
    if not isinstance(datatype, str) or not (found := DATATYPE.fullmatch(datatype.lower())):
        raise InputError(path, f"core:datatype {quoted(datatype)} is not a SigMF datatype")
    channels = _count(path, header, "num_channels", 1)
    if not 1 <= channels <= MOST_CHANNELS:
        raise InputError(path, f"core:num_channels {channels} is not from 1 to {MOST_CHANNELS}")
    kind, number, order = found.groups()
    dtype = np.dtype(f"{'>' if order == '_be' else '<'}{number[0]}{int(number[1:]) // 8}")
    return Layout(dataset.path, dtype, channels, 2 if kind == "c" else 1, dataset.offset)


def _segments(
    path: Path, dataset: Dataset, origin: int, size: int, layout: Layout
) -> tuple[list[Segment], list[int], list[int]]:
    """The segments that hold samples, with their first samples and the header bytes before them.

    The specification has those past the end ignored. Samples before the first get one of their own.
    """
    segments = _objects(path, dataset, "captures") or [{}]
    starts = [_count(path, segment, "sample_start", origin) - origin for segment in segments]
    if starts != sorted(starts):
        raise InputError(path, "its captures are not in order of core:sample_start")
    if starts[0]:
        segments = [{"core:frequency": segments[0].get("core:frequency")}, *segments]
        starts = [0, *starts]
    skipped = list(accumulate(_count(path, segment, "header_bytes") for segment in segments))
    places = zip(starts, skipped, strict=True)
    kept = max(sum(start * layout.sample_bytes + skip < size for start, skip in places), 1)
    if starts[-1] * layout.sample_bytes + skipped[-1] > size > 0:
        caution(path, f"may be truncated: a capture starts past its end, at {starts[-1]:,}")
    return segments[:kept], starts[:kept], skipped[:kept]


def _captures(
    path: Path, segments: list[Segment], starts: list[int], length: int, rate: float
) -> tuple[Capture, ...]:
    """Join the segments that follow one another with no retuning and no lost time."""
    times = [_time(path, segment) for segment in segments]
    if times[0] is None and len(times) > 1 and times[1] is not None and not math.isnan(rate):
        times[0] = times[1] - starts[1] / rate
    rounding_s = _rounding_s(segments, starts, rate)
    captures: list[Capture] = []
    lost = 0
    for segment, time_s, start, stop in zip(
        segments, times, starts, [*starts[1:], length], strict=True
    ):
        frequency = _number(path, segment, "frequency")
        lost_before, lost = lost, _count(path, segment, "global_index", start + lost) - start
        if captures:
            last = captures[-1]
            elapsed_s = (start - last.start + lost - lost_before) / rate
            due_s = None if last.time_s is None or math.isnan(rate) else last.time_s + elapsed_s
            frequency = last.center_frequency_hz if frequency is None else frequency
            time_s = due_s if time_s is None else time_s
            on_time = time_s == due_s or abs((time_s or 0) - (due_s or 0)) < rounding_s
            if frequency == last.center_frequency_hz and on_time and lost == lost_before:
                captures[-1] = replace(last, stop=stop)
                continue
        captures.append(Capture(start, stop, frequency, time_s))
    return tuple(capture for capture in captures if capture.stop > capture.start)


def _rounding_s(segments: list[Segment], starts: list[int], rate: float) -> float:
    """How far time stamps may stray with no sample lost: the last digit that they are given to.

    Stamps coarser than a segment would repeat in an unbroken recording. If none does, the
    segments are separate snatches, and only their own length is allowed.
    """
    stamps = [text for segment in segments if (text := segment.get("core:datetime"))]
    digits = [len(found[1]) for text in stamps if (found := re.search(r"[.,](\d+)", text))]
    rounding_s = 10.0 ** -max(digits, default=0)
    if len(set(stamps)) == len(stamps) > 1:
        rounding_s = min(rounding_s, starts[-1] / (len(starts) - 1) / rate)
    return max(FINEST_TIME_S, 1 / rate, rounding_s + FINEST_TIME_S / 2)


def _annotations(
    path: Path, marks: list[Segment], origin: int, captures: tuple[Capture, ...], rate: float
) -> tuple[Annotation, ...]:
    """One with no count lasts to the end of its capture. None outlasts the samples."""
    annotations, furthest = [], 0
    stops = [capture.stop for capture in captures]
    for mark in marks:
        start = _count(path, mark, "sample_start") - origin
        capture = captures[min(bisect_right(stops, start), len(stops) - 1)]
        stop = start + _count(path, mark, "sample_count", max(capture.stop - start, 0))
        furthest = max(furthest, stop)
        if start < stops[-1]:
            label = str(mark.get("core:label") or "").strip()
            band = _band(mark, capture.center_frequency_hz or 0.0, rate)
            annotations.append(Annotation(start, min(stop, stops[-1]), label, *band))
    if furthest > stops[-1]:
        evidence = f"it holds {stops[-1]:,} samples, and an annotation reaches {furthest:,}"
        caution(path, f"may be truncated: {evidence}")
    return tuple(sorted(annotations, key=lambda annotation: annotation.start))


def _band(mark: Segment, tuning: float, rate: float) -> tuple[float, float] | tuple[None, None]:
    """The edges as offsets from the tuning. Writers give them either at RF or at baseband."""
    edges = [mark.get(f"core:freq_{side}_edge") for side in ("lower", "upper")]
    numbers = sorted(edge for edge in edges if isinstance(edge, int | float) and abs(edge) < 1e20)
    if len(numbers) == 2:
        for origin in (tuning, 0.0):
            low, high = numbers[0] - origin, numbers[1] - origin
            if low < rate / 2 and high > -rate / 2:
                return low, high
    return None, None


def _verify(path: Path, dataset: Dataset) -> None:
    digest = hashlib.sha512()
    with dataset.path.open("rb") as file:
        file.seek(dataset.offset)
        for done in range(0, dataset.size, 4 * MIB):
            digest.update(file.read(min(4 * MIB, dataset.size - done)))
    if digest.hexdigest() != str(dataset.metadata["global"]["core:sha512"]).lower():
        raise InputError(path, "fails its checksum (core:sha512): the data is damaged or truncated")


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
        return iso_seconds(text)
    except (ValueError, AttributeError) as error:
        raise InputError(path, f"core:datetime {quoted(text)} is not ISO 8601") from error
