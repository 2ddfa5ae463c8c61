"""Opens a recording of any format, with what its name and the user say about it."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module

from pulseprint.files.errors import InputError, caution
from pulseprint.pulses.formats.datatypes import likelier_type
from pulseprint.pulses.formats.names import Named, from_name
from pulseprint.pulses.formats.registry import RAW_READER, RAW_TYPES, READERS, SIGMF_READER, ending
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import Annotation, Capture, Recording


@contextmanager
def open_recording(entry: Entry, *, verify: bool = True) -> Iterator[Recording]:
    """A declared checksum is verified alongside the block's own work, and raises as it ends."""
    entry.require_file()
    with ExitStack() as resources:
        try:
            recording = _completed(_loaded(entry, resources), entry)
            if recording.verify is None or not verify:
                yield recording
            else:
                verified = resources.enter_context(ThreadPoolExecutor(1)).submit(recording.verify)
                yield recording
                verified.result()
        except OSError as error:
            raise InputError(entry.path, f"cannot be read: {error.strerror or error}") from error


def _loaded(entry: Entry, resources: ExitStack) -> Recording:
    kind = ending(entry.path)
    if kind is None and not entry.format:
        remedy = f"if it holds bare I and Q, give --format, one of {', '.join(RAW_TYPES)}"
        raise InputError(entry.path, f"is not named as a recording is: {remedy}")
    if not entry.path.stat().st_size:
        raise InputError(entry.path, "is empty")
    reader = READERS.get(kind or "", RAW_READER)
    told = [entry.format] if reader == RAW_READER else []
    recording: Recording = import_module(reader).load(entry.path, resources, *told)
    if entry.format and not told:
        caution(entry.path, "gives its own datatype, so --format is not used")
    if reader in (RAW_READER, SIGMF_READER) and (likely := likelier_type(recording)):
        cause = f"its samples look like {likely}, not like the type that it is given"
        if not entry.format:
            remedy = "rename it or give --format" if told else "correct core:datatype"
            raise InputError(entry.path, f"{cause}; {remedy} (with --format, this only warns)")
        caution(entry.path, cause)
    return recording


def _completed(recording: Recording, entry: Entry) -> Recording:
    """The file's own rate and tuning stand, then the user's, then those in its name.

    A manifest's start time replaces any other.
    """
    named = from_name(entry.path.name)
    own_rate = None if math.isnan(recording.sample_rate_hz) else recording.sample_rate_hz
    rate = _settled(entry, "sample rate", own_rate, entry.sample_rate_hz, named.sample_rate_hz)
    if rate is None:
        remedy = "give --sample-rate, or a sample_rate column in a manifest"
        raise InputError(entry.path, f"has no sample rate: {remedy}")
    if entry.channel is not None and entry.channel not in recording.channels:
        last = recording.channels[-1]
        raise InputError(entry.path, f"has no channel {entry.channel}, only 0 to {last}")

    first = recording.captures[0]
    tunings = (first.center_frequency_hz, entry.center_frequency_hz, named.center_frequency_hz)
    tuning = _settled(entry, "centre frequency", *tunings)
    start_s, dated = _start(recording, entry, named)
    captures = []
    for capture in recording.captures:
        if capture.center_frequency_hz is None:
            capture = replace(capture, center_frequency_hz=tuning)
        if start_s is not None:
            capture = replace(capture, time_s=start_s + _elapsed_s(first, capture, rate))
        captures.append(capture)
    return replace(
        recording,
        captures=tuple(captures),
        sample_rate_hz=rate,
        channels=recording.channels if entry.channel is None else (entry.channel,),
        dated=dated,
        annotations=tuple(map(_mirrored, recording.annotations))
        if entry.inverted
        else recording.annotations,
        inverted=bool(entry.inverted),
    )


def _settled(
    entry: Entry, quantity: str, own: float | None, given: float | None, named: float | None
) -> float | None:
    """The first of three values that there is, with a word if the user's differs from another."""
    stated = named if own is None else own
    if given is not None and stated is not None and not math.isclose(given, stated, rel_tol=1e-7):
        source, used = ("its name", given) if own is None else ("the file", own)
        clash = f"{source} gives a {quantity} of {stated:,.12g} Hz, and you gave {given:,.12g} Hz"
        caution(entry.path, f"{clash}; {used:,.12g} is used")
    return next((value for value in (own, given, named) if value is not None), None)


def _start(recording: Recording, entry: Entry, named: Named) -> tuple[float | None, bool]:
    """A start to use in place of the file's own, and whether times are then dates."""
    if entry.start_time_s is not None:
        return entry.start_time_s, entry.dated
    if recording.dated or named.time_s is None:
        return None, recording.dated
    if named.local:
        remedy = "a manifest's start_time can correct them"
        caution(entry.path.parent, f"file names give times with no zone, taken as UTC; {remedy}")
    return named.time_s, True


def _elapsed_s(first: Capture, capture: Capture, rate: float) -> float:
    if capture.time_s is None or first.time_s is None:
        return capture.start / rate
    return capture.time_s - first.time_s


def _mirrored(mark: Annotation) -> Annotation:
    if mark.low_hz is None or mark.high_hz is None:
        return mark
    return replace(mark, low_hz=-mark.high_hz, high_hz=-mark.low_hz)
