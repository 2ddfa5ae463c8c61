"""The tuning, sample rate and start time that recorders put in the names of their files.

Only the recorders' own patterns count: in `chirp_20MHz.cf32`, the figure could be anything.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

_DATE = r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
_STAMP = _DATE + r"[_t](?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
_FIGURE = r"\d+(?:\.\d+)?"
_URH_FIGURE = r"\d+(?:_\d+)?[kmg]?"  # with _ for its decimal mark

PATTERNS = {
    # gqrx_20250314_120000_433920000_1000000_fc.raw, in UTC
    "gqrx": rf"(?P<utc>gqrx)_{_STAMP}_(?P<tuning>\d+)_(?P<rate>\d+)_",
    # RTL-SDR-20250314_120000-433_92MHz-2MSps-1MHz.complex16s, whose last figure is a bandwidth
    "URH": rf"(?:{_STAMP})?-(?P<tuning>{_URH_FIGURE})hz-(?P<rate>{_URH_FIGURE})sps",
    # SDRSharp_20250314_120000Z_433920000Hz_IQ.wav; so too HDSDR, SDRuno, Airspy and HackRF
    "SDR#": rf"{_STAMP}(?P<utc>z)?_(?P<tuning>{_FIGURE}[kmg]?)hz",
    # baseband_433920000Hz_12-00-00_14-03-2025.wav
    "SDR++": r"baseband_(?P<tuning>\d+)hz_(?P<hour>\d\d?)-(?P<minute>\d\d?)-(?P<second>\d\d?)"
    r"_(?P<day>\d\d?)-(?P<month>\d\d?)-(?P<year>\d{4})",
    # 20250314T120000Z_10000000_name_iq.wav
    "KiwiSDR": rf"^{_STAMP}(?P<utc>z)_(?P<tuning>\d+)_.*iq\.wav",
    # g001_433.92M_250k.cu8; either figure may be left out
    "rtl_433": rf"^g\d+(?:_(?P<tuning>{_FIGURE}m))?(?:_(?P<rate>{_FIGURE}k))?\.",
    # door_433.92M_250k.cu8, which rtl_433 reads likewise
    "renamed": rf"(?:^|[_-])(?P<tuning>{_FIGURE}m(?:hz)?)_(?P<rate>\d{{3,}}(?:\.\d+)?k)[_.-]",
}
_WITH_UNIT = rf"(?:^|[ _-])({_FIGURE}[kmg]?)%s(?![a-z\d])"
_PREFIXES = {"k": "e3", "m": "e6", "g": "e9"}


@dataclass(frozen=True)
class Named:
    """What a name says. If `local`, the time is a clock's in an unknown zone, read as UTC."""

    sample_rate_hz: float | None = None
    center_frequency_hz: float | None = None
    time_s: float | None = None
    local: bool = False


def from_name(name: str) -> Named:
    """What a recorder's name for a file says, if it is one."""
    for pattern in PATTERNS.values():
        if found := re.search(pattern, name.lower()):
            said = found.groupdict()
            rate, tuning = _hertz(said.get("rate")), _hertz(said["tuning"])
            time_s = _seconds(said)
            return Named(rate, tuning, time_s, time_s is not None and not said.get("utc"))
    # rtl_433 also takes figures with their units. One inside the sampled band is no tuning.
    rates, figures = (re.findall(_WITH_UNIT % unit, name.lower()) for unit in ("sps", "hz"))
    if len(rates) != 1 or not (rate := _hertz(rates[0])):
        return Named()
    tunings = [hz for hz in map(_hertz, figures) if hz and hz > rate]
    return Named(rate, tunings[0] if len(tunings) == 1 else None)


def _hertz(text: str | None) -> float | None:
    figure = (text or "0").removesuffix("hz").replace("_", ".")
    return float(figure[:-1] + _PREFIXES.get(figure[-1], figure[-1])) or None


def _seconds(said: dict[str, str]) -> float | None:
    with suppress(KeyError, TypeError, ValueError):  # no time, or none that exists
        keys = ("year", "month", "day", "hour", "minute", "second")
        year, month, day, hour, minute, second = (int(said[key]) for key in keys)
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    return None
