"""A family: transmitters with like edges, and how their hardware terms vary.

    terms = design + unit + mode + drift

Each is Gaussian. This is probabilistic linear discriminant analysis (Ioffe 2006) with one more
level, in which every recording brings its own covariance. Each level's covariance is a sum over
physical causes, whose sizes are learned by MacKay's (1992) evidence updates from priors that need
no data. So one recording is enough, and more only sharpen it.
"""

from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.identification.fingerprint.beats import are_real, learn_lag
from pulseprint.identification.fingerprint.errors import Prior
from pulseprint.identification.fingerprint.fit import fit
from pulseprint.identification.fingerprint.gaussians import Message, root
from pulseprint.identification.fingerprint.measurements import evenly, members
from pulseprint.identification.fingerprint.profiles import Law, modes_of
from pulseprint.identification.fingerprint.terms import (
    ANY_DESIGN,
    LEAST_RIPPLE,
    REACH,
    Edge,
    Reference,
)

PRIOR_SHARES = (1.0, 0.02, 0.02)
"""The variances of unit, mode and drift, over that between units, until recordings say more."""
PRIOR_DEGREES = 2.0  # what the prior of each cause's size is worth
PRIOR_UNITS = 6.0  # what the causes are worth against the units' own scatter
ROUNDS = (4, 3)  # of learning, before and after that scatter joins the causes
REFERENCE_PROFILES = 8
STEPS, RIPPLE_ROUNDS = 3, 5  # towards a reference, and towards its ripples in each
FAINT = 0.003  # a tolerance's variance over the noise's, below which nothing is learned of it
LEAST_SPREAD = 0.02  # of the noise: an axis along which units differ less is dropped

RUNGS = np.array([0, 0.01, 0.03, 0.1, 0.3, 1, 3])
"""How far a recording may lie from an enrolled emitter, past its drift: shares of `between`."""
OWN_COUNTS = np.array([1.0, 0.4, 0.3, 0.2, 0.08, 0.015, 0.005])
STRANGER_COUNTS = np.array([0.02, 0.03, 0.05, 0.15, 0.35, 0.5, 0.4, 0.5])
"""Priors on the rungs, worth two recordings. A stranger's last is any unit of the family."""


@dataclass(frozen=True, eq=False)
class Family(Prior):
    """z holds all in which its units and their modes can be seen to differ. Drift is in `rest`.

    `between` and `mode` are covariances of z, whose remainder is the doubt about the design. `own`
    weighs the `RUNGS` in an unheard mode and in a heard one, and `strangers` for another unit.
    `misfit` is what an emitter's own recordings are expected to have.
    """

    between: FloatArray
    mode: FloatArray
    own: FloatArray
    strangers: FloatArray
    misfit: FloatArray

    def check(self) -> None:
        """Raise `ValueError` unless the arrays are a model's."""
        reference, unit = self.reference, np.eye(self.basis.shape[-1])
        sizes = [*self.own.flat, *self.strangers, self.misfit.item(), *reference.durations_s]
        sizes += [reference.lag_s[1], *reference.ripples]
        terms = {len(each) for each in (self.mean, self.basis, self.rest)}
        shapes = terms, self.rest.ndim, self.own.shape, len(self.strangers)
        if shapes != ({len(reference)}, 2, (2, len(RUNGS)), len(RUNGS) + 1) or min(sizes) <= 0:
            raise ValueError("its model is out of range")
        for covariance in (self.between, self.mode, unit - self.mode):
            np.linalg.cholesky(covariance + 1e-6 * unit)


