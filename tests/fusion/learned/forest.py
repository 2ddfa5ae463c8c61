"""Our classifier beside a random forest, on a table of AIS reports split by vessel."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from pulseprint.experiments.metrics import log_loss
from pulseprint.fusion.learned.classifying import classify
from pulseprint.fusion.learned.learning import learn_classes


def against_a_forest(reports, folder, seed=0):
    """Our accuracy and log loss, then the forest's, with 30% of the vessels held out."""
    types = reports.groupby("vessel")["type"].first()
    tested = types.sample(frac=0.3, random_state=seed).sort_index()
    train, test = folder / "train.csv", folder / "test.csv"
    reports[~reports["vessel"].isin(tested.index)].to_csv(train, index=False)
    reports[reports["vessel"].isin(tested.index)].sort_values("vessel").to_csv(test, index=False)
    truth = np.searchsorted(np.unique(types), tested)

    library = learn_classes(train, "vessel", "type", ["sog_knots", "length"]).library
    ours = classify(library, test, "vessel").table.filter(regex="^p_").to_numpy()
    forest = RandomForestClassifier(min_samples_leaf=10, random_state=0).fit(*summarised(train))
    theirs = forest.predict_proba(summarised(test)[0])
    return [(np.mean(p.argmax(axis=1) == truth), log_loss(p, truth)) for p in (ours, theirs)]


def summarised(path):
    reports = pd.read_csv(path)
    reports["sog_knots"] = reports["sog_knots"].where(reports["sog_knots"] < 102)
    tracks = reports.groupby("vessel")
    speeds = tracks["sog_knots"].agg(["median", "min", "max", "mean", "std"])
    return speeds.join(tracks["length"].median()), tracks["type"].first()
