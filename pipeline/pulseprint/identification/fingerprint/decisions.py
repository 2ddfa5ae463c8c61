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
OTHER_DESIGN = 0.2  # the share of strangers that are of no enrolled family
RULED_OUT = -50.0  # the least log ratio of an emitter to a stranger
LEAST_LIKELIHOOD = 1e-12  # no one recording rules an emitter out for good


class Rules(FingerprintSettings):
    """The settings of one call. `rate_given` says that its caller chose `false_rejection`."""

    rate_given: bool = False

    @classmethod
    def of(
        cls, settings: FingerprintSettings, rate: float | None, name_at: float | None
    ) -> "Rules":
        given = {"false_rejection": rate, "name_at": name_at}
        given = {name: value for name, value in given.items() if value is not None}
        if rate and rate < RATES[0]:
            raise ValueError(f"false_rejection must be 0, or from {RATES[0]} to {RATES[-1]}")
        return cls(**settings.model_dump() | given, rate_given=rate is not None)


@dataclass(frozen=True)
class Evidence(Table):
    """A row a decision. From `pairs` on, arrays have a column an emitter.

    `any_design` is the log likelihood of any transmitter at all, and is minus infinity where no
    family could take the profile. `settings` are log ratios to a stranger.
    """

    pulses: IntArray
    profile: Array
    any_design: FloatArray
    poor: BoolArray
    information: FloatArray
    pairs: Array
    settings: FloatArray
    present: BoolArray

    @property
    def ranking(self) -> FloatArray:
        """Log likelihoods less the best, and level where nothing could be compared."""
        own = np.maximum(self.pairs["rank"], -1e30)
        return np.maximum(own - own.max(axis=1, keepdims=True, initial=-1e30), 10 * RULED_OUT)

    def against(self, sisters: FloatArray) -> FloatArray:
        """The hardware's log ratios to a stranger, who is of another design or one of `sisters`."""
        other = np.maximum(self.any_design[:, None], -1e30) + np.log(OTHER_DESIGN)
        stranger = np.logaddexp(sisters + np.log1p(-OTHER_DESIGN), other)
        return np.maximum(self.pairs["own"] - stranger, RULED_OUT)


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
        return np.argmax(np.pad(self.probabilities, ((0, 0), (0, 1))), axis=1)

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
    rate, prior = rules.false_rejection, rules.stranger_prior
    pairs, present = evidence.pairs, evidence.present
    count, measured = present.sum(axis=1), evidence.profile["pulses"] > 0
    described = np.isfinite(evidence.any_design) & ~evidence.poor & (count > 0)
    sisters = np.logaddexp.reduce(pairs["sister"], axis=1) - np.log(np.maximum(count, 1))
    hardware = evidence.against(sisters[:, None])
    disagrees = pairs["chance"] < max(rate, DISAGREES)
    settings = np.where(disagrees, np.minimum(evidence.settings, 0), evidence.settings)
    ratios = np.where(described[:, None], hardware + settings, np.log(RATES[0]) * measured[:, None])
    ratios[~present] = -np.inf

    def enrolled(ratios: FloatArray) -> FloatArray:
        """The emitters' mean likelihood over a stranger's."""
        return np.exp(np.minimum(ratios, 500)).sum(axis=1, where=present) / np.maximum(count, 1)

    def of(columns: Array, rank: int = 0) -> Array:
        return np.pad(columns, ((0, 0), (0, 2)))[np.arange(len(order)), order[:, rank]]

    ranking = np.where(present, evidence.ranking + settings, -1e30)
    probabilities = softmax(np.pad(ranking, ((0, 0), (0, 2)), constant_values=-2e30), axis=1)
    order = np.argsort(-probabilities, axis=1, kind="stable")
    stranger = prior / (prior + (1 - prior) * enrolled(ratios)) * ((rate > 0) | (count == 0))
    first, second = (of(probabilities, rank) * (1 - stranger) for rank in (0, 1))
    # Markov's inequality bounds how often a stranger seems that much likelier than the truth.
    fails = (of(pairs["chance"]) < rate) | (enrolled(hardware) < rate) | ~described
    fails = fails & (rate > 0) | (count == 0)
    named = ~fails & ((first >= rules.name_at) | (rate == 0))
    # Unless a rate was asked for, what fails the test but is probably no stranger is left open.
    refused = fails & (rules.rate_given | (stranger > 0.5) | ~described)

    clipped, vague = evidence.profile["clipped"] > 0.5, evidence.information < TELLING
    short = evidence.profile["width_s"] * evidence.profile["rate_hz"] < FEW_SAMPLES
    alone = np.exp(np.minimum(of(hardware), 500)) * (1 - prior) / np.maximum(count, 1)
    by_settings = named & (rate > 0) & (2 * alone < prior + (1 - prior) * enrolled(hardware))
    new_mode = ~np.any(pairs["mode_heard"] > 0, axis=1)
    reasons = {
        "nothing is enrolled": count == 0,
        "too short or too weak to measure": ~measured,
        "not a pulse that the model fits": evidence.poor,
        "clipped, so named by its settings": by_settings & clipped,
        "named by its settings": by_settings,
        "clipped": clipped,
        "": named,
        "too short": ~fails & short,
        "too weak": ~fails & vague,
        "two fit alike": ~fails & (second > stranger),
        "no enrolled mode like it": new_mode,
        "its hardware fits no enrolled emitter": fails,
    }
    # The emitters share their likelihood as they share the probability.
    total = np.logaddexp.reduce(ratios, axis=1, keepdims=True)
    shared = np.maximum(total + np.log(probabilities[:, :-2] + 1e-300), RULED_OUT)
    labels = np.append(names, ["", ""])[order[:, :2]]
    runner_up = np.where(named, of(present, 1), of(present) & described)
    return Decisions(
        names=names,
        emitter=np.where(refused, UNKNOWN, np.where(named, labels[:, 0], UNDECIDED)),
        probability=np.where(refused, stranger, first),
        reason=np.select(list(reasons.values()), list(reasons), "a stranger fits too"),
        runner_up=np.where(runner_up, np.where(named, labels[:, 1], labels[:, 0]), ""),
        probabilities=probabilities[:, :-2],
        log_likelihood=np.where(described[:, None] & present, shared, ratios),
        pulses=evidence.pulses,
        misfit=of(pairs["misfit"]),
        stranger_probability=stranger,
    )
