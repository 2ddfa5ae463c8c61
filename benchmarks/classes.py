"""Learning classes from a table of tracks and classifying another, against a random forest."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.harness import Case
from pulseprint.experiments.metrics import log_loss
from pulseprint.fusion.learned.classifying import classify
from pulseprint.fusion.learned.learning import learn_classes

FEATURES = ["sog_knots", "length"]
ACCURACY_MARGIN = 0.01
LOG_LOSS_MARGIN = 1.02


def cases() -> Iterator[Case]:
    for vessels in (5_000, 40_000):
        with TemporaryDirectory() as folder:
            yield split_case(harbour(vessels), Path(folder))


def harbour(vessels: int) -> pd.DataFrame:
    """Ten reports of each vessel, of five overlapping types that are often moored."""
    rng = np.random.default_rng(vessels)
    kind = rng.integers(5, size=vessels)
    length = np.round(rng.lognormal(2.5 + 0.45 * kind, 0.35))
    cruise = rng.gamma(6, np.array([2.5, 1.2, 1, 3, 2])[kind]) * (rng.random(vessels) < 0.5)
    vessel = rng.permutation(np.arange(10 * vessels) % vessels)
    speed = np.abs(cruise[vessel] + rng.normal(0, 0.3, len(vessel))).round(1)
    columns = {"type": np.char.add("type ", kind.astype(str))[vessel], "length": length[vessel]}
    return pd.DataFrame({"vessel": vessel, "sog_knots": speed, **columns})


def split_case(reports: pd.DataFrame, folder: Path, seed: int = 0) -> Case:
    """From two CSV files, with 30% of the vessels in the second, to class probabilities."""
    types = reports.groupby("vessel")["type"].first()
    tested = types.sample(frac=0.3, random_state=seed).sort_index()
    train, test, library = (folder / name for name in ("train.csv", "test.csv", "classes.yaml"))
    reports[~reports["vessel"].isin(tested.index)].to_csv(train, index=False)
    reports[reports["vessel"].isin(tested.index)].sort_values("vessel").to_csv(test, index=False)
    truth = np.searchsorted(np.unique(types), tested)

    def ours() -> np.ndarray:
        learn_classes(train, "vessel", "type", FEATURES).write(library)
        return classify(library, test, "vessel").table.filter(regex="^p_").to_numpy()

    def forest() -> np.ndarray:
        model = RandomForestClassifier(min_samples_leaf=10, random_state=0)
        return model.fit(*_summarised(train)).predict_proba(_summarised(test)[0])

    def check(our_shares: np.ndarray, their_shares: np.ndarray) -> None:
        right = [np.mean(each.argmax(axis=1) == truth) for each in (our_shares, their_shares)]
        assert right[0] >= right[1] - ACCURACY_MARGIN
        assert log_loss(our_shares, truth) <= LOG_LOSS_MARGIN * log_loss(their_shares, truth)

    ours()  # loads the compiled code
    return Case(
        "classes", f"{len(types)} tracks", "scikit-learn random forest", ours, forest, check
    )


def _summarised(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    reports = pd.read_csv(path)
    reports["sog_knots"] = reports["sog_knots"].where(reports["sog_knots"] < 102)
    tracks = reports.groupby("vessel")
    speeds = tracks["sog_knots"].agg(["median", "min", "max", "mean", "std"])
    return speeds.join(tracks["length"].median()), tracks["type"].first()
