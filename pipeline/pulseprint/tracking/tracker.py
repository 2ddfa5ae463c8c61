"""Tracks many targets from the reports of many sensors, and calibrates those sensors meanwhile.

Every track carries the probability that its target exists, which starts, confirms and drops it.
Confirmed tracks share out a batch's plots by global assignment. Each plot left over continues the
tentative track that explains it best, and also starts new ones, so no early choice is final.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.tracking import claims, extent, height, initiation, jipda, passive
from pulseprint.tracking.association import best_assignment, best_for_each
from pulseprint.tracking.calibration import Calibrator
from pulseprint.tracking.imm import POSITION, ImmBank, ModeTable
from pulseprint.tracking.measurements import Measurements
from pulseprint.tracking.sensors import CLOCK, LOGGED_TRACKS, SensorModel
from pulseprint.tracking.settings import Motion, TrackerSettings
from pulseprint.tracking.stitching import merge_duplicates, sequels
from pulseprint.tracking.tracks import GRACE_S, Tracks
from pulseprint.tracking.triangulation import Triangulator

QUIET_S = 10.0  # a longer silence of all sensors says nothing of any one target
CAUTION = 10.0  # a bearing waits unless confirmed tracks explain it so much better than others


class Features(Protocol):
    """What reports say besides their bearings. `stray` weighs each as that of no track."""

    stray: FloatArray

    def share(
        self, pairs: passive.Pairs, geometry: FloatArray, rest: FloatArray, taken: BoolArray
    ) -> FloatArray:
        """β of pairs with these weights, against the `rest`, for the reports `taken` now."""


@dataclass(frozen=True)
class Outcome:
    """What a batch did. `row` and `weight` have a value for each report."""

    kept: IntArray  # the earlier rows of the confirmed tracks that remain; new ones follow them
    confusion: (
        FloatArray  # for each of them, the chance that it took another's plot, or lost its own
    )
    row: IntArray  # the confirmed track that the report went to, or -1
    weight: FloatArray  # the probability that it is that track's own


class Tracker:
    """`confirmed` holds tracks in the order of their numbers, and `tentative` the rest."""

    def __init__(
        self,
        motions: Sequence[Motion],
        sensors: Sequence[SensorModel],
        settings: TrackerSettings,
        top_speed: float,
        longest_m: float | None = None,
    ) -> None:
        self.sensors = sensors
        self._table, self._settings = ModeTable(motions), settings
        self._top_speed, self._longest_m = top_speed, longest_m or extent.LONGEST_SHIP_M
        self._calibrator, self._triangulator = Calibrator(sensors), Triangulator(top_speed)
        self._numbered = 0
        self.time = -np.inf
        bank = ImmBank.start(self._table, np.empty((0, 2)), np.empty((0, 2, 2)), 0.0)
        self.confirmed = Tracks.started(bank, np.empty(0), np.empty(0), len(sensors))
        self.tentative = self.confirmed

    def shown(self, time: float) -> BoolArray:
        """Which confirmed tracks probably exist, and have a recent report to vouch for them."""
        return (self.confirmed.existence > self._settings.show) & (self.confirmed.until >= time)

    def prepare(self, sensor: int, raw: Measurements) -> list[int]:
        """Move on to the time of the next batch, and calibrate the sensors when that is due.

        Returns the sensors whose earlier bearings prove to have gone astray.
        """
        model, misled = self.sensors[sensor], []
        now = max(self.time, raw.time[-1] - model.bias[CLOCK])
        step_s, self.time = now - self.time if self.time > -np.inf else 0.0, now
        for tracks in (self.confirmed, self.tentative):
            tracks.existence *= self._settings.survival**step_s
            if step_s > QUIET_S:
                tracks.located_until[tracks.located_until > tracks.claim_until] += step_s - QUIET_S
        if (since := self._calibrator.epoch_ended(now)) is not None:
            if self._settings.calibrate:
                misled = self._calibrator.register(self.confirmed, self.tentative, since, now)
            merge_duplicates(self.confirmed, now)
        placed = not np.isnan([raw.range[-1], raw.position[-1, 0]]).all()
        if placed:
            ranged = not np.isnan(raw.range[-1])
            self._calibrator.origins[sensor] = raw.sensor_position[-1] if ranged else None
        elif self._settings.calibrate and model.alignment.wants(now):
            shown = self.confirmed.take(self.shown(now))
            misled += [sensor] * self._calibrator.align(sensor, raw, shown, now)
        return misled

    def take_plots(
        self, sensor: int, raw: Measurements, affinity: jipda.Affinity | None = None
    ) -> Outcome:
        """Take in a prepared batch of plots, which all claim an id or all claim none."""
        model, settled, count = self.sensors[sensor], len(self.confirmed), len(raw)
        scan, rates, top_speed = model.corrected(sensor, raw), model.plots, self._top_speed
        # One radar alone can hardly tell a target's height from its range.
        heights = top_speed > height.FLYING_M_S and len(self._calibrator.origins) > 1
        tracks = Tracks.joined([self.confirmed, self.tentative])
        looks, worth = jipda.missed(tracks, scan, rates)
        pairs = jipda.associate(tracks, scan, rates, worth, top_speed, heights, affinity)
        rows, plots, chance, children = pairs.rows, pairs.plots, pairs.chance, pairs.children
        firm, hit = rows < settled, np.minimum(np.bincount(rows, chance, len(tracks)), 1)
        by_confirmed = np.bincount(plots, chance * firm, count)
        by_tentative = np.minimum(np.bincount(plots, chance * ~firm, count), 1)
        tracks.existence *= 1 - hit
        tracks.existence[:settled] += hit[:settled]
        children.existence = np.where(firm, tracks.existence[rows], by_tentative[plots])

        chosen = best_assignment(rows, plots, pairs.weights * firm * (1 - by_tentative[plots]))
        free = np.bincount(plots[chosen], minlength=count) == 0
        heirs = best_for_each(plots, chance, ~firm & free[plots])
        unexplained, share = (1 - by_confirmed - by_tentative) * free, rates.target_share
        births, born_at = initiation.at_plots(tracks, scan, unexplained, share, top_speed)
        jipda.note_hits(births, scan, born_at, rates)
        if heights:
            height.start(births, scan, born_at)

        # From here on, rows are of `pool`: each track as if missed, every child, and the new.
        pool = Tracks.joined([tracks, children, births])
        successors = np.arange(len(tracks))
        successors[rows[chosen]] = len(tracks) + chosen
        rest = np.append(len(tracks) + heirs, np.arange(len(pool) - len(births), len(pool)))
        earlier, hopefuls = successors[:settled], np.concatenate([successors[settled:], rest])
        proven, host = initiation.proven(
            pool, earlier, hopefuls, scan, self._settings.confirm, self._longest_m
        )
        fresh, doubt = self._stitch(pool, earlier, hopefuls[proven], sensor)
        kept = np.flatnonzero(self._alive(pool)[earlier])
        confirmed = np.concatenate([earlier[kept], fresh])
        self._confirm(pool.take(confirmed))
        # Unless the batch is one whole look, a track may be charged a miss just before its hit.
        whole = count > 1 and raw.time[0] == raw.time[-1]
        least = initiation.PRUNING * share * (1 if whole else 1 - rates.detection)
        doomed = (pool.existence < least) & (pool.hits[:, sensor] > 0) & (not scan.cooperative)
        lasting = (pool.until > self.time) & (pool.existence > 0) & ~doomed
        self.tentative = pool.take(hopefuls[lasting[hopefuls] & ~proven])

        none = np.full(len(tracks), -1)
        took = np.concatenate([none, plots, born_at])
        own = np.concatenate([none, np.where(firm, chance, by_tentative[plots]), births.existence])
        lost = np.bincount(rows, chance * ~free[plots], len(tracks))  # to another, if it took none
        lost = lost * (tracks.claim_until < self.time)  # an id soon brings a track back
        rival = np.concatenate([lost, by_confirmed[plots] - chance * firm, 0 * born_at])
        row_of = np.full(len(pool) + 1, -1)
        row_of[confirmed] = np.arange(len(confirmed))
        row_of[hopefuls] = np.maximum(row_of[hopefuls], row_of[host])
        takers = np.flatnonzero((row_of[:-1] >= 0) & (took >= 0))
        row, weight = np.full(count, -1), np.zeros(count)
        row[took[takers]], weight[took[takers]] = row_of[takers], own[takers]

        sure = np.flatnonzero(own[confirmed] > 0.5)[:LOGGED_TRACKS]
        if self._settings.calibrate and len(sure):
            numbers, heights_m2 = self.confirmed.number[sure], self.confirmed.height_square[sure]
            model.log(raw.take(took[confirmed[sure]]), numbers, heights_m2)
        if not scan.cooperative:
            taken = np.append(chosen, heirs)
            gaps_s = pairs.gaps_s[taken[children.existence[taken] > 0.5]]
            hits = float((hit * (looks > 0))[:settled].sum())
            chances = float((tracks.existence * looks)[:settled].sum())
            rates.end(scan.plots[unexplained > 0.5], hits, chances, gaps_s)
        return Outcome(kept, (rival + doubt)[confirmed], row, weight)

    def take_bearings(
        self, sensor: int, raw: Measurements, fresh: BoolArray, features: Features
    ) -> Outcome:
        """Take in a prepared batch with no positions. Those not `fresh` were tried before."""
        model, tracks, now, count = self.sensors[sensor], self.confirmed, self.time, len(raw)
        reports, rates = model.corrected(sensor, raw).reports, model.bearings
        mean, covariance = tracks.estimate(now)
        mean[:, POSITION] += tracks.to_centre
        located = tracks.located_until > now
        pairs = passive.candidates(now, mean, covariance, reports, model.alignment, located)
        rows, columns = pairs.rows, pairs.columns
        weights = pairs.density * (tracks.existence * (tracks.until + GRACE_S > now))[rows]
        explained, hopeful = np.bincount(columns, weights, count), self._hopeful(reports, model)
        new, step_s = fresh & ~np.isnan(raw.bearing), 0.0
        if new.any() and len(tracks):
            step_s = rates.learn(now, (explained + hopeful)[new], len(tracks))
        stray = rates.untracked / (2 * np.pi)
        # Judged by bearing alone, or a track's wrong beliefs would keep out what corrects them.
        taken = explained > stray + (1 + CAUTION) * hopeful
        weights *= passive.kinship(tracks, pairs, located)
        chance = features.share(pairs, weights, hopeful + stray * features.stray, taken)
        passive.steer(tracks, now, mean, reports, pairs, chance * new[columns])
        if step_s:
            passive.note_hits(tracks, sensor, pairs, chance * new[columns], rates, step_s)

        # What no plot has ever shown is judged afresh by the triangulator, as the bearings gather.
        unplotted = tracks.hits.sum(axis=1) == 0
        known = (np.bincount(columns, pairs.density * ~unplotted[rows], count) + hopeful)[new]
        usual, strays = known / max((~unplotted).sum(), 1), known < 1 / (2 * np.pi)
        self._triangulator.hear(sensor, reports.take(new), usual, strays)
        born = []
        if found := self._triangulator.judge(now, mean[unplotted], tracks.emitter[unplotted]):
            tracks.existence[np.flatnonzero(unplotted)[found.ghosts]] = 0
            fitted = initiation.at_crossings(self._table, found, now, len(self.sensors))
            moved = np.flatnonzero(unplotted)[found.astray]
            tracks.put_states(moved, fitted.bank.take(np.arange(len(moved))), now)
            born.append(fitted.take(np.arange(len(moved), len(fitted))))
        kept = np.flatnonzero(self._alive(tracks))
        self._confirm(Tracks.joined([tracks.take(kept), *born]))
        row_of = np.full(len(tracks), -1)
        row_of[kept] = np.arange(len(kept))
        best = best_for_each(columns, chance, taken[columns])
        row, weight = np.full(count, -1), np.zeros(count)
        row[columns[best]], weight[columns[best]] = row_of[rows[best]], chance[best]
        return Outcome(kept, np.zeros(len(self.confirmed)), row, weight)

    def _hopeful(self, reports: Measurements, model: SensorModel) -> FloatArray:
        """The density of each bearing from the tentative tracks that are no ship's echoes."""
        likely = (self.tentative.existence > initiation.LIKELY) & (self.tentative.distinct >= 0)
        if not likely.any():
            return np.zeros(len(reports))
        tracks = self.tentative.take(likely)
        states, located = tracks.estimate(self.time), likely[likely]
        pairs = passive.candidates(self.time, *states, reports, model.alignment, located)
        weights = pairs.density * tracks.existence[pairs.rows]
        return np.bincount(pairs.columns, weights, len(reports)).astype(float)

    def _alive(self, tracks: Tracks) -> BoolArray:
        until = np.maximum(tracks.until + GRACE_S, tracks.claim_until + claims.REMEMBERED_S)
        return (tracks.existence > self._settings.drop) & (until > self.time)

    def _stitch(
        self, pool: Tracks, earlier: IntArray, fresh: IntArray, sensor: int
    ) -> tuple[IntArray, FloatArray]:
        """Put each `fresh` track that is a sequel in the place of its `earlier` one.

        Both are rows of `pool`. Returns the other fresh ones, and each row's chance of being a
        false sequel.
        """
        doubt, rates = np.zeros(len(pool)), self.sensors[sensor].plots
        if not len(fresh):
            return fresh, doubt
        ended = pool.time[earlier] < pool.first_time[fresh].max()
        lost = np.flatnonzero(ended & (pool.existence[earlier] > 0) & (pool.claim[earlier] == ""))
        if not len(lost) or (pool.claim[fresh] != "").any():
            return fresh, doubt
        starts = pool.first_plot[fresh]
        arrivals = rates.target_share * rates.density(starts, np.arange(len(starts)))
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
