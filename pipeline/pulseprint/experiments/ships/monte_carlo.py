"""Table IV and Figures 4 to 9 of the fusion paper, through the whole chain from radar plots."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pulseprint.evidence.bayes import normalised
from pulseprint.experiments.metrics import calibration_error, log_loss
from pulseprint.experiments.ships.settings import TABLE_III, ShipClass, ShipSettings
from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.fusion.features import Features
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.library import ClassLibrary
from pulseprint.fusion.reports.batch import READING
from pulseprint.fusion.scenario import Sensor
from pulseprint.fusion.track_evidence import Key, TrackEvidence
from pulseprint.simulation.randomness import generator
from pulseprint.tracking.conversion import bearing_of, unbiased_conversion
from pulseprint.tracking.imm import ImmBank, ModeTable
from pulseprint.tracking.settings import Mode, Motion
from pulseprint.tracking.speed import speed_estimate, speed_sums

TABLE_IV = {"v": 0.82, "alpha": 0.87, "L": 0.90, "v+alpha": 0.98, "v+L": 0.92, "v+L+alpha": 0.99}
CLASSIFIERS = ("recursive", "exact")
DIFFUSE_SPEED = 1000.0  # m/s: the filter starts from the plots alone

Evidence = dict[str, dict[str, FloatArray]]  # classifier -> feature -> (ships, classes), in logs


@dataclass(frozen=True)
class Ships:
    """The truth: a class, a cruise speed and a length for each ship, and a course in radians."""

    kind: IntArray
    speed: FloatArray
    length: FloatArray
    course: FloatArray


def paper_library(settings: ShipSettings) -> ClassLibrary:
    """Table III. It gives no dynamics, so all classes hold their course with rare changes."""
    motion = Motion(
        models=(Mode(model="cv", noise=0.01), Mode(model="ca", noise=0.02)),
        transitions=((0.999, 0.001), (0.05, 0.95)),
    )
    classes = {
        name: {
            "speed": {"normal": each.speed_m_s},
            "amplitude": {"rayleigh": each.amplitude},
            "length": {"normal": each.length_m},
            "motion": motion,
        }
        for name, each in settings.classes.items()
    }
    return ClassLibrary.model_validate({"classes": classes})


def run(settings: ShipSettings) -> dict[str, pd.DataFrame]:
    """The tables "accuracy" and "curves", for the paper's ship and for a population.

    A curve is a class's mean probability at each step: over all runs of the paper's ship, and
    over the population's ships of that class.
    """
    names, published = list(settings.classes), settings.classes == TABLE_III
    scores, curves = [], []
    for scenario in ("paper", "population"):
        rng = generator(settings.seed, "ships", scenario)
        ships = _paper_ship(settings) if scenario == "paper" else _population(settings, rng)
        counted = (ships.kind[:, None] == np.arange(len(names))) | (scenario == "paper")
        right = dict.fromkeys(((c, f) for c in CLASSIFIERS for f in TABLE_IV), 0.0)
        for step, evidence in enumerate(observe(ships, settings, rng), start=1):
            for classifier, features in right:
                key = {"scenario": scenario, "classifier": classifier, "features": features}
                total = np.sum([evidence[classifier][f] for f in features.split("+")], axis=0)
                probabilities = normalised(total)
                correct = probabilities.argmax(axis=1) == ships.kind
                right[classifier, features] += correct.mean()
                means = (probabilities * counted).sum(axis=0) / np.maximum(counted.sum(axis=0), 1)
                curves += [
                    {**key, "step": step, "class": name, "probability": mean}
                    for name, mean in zip(names, means, strict=True)
                ]
                if step == settings.steps:
                    key_scores = {
                        "accuracy": right[classifier, features] / step,
                        "accuracy_final": correct.mean(),
                        "log_loss": log_loss(probabilities, ships.kind),
                        "calibration_error": calibration_error(probabilities.max(axis=1), correct)
                        if scenario == "population"
                        else np.nan,
                        "paper": TABLE_IV[features]
                        if published and scenario == "paper"
                        else np.nan,
                    }
                    scores.append(key | key_scores)
    by_curve = ["scenario", "classifier", "features", "step"]
    return {
        "accuracy": pd.DataFrame(scores),
        "curves": pd.DataFrame(curves).sort_values(by_curve, ignore_index=True),
    }


def observe(ships: Ships, settings: ShipSettings, rng: np.random.Generator) -> Iterator[Evidence]:
    """Both classifiers' evidence after each step.

    `recursive` multiplies a class likelihood a step, as the paper does. `exact` is the fusion
    centre's own evidence on a track, which pools the steps into one likelihood of each attribute.
    """
    library = paper_library(settings)
    speed_law, scale, length_law = (_column(settings, name) for name in ShipClass.model_fields)
    count, classes = len(ships.kind), len(scale)
    recursive = {feature: np.zeros((count, classes)) for feature in ("v", "alpha", "L")}
    evidence, rows = TrackEvidence(Hypotheses(library, 0.01), [Sensor()]), np.arange(count)
    evidence.realign(rows[:0], count, 0.0)
    for motion, speed, variance in _track(library, ships, settings, rng):
        amplitude = rng.rayleigh(scale[ships.kind])
        length = rng.normal(ships.length, settings.length_noise_m)

        recursive["v"] += _log_normal(speed, speed_law, variance[:, None])
        recursive["alpha"] -= 2 * np.log(scale) + (amplitude[:, None] / scale) ** 2 / 2
        recursive["L"] += _log_normal(length, length_law, settings.length_noise_m**2)

        evidence.speeds += speed_sums(speed, variance)
        readings = {"amplitude": (amplitude, 0), "length": (length, settings.length_noise_m)}
        said = {(n, READING): np.column_stack(np.broadcast_arrays(*r)) for n, r in readings.items()}
        Features(evidence, 0, said, count).give(rows, rows, np.ones(count))
        exact = {
            feature: evidence.likelihood(partial(_is_of, name), name == "speed").scores[:, :classes]
            for feature, name in {"v": "speed", "alpha": "amplitude", "L": "length"}.items()
        }
        yield {
            "recursive": recursive | {"v": recursive["v"] + motion},
            "exact": exact | {"v": exact["v"] + motion},
        }


def _is_of(name: str, key: Key) -> bool:
    return key[1] == name


def _track(
    library: ClassLibrary, ships: Ships, settings: ShipSettings, rng: np.random.Generator
) -> Iterator[tuple[FloatArray, FloatArray, FloatArray]]:
    """After each plot: the classes' log-likelihood of the motion, the speed and its variance."""
    table = ModeTable([each.motion for each in library.classes.values() if each.motion])
    count = len(ships.kind)
    side = rng.uniform(0, 2 * np.pi, count)
    start = settings.range_m * np.column_stack([np.sin(side), np.cos(side)])
    velocity = ships.speed[:, None] * np.column_stack([np.sin(ships.course), np.cos(ships.course)])
    noise = settings.range_noise_m, np.radians(settings.bearing_noise_deg)
    motion = np.zeros((count, len(library.classes)))
    for step in range(settings.steps):
        position = start + velocity * step * settings.step_s
        measured = rng.normal([np.hypot(*position.T), bearing_of(position)], np.c_[list(noise)])
        plots, covariances = unbiased_conversion(measured[0], measured[1], *noise)
        if step == 0:
            bank = ImmBank.start(table, plots, covariances, DIFFUSE_SPEED)
        else:
            motion += bank.update(np.full(count, settings.step_s), plots, covariances)
        speed, variance = speed_estimate(*bank.estimate(normalised(motion)))
        yield motion, speed, variance


def _paper_ship(settings: ShipSettings) -> Ships:
    kind = list(settings.classes).index(settings.true_class)
    truth = kind, settings.speed_m_s, settings.length_m, np.radians(settings.course_deg)
    return Ships(*(np.full(settings.runs, value) for value in truth))


def _population(settings: ShipSettings, rng: np.random.Generator) -> Ships:
    kind = rng.integers(len(settings.classes), size=settings.population)
    speed, length = (
        rng.normal(*_column(settings, name)[kind].T) for name in ("speed_m_s", "length_m")
    )
    return Ships(kind, np.abs(speed), np.asarray(length), rng.uniform(0, 2 * np.pi, len(kind)))


def _column(settings: ShipSettings, name: str) -> FloatArray:
    """A column of Table III, with a row for each class."""
    return np.array([getattr(each, name) for each in settings.classes.values()])


def _log_normal(values: FloatArray, law: FloatArray, noise: FloatArray | float) -> FloatArray:
    """Each class's log-likelihood of values with that variance of `noise`, up to a constant."""
    means, variance = law[:, 0], law[:, 1] ** 2 + noise
    return -((values[:, None] - means) ** 2 / variance + np.log(variance)) / 2
