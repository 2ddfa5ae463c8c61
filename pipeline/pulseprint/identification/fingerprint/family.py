"""A family: transmitters with like edges, and how their hardware terms vary.

    terms = design + unit + mode + drift

Each is Gaussian. This is probabilistic linear discriminant analysis (Ioffe 2006) with one more
level, in which every recording brings its own covariance. Each level's covariance is a sum over
physical causes, whose sizes are learned by MacKay's (1992) evidence updates from priors that need
no data. So one recording is enough, and more only sharpen it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.identification.fingerprint.beats import are_real, learn_lag
from pulseprint.identification.fingerprint.fit import fit
from pulseprint.identification.fingerprint.gaussians import Message, root
from pulseprint.identification.fingerprint.measurements import evenly, members
from pulseprint.identification.fingerprint.profiles import Law, same_mode
from pulseprint.identification.fingerprint.terms import LEAST_RIPPLE, REACH, Edge, Reference

PRIOR_SHARES = (1.0, 0.02, 0.02)
"""The variances of unit, mode and drift, over that between units, until recordings say more."""
PRIOR_DEGREES = 2.0  # what the prior of each cause's size is worth
PRIOR_UNITS = 6.0  # what the causes are worth against the units' own scatter
ROUNDS = (4, 3)  # of learning, before and after that scatter joins the causes
REFERENCE_PROFILES = 8
MOST_STEPS = 8  # towards a reference

RUNGS = np.array([0, 0.01, 0.03, 0.1, 0.3, 1, 3])
"""How far a recording may lie from an enrolled emitter, past its drift: shares of `between`."""
OWN_COUNTS = np.array([1.0, 0.4, 0.3, 0.2, 0.08, 0.015, 0.005])
STRANGER_COUNTS = np.array([0.02, 0.03, 0.05, 0.15, 0.35, 0.5, 0.4, 0.5])
"""Priors on the rungs, worth two recordings. A stranger's last is any unit of the family."""


@dataclass(frozen=True, eq=False)
class Family:
    """`unsure` is the covariance of `mean` itself. `own` and `strangers` weigh the `RUNGS`.

    `misfit` is what an emitter's own recordings are expected to have.
    """

    reference: Reference
    mean: FloatArray
    unsure: FloatArray
    between: FloatArray
    mode: FloatArray
    drift: FloatArray
    own: FloatArray
    strangers: FloatArray
    misfit: FloatArray

    @cached_property
    def root(self) -> FloatArray:
        """A factor of the covariance of the terms of a unit that has not been heard."""
        return root(self.between + self.unsure)

    def check(self) -> None:
        """Raise `ValueError` unless the arrays are a model's."""
        reference = self.reference
        sizes = [*self.own, *self.strangers, self.misfit.item(), *reference.durations_s]
        sizes += [reference.lag_s[1], *reference.ripples]
        shapes = len(self.mean), len(self.own), len(self.strangers)
        if shapes != (len(reference), len(RUNGS), len(RUNGS) + 1) or min(sizes) <= 0:
            raise ValueError("its model is out of range")
        for covariance in (self.unsure, self.between, self.mode, self.drift):
            np.linalg.cholesky(covariance + 1e-9 * np.eye(len(reference)))


def modes_of(profiles: Array, emitter: IntArray) -> list[IntArray]:
    """The rows of each emitter in each of its modes, by emitter."""
    modes = []
    for left in members(emitter):
        while len(left):
            same = same_mode(profiles[left[0]], profiles[left])
            modes.append(left[same])
            left = left[~same]
    return modes


def learn(
    profiles: Array, emitter: IntArray, durations_s: FloatArray, width_s: float, teach: bool
) -> Family:
    """From pooled profiles, whose edges take about `durations_s`, and the widest of them `width_s`.

    The rungs keep their priors, and without `teach` so do the covariances.
    """
    reference = _reference(profiles, durations_s, width_s)
    leaves = _messages(reference, profiles)
    modes = modes_of(profiles, emitter)
    tree = [modes, members(np.array([emitter[rows[0]] for rows in modes]))]
    tree.append([np.arange(len(tree[1]))])

    causes = np.array(list(reference.causes.values()))
    sizes = np.outer(PRIOR_SHARES, np.ones(len(causes)))
    levels = list(np.tensordot(sizes, causes, 1))
    mean, unsure, moments = _infer(leaves, tree, levels, reference.any_design)
    units, physical = len(tree[1]), len(causes)
    for turn in range(sum(ROUNDS) * (teach and len(profiles) > 1)):
        if turn < ROUNDS[0]:
            sizes[0] = _resized(sizes[0], PRIOR_SHARES[0], causes, moments[0])
            levels[0] = caused = np.tensordot(sizes[0], causes, 1)
        elif units > 1:
            # Units differ in fewer ways than the causes allow. Their scatter joins the causes of
            # modes and drift, which lie mostly the same ways, and takes half of each.
            scatter = units * levels[0] + levels[0] @ np.subtract(*moments[0]) @ levels[0]
            levels[0] = (PRIOR_UNITS * caused + (scatter + scatter.T) / 2) / (PRIOR_UNITS + units)
            causes = np.concatenate([causes[:physical], levels[0][None]])
            if turn == ROUNDS[0]:
                sizes = np.column_stack([sizes, np.median(sizes / sizes[0], axis=1)]) / 2
        # What a change of mode does is no smaller for units being alike.
        for level, scale in ((1, np.maximum(sizes[0], 0.5)), (2, sizes[0])):
            sizes[level] = _resized(
                sizes[level], PRIOR_SHARES[level] * scale, causes, moments[level]
            )
            levels[level] = np.tensordot(sizes[level], causes, 1)
        mean, unsure, moments = _infer(leaves, tree, levels, reference.any_design)
    own, strangers = (counts / counts.sum() for counts in (OWN_COUNTS, STRANGER_COUNTS))
    return Family(
        reference, mean, unsure, levels[0], levels[1], levels[2], own, strangers, np.ones(1)
    )


