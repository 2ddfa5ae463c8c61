"""How tracks begin: at a plot, at a cooperative report, or where bearings cross."""

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.tracking import extent
from pulseprint.tracking.imm import KINEMATIC, ImmBank, ModeTable
from pulseprint.tracking.measurements import Scan, motion_scalars
from pulseprint.tracking.tracks import GRACE_S, Tracks
from pulseprint.tracking.triangulation import Verdict

LEAST_HITS = 3
PRUNING = 0.04  # a tentative track ends below this share of a new one's existence
# A new target is probably as fast as the classes are, but may be much faster than any.
BIRTH_SPEEDS = np.array([0.5, 3.0])  # the spread of its velocity, over the top speed
BIRTH_SHARES = np.array([0.9, 0.1])
SECOND_SENDER = 0.3  # the existence of a new track whose id another has; it may be a bad fix
TRIANGULATED = 0.99
LIKELY = 0.05  # the existence above which a tentative track is reckoned with


def at_plots(
    others: Tracks, scan: Scan, unexplained: FloatArray, share: float, top_speed: float
) -> tuple[Tracks, IntArray]:
    """New tracks, and their plots, given the probability that the `others` explain none of each.

    `share` is the probability that such a plot is a target. A cooperative report always is.
    """
    reports = scan.reports
    if scan.cooperative:
        at = np.flatnonzero(unexplained > 0.5)
        taken = _in_use(reports.reported_id[at], others, reports.time[0])
        existence = np.where(taken, SECOND_SENDER, 1.0)
        kind = (~np.isnan(reports.velocity[at, 0])).astype(int)
    else:
        at, kind = np.nonzero(unexplained[:, None] * BIRTH_SHARES > PRUNING)
        existence = unexplained[at] * BIRTH_SHARES[kind] * share
    speeds = BIRTH_SPEEDS[kind] * top_speed
    bank = ImmBank.start(others.bank.table, scan.plots[at], scan.noises[at], speeds)
    if motion := motion_scalars(scan, top_speed):
        bank.predict(np.zeros(len(at)), motion[0][at])
    return Tracks.started(bank, reports.time[at], existence, others.hits.shape[1]), at


def at_crossings(table: ModeTable, found: Verdict, now: float, sensors: int) -> Tracks:
    """New tracks from fitted paths. The covariance is doubled, since no path is quite straight."""
    count, covariance = len(found.states), 2 * found.covariance
    bank = ImmBank.start(table, found.states[:, ::2], covariance[:, ::2, ::2], 0.0)
    bank.means[..., KINEMATIC] = found.states[:, None]
    spreads = bank.covariances.reshape(*bank.means.shape, 6)
    spreads[:, :, np.c_[KINEMATIC], KINEMATIC] = covariance[:, None]
    tracks = Tracks.started(bank, np.full(count, now), np.full(count, TRIANGULATED), sensors)
    tracks.heard_until[:], tracks.emitter = now + GRACE_S, found.emitter
    return tracks


def proven(
    pool: Tracks,
    earlier: IntArray,
    hopefuls: IntArray,
    scan: Scan,
    confirm: float,
    longest_m: float,
) -> tuple[BoolArray, IntArray]:
    """Which `hopefuls` now join the `earlier` confirmed tracks. Both are rows of `pool`.

    Also returns the row of which each hopeful is just another echo, or -1.
    """
    existence, now = pool.existence[hopefuls], scan.reports.time[0]
    host, named = np.full(len(hopefuls), -1), pool.claim_until[hopefuls] > -np.inf
    # Where the height is unknown, some of two sensors' plots go to finding it, and prove nothing.
    hits, aloft = pool.hits[hopefuls], pool.height_variance[hopefuls] > 0
    ready = (existence > confirm) & (
        np.where(aloft, hits.max(axis=1), hits.sum(axis=1)) >= LEAST_HITS
    )
    if scan.cooperative:
        first = ~_in_use(pool.claim[hopefuls], pool.take(earlier), now)
        return named & (ready | (first & (existence > 0.5))), host
    if extent.widest_gap_m(scan, longest_m):
        awake, likely = earlier[pool.until[earlier] > now], (existence > LIKELY) & ~named
        found = extent.hulls(pool, awake, hopefuls[likely], ready[likely], scan, longest_m)
        ready[likely], host[likely] = found
    return ready, host


def _in_use(ids: Array, tracks: Tracks, now: float) -> BoolArray:
    current = set(tracks.claim[tracks.claim_until > now])
    return np.array([each in current for each in ids], dtype=bool)
