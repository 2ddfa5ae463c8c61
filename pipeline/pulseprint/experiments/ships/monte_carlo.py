"""Table IV and Figures 4 to 9 of the fusion paper, through the whole chain from radar plots."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.evidence.bayes import normalised
from pulseprint.experiments.metrics import calibration_error, log_loss
from pulseprint.experiments.ships.settings import ShipSettings
from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.fusion.attributes import Fluctuating, Measured
from pulseprint.fusion.library import ClassLibrary
from pulseprint.simulation.randomness import generator
from pulseprint.tracking.conversion import bearing_of, unbiased_conversion
from pulseprint.tracking.imm import ImmBank, ModeTable
from pulseprint.tracking.settings import Mode, Motion
from pulseprint.tracking.speed import cruise_speed, speed_estimate, speed_sums

# Table III, by class.
SPEED, SPEED_SPREAD = np.array([5.0, 15.0, 30.0]), 3.0
AMPLITUDE = np.array([4.0, 2.0, 0.5])
LENGTH, LENGTH_SPREAD = np.array([15.0, 10.0, 5.0]), 2.0
PAPER_CLASS = 2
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


def paper_library() -> ClassLibrary:
    """Table III. It gives no dynamics, so all classes hold their course with rare changes."""
    motion = Motion(
        models=(Mode(model="cv", noise=0.01), Mode(model="ca", noise=0.02)),
        transitions=((0.999, 0.001), (0.05, 0.95)),
    )
    classes = {
        f"class {number}": {
            "speed": {"normal": [speed, SPEED_SPREAD]},
            "amplitude": {"rayleigh": amplitude},
            "length": {"normal": [length, LENGTH_SPREAD]},
            "motion": motion,
        }
        for number, (speed, amplitude, length) in enumerate(
            zip(SPEED, AMPLITUDE, LENGTH, strict=True), start=1
        )
    }
    return ClassLibrary.model_validate({"classes": classes})


def run(settings: ShipSettings) -> dict[str, pd.DataFrame]:
    """The tables "accuracy" and "curves", for the paper's ship and for a population.

    A curve is a class's mean probability at each step: over all runs of the paper's ship, and
    over the population's ships of that class.
    """
    names = paper_library().names
    scores, curves = [], []
    for scenario in ("paper", "population"):
        rng = generator(settings.seed, "ships", scenario)
        ships = _paper_ship(settings) if scenario == "paper" else _population(settings, rng)
        counted = (ships.kind[:, None] == np.arange(3)) | (scenario == "paper")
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
                        "paper": TABLE_IV[features] if scenario == "paper" else np.nan,
                    }
                    scores.append(key | key_scores)
    by_curve = ["scenario", "classifier", "features", "step"]
    return {
        "accuracy": pd.DataFrame(scores),
        "curves": pd.DataFrame(curves).sort_values(by_curve, ignore_index=True),
    }


def observe(ships: Ships, settings: ShipSettings, rng: np.random.Generator) -> Iterator[Evidence]:
    """Both classifiers' evidence after each step.

    `recursive` multiplies a class likelihood a step, as the paper does. `exact` first pools the
    steps into one likelihood of the attribute, as the fusion centre does.
    """
    library = paper_library()
    speed_model, length_model = (Measured(library.distributions(n)) for n in ("speed", "length"))
    amplitude_model = Fluctuating(library.distributions("amplitude"))
    count = len(ships.kind)
    recursive = {feature: np.zeros((count, 3)) for feature in ("v", "alpha", "L")}
    speeds, lengths, powers = np.zeros((count, 3)), np.zeros(count), np.zeros(count)
    for step, (motion, speed, variance) in enumerate(_track(library, ships, settings, rng), 1):
        amplitude = rng.rayleigh(AMPLITUDE[ships.kind])
        length = rng.normal(ships.length, settings.length_noise_m)

        recursive["v"] += _log_normal(speed, SPEED, SPEED_SPREAD**2 + variance[:, None])
        recursive["alpha"] -= 2 * np.log(AMPLITUDE) + (amplitude[:, None] / AMPLITUDE) ** 2 / 2
        recursive["L"] += _log_normal(length, LENGTH, LENGTH_SPREAD**2 + settings.length_noise_m**2)

        speeds += speed_sums(speed, variance)
        lengths += length
        powers += amplitude**2
        cruise, cruise_variance = cruise_speed(speeds)
        pooled: dict[str, tuple[Measured | Fluctuating, Any, Any, int]] = {
            "v": (speed_model, cruise, np.sqrt(cruise_variance), 1),
            "alpha": (amplitude_model, np.sqrt(powers / step), 0.0, step),
            "L": (length_model, lengths / step, settings.length_noise_m, step),
        }
        exact = {
            feature: model.class_log_likelihood(repeats * model.log_likelihood(mean, noise))[:, :3]
            for feature, (model, mean, noise, repeats) in pooled.items()
        }
        yield {
            "recursive": recursive | {"v": recursive["v"] + motion},
            "exact": exact | {"v": exact["v"] + motion},
        }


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
        yield motion, *speed_estimate(*bank.estimate(normalised(motion)))


def _paper_ship(settings: ShipSettings) -> Ships:
    truth = PAPER_CLASS, settings.speed_m_s, settings.length_m, np.radians(settings.course_deg)
    return Ships(*(np.full(settings.runs, value) for value in truth))


def _population(settings: ShipSettings, rng: np.random.Generator) -> Ships:
    kind = rng.integers(3, size=settings.population)
    speed, length = rng.normal(SPEED[kind], SPEED_SPREAD), rng.normal(LENGTH[kind], LENGTH_SPREAD)
    return Ships(kind, np.abs(speed), length, rng.uniform(0, 2 * np.pi, len(kind)))


def _log_normal(values: FloatArray, means: FloatArray, variance: FloatArray | float) -> FloatArray:
    """Up to a constant a row, as the variance is the same for every class."""
    return -((values[:, None] - means) ** 2) / (2 * variance)
