"""From evidence to a verdict: a name, `unknown` or `undecided`, and why."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray, TextArray
from pulseprint.identification.fingerprint.settings import RATES, FingerprintSettings
from pulseprint.pulses.batch import Table

UNKNOWN, UNDECIDED = "unknown", "undecided"
DISAGREES = 1e-3  # hardware with a smaller chance than this is not overruled by settings
TELLING = 4.0  # nats: a profile with less information cannot tell fifty units apart
FEW_SAMPLES = 16
LEAST_LIKELIHOOD = 1e-12  # no one recording rules an emitter out for good


@dataclass(frozen=True)
class Rules:
    false_rejection: float
    name_at: float
    stranger_prior: float
    most_pulses: int
    rate_given: bool

    @classmethod
    def of(
        cls, settings: FingerprintSettings, false_rejection: float | None, name_at: float | None
    ) -> "Rules":
        """The settings, but for those that are given."""
        rate = settings.false_rejection if false_rejection is None else false_rejection
        name_at = settings.name_at if name_at is None else name_at
        if rate != 0 and not RATES[0] <= rate <= RATES[-1]:
            raise ValueError(f"false_rejection must be 0, or from {RATES[0]} to {RATES[-1]}")
        if not 0 <= name_at <= 1:
            raise ValueError("name_at must be from 0 to 1")
        most, given = settings.pulses_per_recording, false_rejection is not None
        return cls(rate, name_at, settings.stranger_prior, most, given)


@dataclass(frozen=True)
class Evidence(Table):
    """A row a decision. From `hardware` on, arrays have a column an emitter.

    `hardware` and `settings` are log ratios to a stranger. `closed` is `hardware` less the best,
    and still ranks emitters where all are ruled out. `compared` is false where no family could
    take the profile, and `foreign` true where another design is likelier than any enrolled.
    """

    pulses: IntArray
    profile: Array
    compared: BoolArray
    poor: BoolArray
    foreign: BoolArray
    information: FloatArray
    hardware: FloatArray
    closed: FloatArray
    settings: FloatArray
    misfit: FloatArray
    chance: FloatArray
    mode_heard: BoolArray
    recordings: IntArray


@dataclass(frozen=True)
class Decisions:
    """A row a decision. Two-dimensional arrays have a column for each of `names`.

    `emitter` is a name, `UNKNOWN` or `UNDECIDED`. `probability` is that of a stranger where it is
    unknown, and otherwise that of the likeliest emitter, with strangers allowed for.
    `probabilities` suppose that the emitter is an enrolled one. `log_likelihood` is the log of the
    ratio to a stranger's. `misfit` is near one where the best emitter explains the pulses.
    """

    names: TextArray
    emitter: TextArray
    probability: FloatArray
    reason: TextArray
    runner_up: TextArray
    probabilities: FloatArray
    log_likelihood: FloatArray
    pulses: IntArray
    misfit: FloatArray
    stranger_probability: FloatArray

    @property
    def best(self) -> IntArray:
        """The column of the likeliest enrolled emitter."""
        return _best(self.probabilities)

    @property
    def refused(self) -> BoolArray:
        return self.emitter == UNKNOWN

    @property
    def named(self) -> BoolArray:
        return ~self.refused & (self.emitter != UNDECIDED)

    @property
    def likelihoods(self) -> FloatArray:
        """A column for each emitter and a last one for a stranger. Each row sums to 1."""
        shares = softmax(np.pad(self.log_likelihood, ((0, 0), (0, 1))), axis=1)
        shares = np.maximum(shares, LEAST_LIKELIHOOD)
        return shares / shares.sum(axis=1, keepdims=True)


def decide(names: TextArray, evidence: Evidence, rules: Rules) -> Decisions:
    """`unknown` comes of a test at the rate of false rejection, and a name of its probability."""
    rate, present = rules.false_rejection, evidence.recordings > 0
    count = present.sum(axis=1)
    disagrees = evidence.chance < max(rate, DISAGREES)
    settings = np.where(disagrees, np.minimum(evidence.settings, 0), evidence.settings)
    measured, described = evidence.profile["pulses"] > 0, evidence.compared & ~evidence.poor
    ratios = evidence.hardware + settings
    ratios = np.where(
        described[:, None], ratios, np.minimum(ratios, np.log(RATES[0]) * measured[:, None])
    )
    ratios = np.where(present, ratios, -np.inf)

    def pad(columns: FloatArray, value: float) -> FloatArray:
        return np.pad(columns, ((0, 0), (0, 2)), constant_values=value)

    probabilities = softmax(
        pad(np.where(present, evidence.closed + settings, -1e30), -2e30), axis=1
    )
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, :2]
    first, second = np.take_along_axis(probabilities, order, axis=1).T

    def of_best(columns: Array, otherwise: float = 0) -> Array:
        return np.take_along_axis(pad(columns, otherwise), order[:, :1], axis=1)[:, 0]

    # A stranger is never less likely beforehand than any one emitter.
    prior = np.maximum(rules.stranger_prior, 1 / (count + 1))

    def odds(log_ratios: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The emitters' mean likelihood over a stranger's, and a stranger's probability."""
        mean = np.exp(np.minimum(log_ratios, 500)).sum(axis=1, where=present) / np.maximum(count, 1)
        return mean, prior / (prior + (1 - prior) * mean)

    stranger = odds(ratios)[1] * (rate > 0)
    # Markov's inequality bounds how often a stranger seems that much likelier than the truth.
    refused = (of_best(evidence.chance) < rate) | (odds(evidence.hardware)[0] < rate)
    refused = (refused | ~described) & (rate > 0) | (count == 0)
    probability = first * (1 - stranger)
    named = ~refused & ((probability >= rules.name_at) | (rate == 0))
    # Unless a rate was asked for, what fails the test but is probably no stranger is left open.
    failed, refused = refused, refused & (rules.rate_given | (stranger > 0.5) | ~described)
    alone = of_best(softmax(pad(evidence.closed, -1e30), axis=1)) * (1 - odds(evidence.hardware)[1])

    profile, vague = evidence.profile, evidence.information < TELLING
    clipped = profile["clipped"] > 0.5
    short = profile["width_s"] * profile["rate_hz"] < FEW_SAMPLES
    reasons = {
        "nothing is enrolled": count == 0,
        "too short or too weak to measure": ~measured,
        "not a pulse that the model fits": evidence.poor,
        "no enrolled mode like it": ~evidence.compared | (refused & evidence.foreign),
        "clipped, so named by its settings": named & clipped & (alone < rules.name_at) & (rate > 0),
        "named by its settings": named & (alone < 0.5) & (rate > 0),
        "clipped": clipped,
        "": named,
        "its hardware fits the likeliest emitter badly": failed & ~refused,
        "too short": ~refused & short & (vague | (profile["scatter"] < 0.01)),
        "too weak": ~refused & vague,
        "two fit alike": ~refused & (second * (1 - stranger) > stranger),
        "no enrolled mode like it ": of_best(evidence.mode_heard) == 0,
        "its hardware fits no enrolled emitter": refused,
    }
    reason = np.select(list(reasons.values()), list(map(str.strip, reasons)), "a stranger fits too")
    labels = np.append(names, ["", ""])
    next_best = np.where(named, order[:, 1], order[:, 0])
    plausible = np.take_along_axis(pad(present, 0), next_best[:, None], axis=1)[:, 0] & described
    return Decisions(
        names=names,
        emitter=np.where(refused, UNKNOWN, np.where(named, labels[order[:, 0]], UNDECIDED)),
        probability=np.where(refused, np.where(count == 0, 1, stranger), probability),
        reason=reason,
        runner_up=np.where(plausible, labels[next_best], ""),
        probabilities=probabilities[:, :-2],
        log_likelihood=ratios,
        pulses=evidence.pulses,
        misfit=np.minimum(of_best(evidence.misfit, np.inf), 1e9),
        stranger_probability=stranger,
    )


def _best(probabilities: FloatArray) -> IntArray:
    return (
        np.argmax(probabilities, axis=1)
        if probabilities.size
        else np.zeros(len(probabilities), int)
    )