def learn(
    profiles: Array, emitter: IntArray, durations_s: FloatArray, width_s: float, teach: bool
) -> Family:
    """From pooled profiles, whose edges take about `durations_s`, and the widest of them `width_s`.

    The rungs keep their priors, and without `teach` so do the covariances.
    """
    reference = _reference(profiles, durations_s, width_s)
    precisions, linear = _messages(Prior.untaught(reference), profiles)
    # Learning keeps to the directions that the profiles show, in units of the tolerances.
    unseen, seen = _split(precisions.mean(axis=0), FAINT)
    leaves = Message(seen.T @ precisions @ seen, linear @ seen)
    into = seen.T @ (reference.tolerances / np.sum(reference.tolerances**2, axis=0)).T
    modes = modes_of(profiles, emitter)
    tree = [modes, members(np.array([emitter[rows[0]] for rows in modes]))]
    tree.append([np.arange(len(tree[1]))])

    causes = into @ np.array(list(reference.causes.values())) @ into.T
    sizes = np.outer(PRIOR_SHARES, np.ones(len(causes)))
    levels = list(np.tensordot(sizes, causes, 1))
    mean, unsure, moments = _infer(leaves, tree, levels)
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
        mean, unsure, moments = _infer(leaves, tree, levels)

    # z keeps the directions in which units can be seen to differ. The others count as noise.
    between, mode, drift = levels
    whole = root(between + unsure + mode)
    shown = whole.T @ leaves.precision.mean(axis=0) @ whole
    others, basis = (whole @ axes for axes in _split(shown, LEAST_SPREAD))
    to_z = np.linalg.pinv(np.hstack([basis, others]))[: basis.shape[1]]
    rest = np.hstack([seen @ root(others @ others.T + drift), ANY_DESIGN * unseen])
    return Family(
        reference,
        mean=reference.tolerances @ seen @ mean,
        basis=reference.tolerances @ seen @ basis,
        rest=reference.tolerances @ rest,
        between=to_z @ between @ to_z.T,
        mode=to_z @ mode @ to_z.T,
        own=np.tile(OWN_COUNTS / OWN_COUNTS.sum(), (2, 1)),
        strangers=STRANGER_COUNTS / STRANGER_COUNTS.sum(),
        misfit=np.ones(1),
    )


def _split(information: FloatArray, least: float) -> list[FloatArray]:
    """The axes that have less information than `least`, and the others, at least one."""
    strengths, axes = np.linalg.eigh(information)
    return np.split(axes, [np.count_nonzero(strengths[:-1] < least)], axis=1)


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
    for turn in range(STEPS):
        prior, unit = Prior.untaught(reference), np.eye(reference.tolerances.shape[1])
        heard = _messages(prior, few).widened(unit)
        heard = Message(heard.precision.sum(axis=0), heard.linear.sum(axis=0))
        change = heard.posterior(0 * heard.linear, ANY_DESIGN**2 * unit)[0]
        ripples = _ripples(prior, few, change) if turn else reference.ripples
        reference = replace(reference.moved(prior.basis @ change), ripples=ripples)
    return reference


def _ripples(prior: Prior, profiles: Array, mean: FloatArray) -> FloatArray:
    """The power of the ripple that sweeps show at each delay, by evidence updates."""
    before, shown = prior.reference.ripples, []
    for fits in fit(prior, profiles[profiles["law"] == Law.SWEPT]):
        shared, terms = fits.information, fits.information.terms
        ripples = shared.whiten(shared.errors.ripples.T)
        apart = ripples - ripples @ terms @ np.linalg.solve(
            np.eye(len(mean)) + shared.precision, terms.T
        )
        shown += [(apart @ ripples.T, apart @ (white - terms @ mean)) for white in fits.white]
    powers = before
    for _ in range(RIPPLE_ROUNDS * bool(shown)):
        heard = Message(*map(np.array, zip(*shown, strict=True)))
        heard = heard.widened(np.diag(np.tile(powers / before - 1, 2)))
        parts = heard.linear**2, np.diagonal(heard.precision, 0, 1, 2)
        found, expected = (part.reshape(-1, len(before)).sum(axis=0) + 1e-9 for part in parts)
        powers = np.maximum(powers * found / expected, LEAST_RIPPLE)
    return powers


def _messages(prior: Prior, profiles: Array) -> Message:
    size = prior.basis.shape[1]
    messages = Message(np.zeros((len(profiles), size, size)), np.zeros((len(profiles), size)))
    for fits in fit(prior, profiles):
        rows = fits.rows[~fits.poor]
        messages.precision[rows] = fits.information.precision
        messages.linear[rows] = fits.linear[~fits.poor]
    return messages


def _infer(
    leaves: Message, tree: list[list[IntArray]], levels: list[FloatArray]
) -> tuple[FloatArray, FloatArray, list[tuple[FloatArray, FloatArray]]]:
    """Belief propagation up the tree and down again.

    Returns the design's mean and covariance, and for each level two sums over its nodes: of the
    outer product of the likelihood's gradient, and of what that product is expected to be.
    """
    messages, below = [], leaves
    for groups, covariance in zip(tree, levels[::-1], strict=True):
        messages.append(below.widened(covariance))
        below = messages[-1].summed(groups)
    design = ANY_DESIGN**2 * np.eye(len(levels[0]))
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
