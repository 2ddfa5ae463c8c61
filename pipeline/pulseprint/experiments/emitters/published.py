"""The identification paper's accuracies, from its Tables 2 to 5 and its text, in per cent."""

SNRS_DB = (10, 20, 30)

_PER_CENT: dict[str, dict[str, tuple[float, float, float]]] = {
    "envelope_front": {
        "constant": (37.2, 67.8, 92.2),
        "f": (37.8, 61.0, 88.2),
        "tau": (23.8, 32.2, 46.2),
        "tau+B": (30.0, 25.5, 22.3),
        "f+tau+B": (29.8, 25.4, 21.2),
    },
    "bispectrum": {
        "constant": (37.0, 67.4, 89.9),
        "f": (30.4, 57.8, 88.4),
        "f+tau": (31.2, 27.6, 21.2),
    },
    "ambiguity": {"constant": (56.0, 87.8, 99.8), "f": (57.6, 91.2, 100.0)},
    "pulse_parameters": {
        "constant": (35.0, 90.1, 100.0),
        "f": (36.6, 87.54, 99.8),
        "B": (24.5, 26.0, 28.1),
        "f+B": (24.6, 23.2, 20.1),
        "tau+B": (26.9, 23.2, 20.4),
    },
    "cnn": {
        "constant": (90.9, 96.1, 98.2),
        "f": (39.2, 49.6, 51.2),
        "tau": (33.5, 41.2, 43.3),
        "B": (26.8, 30.0, 40.9),
        "f+tau": (36.2, 45.1, 48.4),
        "f+B": (35.1, 45.9, 48.6),
        "tau+B": (31.3, 40.0, 43.5),
        "f+tau+B": (29.1, 28.4, 30.3),
    },
    "relation_net": {
        "f": (100.0, 100.0, 100.0),
        "tau": (77.6, 82.4, 96.2),
        "B": (78.4, 92.4, 99.2),
        "f+tau": (72.8, 78.0, 83.4),
        "f+B": (71.4, 80.5, 84.5),
        "tau+B": (92.2, 96.6, 99.8),
        "f+tau+B": (70.2, 73.6, 81.3),
    },
}


def published_accuracy(method: str, case: str, snr_db: float | None) -> float | None:
    """A fraction; None where the paper has no figure, or prints "Unrecognized"."""
    figures = _PER_CENT.get(method, {}).get(case)
    if figures is None or snr_db not in SNRS_DB:
        return None
    return figures[SNRS_DB.index(snr_db)] / 100
