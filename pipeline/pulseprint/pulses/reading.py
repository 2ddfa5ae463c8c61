"""Opens a recording of any format, with what the user says about it."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module

from pulseprint.files.errors import InputError
from pulseprint.pulses.formats.registry import RAW_READER, RAW_TYPES, READERS, ending
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import Recording


@contextmanager
def open_recording(entry: Entry, *, verify: bool = True) -> Iterator[Recording]:
    """A declared checksum is verified alongside the block's own work, and raises as it ends."""
    entry.require_file()
    kind = ending(entry.path)
    if kind is None and not entry.format:
        remedy = f"if it holds bare I and Q, give --format, one of {', '.join(RAW_TYPES)}"
        raise InputError(entry.path, f"is not named as a recording is: {remedy}")
    reader = READERS.get(kind or "", RAW_READER)
    told = [entry.format] if reader == RAW_READER else []
    with ExitStack() as resources:
        try:
            if not entry.path.stat().st_size:
                raise InputError(entry.path, "is empty")
            recording = _completed(import_module(reader).load(entry.path, resources, *told), entry)
            if recording.verify is None or not verify:
                yield recording
            else:
                verified = resources.enter_context(ThreadPoolExecutor(1)).submit(recording.verify)
                yield recording
                verified.result()
        except OSError as error:
            raise InputError(entry.path, f"cannot be read: {error.strerror or error}") from error


def _completed(recording: Recording, entry: Entry) -> Recording:
    """The file's own sample rate and tuning stand. A manifest's start time replaces its own."""
    rate = recording.sample_rate_hz
    if math.isnan(rate):
        if entry.sample_rate_hz is None:
            remedy = "give --sample-rate, or a sample_rate column in a manifest"
            raise InputError(entry.path, f"has no sample rate: {remedy}")
        rate = entry.sample_rate_hz
    if entry.channel is not None and entry.channel not in recording.channels:
        last = recording.channels[-1]
        raise InputError(entry.path, f"has no channel {entry.channel}, only 0 to {last}")

    own_start_s = recording.captures[0].time_s
    captures = []
    for capture in recording.captures:
        if capture.center_frequency_hz is None:
            capture = replace(capture, center_frequency_hz=entry.center_frequency_hz)
        if entry.start_time_s is not None:
            elapsed_s = capture.start / rate
            if capture.time_s is not None and own_start_s is not None:
                elapsed_s = capture.time_s - own_start_s
            capture = replace(capture, time_s=entry.start_time_s + elapsed_s)
        captures.append(capture)
    return replace(
        recording,
        captures=tuple(captures),
        sample_rate_hz=rate,
        channels=recording.channels if entry.channel is None else (entry.channel,),
        dated=recording.dated if entry.start_time_s is None else entry.dated,
        inverted=bool(entry.inverted),
    )
