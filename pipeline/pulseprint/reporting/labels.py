"""Colours and wording that every figure and page shares."""

import math

# Okabe and Ito's colour-blind-safe palette, less its yellow, then three of Paul Tol's.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#999933", "#882255"),
)
INK = "#222222"
GREY = "#8A8A8A"
LONGEST_LABEL = 40

_UNITS = {"db": "dB", "s": "s", "m": "m", "km": "km", "hz": "Hz", "deg": "°", "mps": "m/s"}
_UNITS |= {"dbc": "dBc", "dbm": "dBm", "mhz": "MHz"}
_WORDS = {"snr": "SNR", "gospa": "GOSPA", "roc": "ROC"}
_IMPLIED_UNITS = {"log_loss": "nats"}
_FRACTIONS: tuple[str, ...] = (
    "accuracy",
    "probability",
    "share",
    "confidence",
    "error",
    "conflict",
)
_FRACTIONS += ("refused", "rejection", "declared", "named", "collapsed", "identity", "own_track")
_FRACTIONS += ("wrong_",)


def axis_label(column: str) -> str:
    """A column's name in words, with its unit: `snr_db` gives "SNR (dB)"."""
    if column.endswith(")") or "." in column:  # already a label, or a key of params.yaml
        return column
    words = column.split("_")
    unit = _IMPLIED_UNITS.get(column, "fraction" if any(x in column for x in _FRACTIONS) else "")
    if len(words) > 1 and words[-1] in _UNITS:
        unit = _UNITS[words.pop()]
    text = " ".join(_WORDS.get(word, word) for word in words)
    return text[:1].upper() + text[1:] + (f" ({unit})" if unit else "")


def short(label: object) -> str:
    """A user's label on one line, cut to fit a figure."""
    text = "".join(each if each.isprintable() else " " for each in str(label)[: LONGEST_LABEL + 1])
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def percent(share: float) -> str:
    """A fraction as a percentage, or a dash where there is none."""
    return "–" if math.isnan(share) else f"{share:.1%}"


def number(value: float) -> str:
    """Three significant digits, or a dash where there is no value."""
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    """A count with its noun, in the singular or the plural."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
