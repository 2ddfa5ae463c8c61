"""Tracks many targets in clutter, with an IMM for each track and each way of moving.

Every track carries the probability that its target exists, which starts, confirms and drops it.
Confirmed tracks share out a scan's plots by global assignment. Each plot left over continues the
tentative track that explains it best, and also starts new ones, so no early choice is final.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.tracking.association import best_assignment, gate, marginals
from pulseprint.tracking.background import Background
from pulseprint.tracking.imm import POSITION, VELOCITY, ImmBank, ModeTable
from pulseprint.tracking.settings import Motion, TrackerSettings
from pulseprint.tracking.stitching import sequels
from pulseprint.tracking.tracks import Scan, Tracks

LEAST_HITS = 3
MOST_EVIDENCE_A_PLOT = 6.0  # nats between motions, since the plot may be another's
PRUNING = 0.04  # a tentative track ends below this share of a new one's existence
# A new target is probably as fast as the classes are, but may be much faster than any.
BIRTH_SPEEDS = np.array([0.5, 3.0])  # the spread of its velocity, over the top speed
BIRTH_SHARES = np.array([0.9, 0.1])

# The likelihood ratio of plots' features, given confirmed tracks' rows and the plots' indices.
Affinity = Callable[[IntArray, IntArray], FloatArray]


@dataclass(frozen=True)
class Outcome:
    """What a scan did to the confirmed tracks. All but `kept` have a value for each of them."""

    kept: IntArray  # the earlier rows of those that remain; newly confirmed ones follow them
    plot: IntArray  # the plot that the track took, or -1
    weight: FloatArray  # the probability that it is the track's own
    confusion: FloatArray  # the probability that it is another confirmed track's


class Tracker:
    """`confirmed` holds tracks in the order of their numbers, and `tentative` the rest."""

    def __init__(
        self,
        motions: Sequence[Motion],
        backgrounds: Sequence[Background],
        top_speed: float,
        settings: TrackerSettings,
    ) -> None:
        self.backgrounds = list(backgrounds)
        self._table = ModeTable(motions)
        self._top_speed = top_speed
        self._settings = settings
        self._numbered = 0
        nothing = Scan(0, np.empty(0), np.empty((0, 2)), np.empty((0, 2, 2)))
        self.confirmed = self.tentative = self._started(nothing, np.empty(0), 1.0)

    def update(self, scan: Scan, affinity: Affinity | None = None) -> Outcome:
        """Take in a scan of at least one plot."""
        now, count, settled = scan.times.max(), len(scan.times), len(self.confirmed)
        background = self.backgrounds[scan.sensor]
        background.begin_scan(now, count)
        tracks = Tracks.joined([self.confirmed, self.tentative])
        covered = now - tracks.last_hit[:, scan.sensor] < background.patience_s
        survival = self._settings.survival**background.periods_passed
        prior = tracks.existence * np.where(covered, survival, 1)
        seen = prior * background.detection
        unseen = 1 - seen * covered

        rows, plots = self._candidates(tracks, scan)
        children, likelihood = _continued(tracks, rows, scan, plots)
        weights = (seen / unseen)[rows] * likelihood / background.density(scan.plots, plots)
        firm = rows < settled
        if affinity:
            weights[firm] *= affinity(rows[firm], plots[firm])
        chance = marginals(rows, plots, weights)
        hit = np.bincount(rows, chance, len(tracks))
        by_confirmed = np.bincount(plots, chance * firm, count)
        by_tentative = np.bincount(plots, chance * ~firm, count)
        tracks.existence = (1 - hit) * (prior - seen * covered) / unseen
        tracks.existence[:settled] += hit[:settled]

        chosen = best_assignment(rows, plots, weights * firm * (1 - by_tentative[plots]))
        free = np.bincount(plots[chosen], minlength=count) == 0
        heirs = _best_for_each(plots, chance, ~firm & free[plots])
        children.existence = np.where(firm, tracks.existence[rows], by_tentative[plots])
        unexplained = (1 - by_confirmed - by_tentative) * free

        # From here on, rows are of `pool`: each track as if missed, and then every child.
        pool = Tracks.joined([tracks, children])
        successors = np.arange(len(tracks))
        successors[rows[chosen]] = len(tracks) + chosen
        patience = [each.patience_s for each in self.backgrounds]
        watched = (now - pool.last_hit < patience).any(axis=1)
        earlier, hopefuls = np.split(np.append(successors, len(tracks) + heirs), [settled])
        proven = (pool.existence > self._settings.confirm) & (pool.hits.sum(axis=1) >= LEAST_HITS)
        fresh, doubt = self._stitch(pool, earlier, hopefuls[proven[hopefuls]], background)
        kept = np.flatnonzero((watched & (pool.existence > self._settings.drop))[earlier])
        confirmed = np.concatenate([earlier[kept], fresh])
        share = background.target_share
        alive = watched & ~proven & (pool.existence > PRUNING * share)
        births = self._started(scan, unexplained, share)
        self.tentative = Tracks.joined([pool.take(hopefuls[alive[hopefuls]]), births])
        self._confirm(pool.take(confirmed))

        looked = np.flatnonzero(covered[:settled])
        background.end_scan(
            scan.plots[unexplained > 0.5], hit[looked].sum(), tracks.existence[looked].sum()
        )
        pair = np.where(confirmed < len(tracks), len(rows), confirmed - len(tracks))
        return Outcome(
            kept,
            np.append(plots, -1)[pair],
            np.append(np.where(firm, chance, by_tentative[plots]), 0)[pair],
            np.append(by_confirmed[plots] - chance * firm, 0)[pair] + doubt[confirmed],
        )

    def _stitch(
        self, pool: Tracks, earlier: IntArray, fresh: IntArray, background: Background
    ) -> tuple[IntArray, FloatArray]:
        """Put each `fresh` track that is a sequel in the place of its `earlier` one.

        Both are rows of `pool`. Returns the other fresh ones, and each row's chance of being a
        false sequel.
        """
        doubt = np.zeros(len(pool))
        lost = np.flatnonzero(pool.time[earlier] < pool.first_time[fresh].max(initial=-np.inf))
        if not len(lost):
            return fresh, doubt
        starts = pool.first_plot[fresh]
        arrivals = background.target_share * background.density(starts, np.arange(len(starts)))
        old, new, chance = sequels(
            pool.take(earlier[lost]), pool.take(fresh), arrivals, self._top_speed
        )
        before, after = earlier[lost[old]], fresh[new]
        pool.number[after] = pool.number[before]
        pool.hits[after] += pool.hits[before]
        pool.motion[after] = pool.motion[before]
        earlier[lost[old]], doubt[after] = after, 1 - chance
        return np.delete(fresh, new), doubt

    def _confirm(self, tracks: Tracks) -> None:
        fresh = np.flatnonzero(tracks.number == 0)
        tracks.number[fresh] = self._numbered + 1 + np.arange(len(fresh))
        self._numbered += len(fresh)
        self.confirmed = tracks

    def _candidates(self, tracks: Tracks, scan: Scan) -> tuple[IntArray, IntArray]:
        """Pairs whose plot is near its track at some time during the scan."""
        first, last = scan.times.min(), scan.times.max()
        mean, spreads = tracks.bank.reach(last - tracks.time)
        half_path = mean[:, VELOCITY] * (last - first) / 2
        spreads += half_path[:, :, None] * half_path[:, None] / 9
        return gate(mean[:, POSITION] - half_path, spreads, scan.plots, scan.noises)

    def _started(self, scan: Scan, unexplained: FloatArray, target_share: float) -> Tracks:
        """New tracks at each plot, given the probability that no track explains it."""
        at, kind = np.nonzero(unexplained[:, None] * BIRTH_SHARES > PRUNING)
        speeds = BIRTH_SPEEDS[kind] * self._top_speed
        own = np.arange(len(self.backgrounds)) == scan.sensor
        return Tracks(
            ImmBank.start(self._table, scan.plots[at], scan.noises[at], speeds),
            number=np.zeros(len(at), dtype=int),
            time=scan.times[at],
            first_time=scan.times[at],
            first_plot=scan.plots[at],
            existence=unexplained[at] * BIRTH_SHARES[kind] * target_share,
            hits=np.tile(own.astype(int), (len(at), 1)),
            last_hit=np.where(own, scan.times[at, None], -np.inf),
            motion=np.zeros((len(at), len(self._table.starts) - 1)),
        )


def _continued(
    tracks: Tracks, rows: IntArray, scan: Scan, plots: IntArray
) -> tuple[Tracks, FloatArray]:
    """Each pair's track as it would be after its plot, and the plot's likelihood."""
    children, times = tracks.take(rows), scan.times[plots]
    scores = children.bank.update(times - children.time, scan.plots[plots], scan.noises[plots])
    likelihood = (children.motion_weights() * np.exp(scores)).sum(axis=1)
    scores -= scores.max(axis=1, keepdims=True)
    children.motion += np.maximum(scores, -MOST_EVIDENCE_A_PLOT)
    children.motion -= children.motion.max(axis=1, keepdims=True)
    children.time = children.last_hit[:, scan.sensor] = times
    children.hits[:, scan.sensor] += 1
    return children, likelihood


def _best_for_each(groups: IntArray, scores: FloatArray, eligible: BoolArray) -> IntArray:
    """The index of the highest eligible score in each group that has one."""
    indices = np.flatnonzero(eligible)
    indices = indices[np.argsort(-scores[indices], kind="stable")]
    return indices[np.unique(groups[indices], return_index=True)[1]]