def _reference(profiles: Array, durations_s: FloatArray, width_s: float) -> Reference:
    """The family's mean pulse and ripples, by Gauss and Newton's method from two plain steps."""
    frequencies_hz = profiles["intermediate_hz"][profiles["intermediate_hz"] != 0]
    reference = Reference(
        Edge.step(float(durations_s[0]), REACH * width_s),
        Edge.step(float(durations_s[1])),
        width_s,
        lag_s := learn_lag(profiles),
        float(np.quantile(frequencies_hz, 0.5, method="lower")) if len(frequencies_hz) else 0.0,
        are_real(profiles, lag_s),
    )
    clearest = np.argsort(profiles["scatter"] / profiles["pulses"] + profiles["clipped"])
    clearest = clearest[: max(REFERENCE_PROFILES, len(profiles) // 2)]
    widest = clearest[np.argsort(-profiles["width_s"][clearest], kind="stable")]
    few = profiles[widest[evenly(len(widest), REFERENCE_PROFILES)]]
    for turn in range(MOST_STEPS):
        heard = _messages(reference, few).widened(reference.any_design / 25)
        heard = Message(heard.precision.sum(axis=0), heard.linear.sum(axis=0))
        change = heard.posterior(np.zeros(len(reference)), reference.any_design)[0]
        growth = _ripple_growth(reference, few, change) if turn else np.ones(1)
        ripples = np.maximum(reference.ripples * growth, LEAST_RIPPLE)
        reference = replace(reference.moved(change), ripples=ripples)
        if turn and growth.max() < 2:
            break
    return reference


def _ripple_growth(reference: Reference, profiles: Array, mean: FloatArray) -> FloatArray:
    """The power that sweeps show at each ripple's delay, over what the reference expects there."""
    found, expected = np.full((2, 2 * len(reference.ripples)), 1e-9)
    for fits in fit(reference, profiles[profiles["law"] == Law.SWEPT]):
        shared, tolerances = fits.information, reference.any_design / 25
        unsure = Message(shared.precision, 0 * mean).posterior(mean, tolerances)[1]
        left = fits.observed @ shared.whiten.T - shared.terms @ mean
        left -= left @ shared.terms @ unsure @ shared.terms.T
        overlap = shared.ripples.T @ shared.terms
        found += np.sum((left @ shared.ripples) ** 2, axis=0)
        expected += len(left) * (
            np.sum(shared.ripples**2, 0) - np.vecdot(overlap @ unsure, overlap)
        )
    return np.add(*np.split(found, 2)) / np.add(*np.split(expected, 2))


def _messages(reference: Reference, profiles: Array) -> Message:
    size = len(reference)
    messages = Message(np.zeros((len(profiles), size, size)), np.zeros((len(profiles), size)))
    for fits in fit(reference, profiles):
        rows = fits.rows[~fits.poor]
        messages.precision[rows] = fits.information.precision
        messages.linear[rows] = fits.linear[~fits.poor]
    return messages


def _infer(
    leaves: Message, tree: list[list[IntArray]], levels: list[FloatArray], design: FloatArray
) -> tuple[FloatArray, FloatArray, list[tuple[FloatArray, FloatArray]]]:
    """Belief propagation up the tree and down again.

    Returns the design's mean and covariance, and for each level two sums over its nodes: of the
    outer product of the likelihood's gradient, and of what that product is expected to be.
    """
    messages, below = [], leaves
    for groups, covariance in zip(tree, levels[::-1], strict=True):
        messages.append(below.widened(covariance))
        below = messages[-1].summed(groups)
    top = Message(below.precision[0], below.linear[0]).posterior(np.zeros(len(design)), design)

    means, covariances = top[0][None], top[1][None]
    moments: list[tuple[FloatArray, FloatArray]] = []
    for groups, (precision, linear), step in zip(tree[::-1], messages[::-1], levels, strict=True):
        parent = np.empty(len(linear), int)
        parent[np.concatenate(groups)] = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        means, covariances = means[parent], covariances[parent]
        gradient = linear - (precision @ means[..., None])[..., 0]
        pulled = precision @ covariances
        expected = precision - pulled @ precision
        moments.append((gradient.T @ gradient, expected.sum(axis=0)))
        if groups is not tree[0]:
            means, pulled = means + gradient @ step, step @ pulled
            covariances = covariances + step - pulled - pulled.mT - step @ expected @ step
    return top[0], top[1], moments


def _resized(
    sizes: FloatArray,
    prior: FloatArray | float,
    causes: FloatArray,
    moments: tuple[FloatArray, FloatArray],
) -> FloatArray:
    """Each cause's squared effects over their effective number, with an inverse-gamma prior."""
    found, expected = (np.tensordot(causes, moment, 2) for moment in moments)
    return (sizes**2 * found + PRIOR_DEGREES * prior) / (sizes * expected + PRIOR_DEGREES)
