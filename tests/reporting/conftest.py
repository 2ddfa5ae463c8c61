"""Small made-up tables in the layout of `results/`, with a hostile name among the labels."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

from pulseprint.files.tables import write_table

HOSTILE = '=<script>alert("$x^$")</script>../'


def frame(columns, rows):
    return pd.DataFrame(list(rows), columns=columns.split())


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def scene():
    """Tracks and declarations of two targets, as `fuse` returns them."""
    sure = np.linspace(0.5, 0.99, 20)
    tracks = frame(
        "time track x y class p_ferry",
        [(t, 1, 100.0 * t, 3000 + t**2, "ferry", sure[t]) for t in range(20)]
        + [(t, 2, 2500.0, 90.0 * t, HOSTILE, 1 - sure[t]) for t in range(5, 20)],
    )
    tracks[f"p_{HOSTILE}"] = 1 - tracks["p_ferry"]
    declarations = frame(
        "track class probability belief plausibility conflict category share_radar",
        [(1, "ferry", 0.99, 0.9, 1, 0.1, None, 1), (2, HOSTILE, 0.99, 0.8, 1, 0.7, None, 1)],
    )
    return tracks, declarations


@pytest.fixture(scope="session")
def tables(tmp_path_factory, scene):
    methods = {"cnn": 0.6, "fingerprint": 0.95, HOSTILE: 0.4, "ceiling": 0.97}
    cells = list(product(methods, ["constant", "f+tau"], [10, 20]))
    accuracy = frame("method case snr_db", cells)
    share = accuracy["method"].map(methods) + (accuracy["snr_db"] - 10) / 500
    accuracy = accuracy.assign(
        accuracy=share,
        ci_low=share - 0.01,
        ci_high=share + 0.01,
        accuracy_inside=np.where(accuracy["method"] == "cnn", 0.9, share),
        accuracy_outside=np.where(accuracy["method"] == "cnn", 0.3, share),
        paper=np.where(accuracy["method"] == "cnn", 0.85, np.nan),
        status=np.where(accuracy["method"] == HOSTILE, "collapsed", "ok"),
    )
    emitters = ["007", HOSTILE]
    study = "study setting method metric value ci_low ci_high"
    contents = {
        "sei/accuracy.csv": accuracy,
        "sei/confusion.csv": frame(
            "method case snr_db emitter predicted share",
            [
                ("cnn", "f", 10, a, b, 0.8 if a == b else 0.2)
                for a, b in product(emitters, emitters)
            ],
        ),
        "sei/learning_curves.csv": frame(
            "method case snr_db step loss validation_accuracy",
            [("cnn", "f", 10, step, 1 / step, 1 - 1 / step) for step in range(1, 30)],
        ),
        "sei/fingerprints.csv": frame(
            "emitter feature mean spread",
            [(name, f"h{k}", k * len(name), k) for name, k in product(emitters, range(3))],
        ),
        "sei/studies.csv": frame(
            study,
            [("../few", f"{n} pulses", "cnn", "accuracy", n / 9, 0, 1) for n in (1, 2, 4, 8)]
            + [("field_30", "30 emitters", "cnn", "accuracy", 0.7, 0.6, 0.8)]
            + [("open_set", name, "cnn", "auc", 0.9, None, None) for name in emitters],
        ),
        "sei/studies/open_set_calibration.csv": frame(
            "method confidence accuracy count", [("cnn", p, p**2, 9) for p in (0.3, 0.6, 0.9)]
        ),
        "fusion/accuracy.csv": frame(
            "scenario classifier features accuracy accuracy_final log_loss calibration_error paper",
            [
                ("population", "recursive", "v", 0.8, 0.9, 2.5, 0.14, 0.82),
                ("population", "exact", "v", 0.8, 0.9, 0.3, 0.004, None),
                ("population", "exact", "v+L", 0.9, 0.99, 0.1, 0.002, None),
            ],
        ),
        "fusion/curves.csv": frame(
            "scenario classifier features step class probability",
            [("paper", "exact", "v", step, "3", 1 - 0.5 / step) for step in range(1, 30)],
        ),
        "fusion/tracks.csv": scene[0],
        "fusion/declarations.csv": scene[1],
    }
    folder = tmp_path_factory.mktemp("tables")
    for name, table in contents.items():
        write_table(table, folder / name)
    settings = {"dataset": {"name": HOSTILE}, "emitter_studies": {"pulses": 16}}
    provenance = {"settings": settings, "versions": {"numpy": "2.0"}}
    (folder / "provenance.json").write_text(json.dumps(provenance))
    return folder
