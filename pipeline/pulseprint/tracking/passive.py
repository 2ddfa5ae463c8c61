"""Bearings against tracks: which could be whose, and what they then do to the tracks.

An emitter may be heard any number of times, so bearings do not exclude each other as a look's plots
do. Each moves its candidates with its noise over β, as in Streit and Luginbuhl's PMHT (1994).
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray
from pulseprint.tracking.alignment import Alignment
from pulseprint.tracking.association import GATE, gate, rank_within
from pulseprint.tracking.conversion import wrap
from pulseprint.tracking.imm import POSITION, VELOCITY
from pulseprint.tracking.measurements import Measurements, bearing_innovation, bearing_model, normal
from pulseprint.tracking.rates import PATIENCE, BearingRates
from pulseprint.tracking.tracks import Tracks

LEAST_CHANCE = 0.1  # of a bearing that moves a track
LEAST_GAIN = 0.1  # a track's variance over a bearing's, below which plots alone are as good
CLEARLY_OWN = 0.9  # the β at which a track takes a bearing's emitter for its own
SAME_EMITTER = 30.0  # the likelihood ratio of hearing that again
MOST_AT_ONCE = 8  # bearings in one update of a track


@dataclass(frozen=True)
class Pairs:
    """Tracks and bearings that may go together, in the order of the bearings."""

    rows: IntArray
    columns: IntArray
    miss: FloatArray  # the innovation; NaN for a report that has no bearing
    variance: FloatArray  # of the track's own bearing
    density: FloatArray  # of the report's, per radian, if the target exists
    emitter: IntArray  # the report's


def candidates(
    time: float,
    mean: FloatArray,
    cov: FloatArray,
    reports: Measurements,
    alignment: Alignment,
    located: BoolArray,
) -> Pairs:
    """The pairs in the gate, for states as of `time`.

    The doubt about the sensor's bias counts for the tracks that plots have `located`. One that
    lives on bearings has taken their bias into itself.
    """
    doubt, given = located * alignment.spread**2, np.flatnonzero(~np.isnan(reports.bearing))
    rows, columns = np.nonzero(np.isnan(reports.bearing) & np.ones((len(mean), 1), dtype=bool))
    if len(given):
        near, at = gate(*_as_points(time, mean, cov, reports.take(given), doubt), 3 * len(given))
        rows, columns = np.append(rows, near), np.append(columns, given[at % len(given)])
    order = np.argsort(columns, kind="stable")
    rows, columns = rows[order], columns[order]
    seen = reports.time[columns] - time, reports.sensor_position[columns], reports.bearing[columns]
    miss, own = bearing_innovation(mean[rows], cov[rows], *seen)
    variance = own + reports.bearing_noise[columns] ** 2
    density = np.where(located[rows], alignment.density(miss, variance), normal(miss, variance))
    density[np.isnan(miss)] = 1 / (2 * np.pi)
    close = ~(miss**2 > GATE * (variance + doubt[rows]))
    parts: tuple[Array, ...] = rows, columns, miss, own, density, reports.emitter[columns]
    return Pairs(*(part[close] for part in parts))


def _as_points(
    time: float, mean: FloatArray, cov: FloatArray, reports: Measurements, doubt: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """For `gate`: tracks and bearings on a line, which holds three turns so as to pass north."""
    earliest, place = np.array(reports.time.min() - time), reports.sensor_position[-1]
    miss, variance = bearing_innovation(mean, cov, earliest, place, np.zeros(1))
    moved = np.hypot(*mean[:, VELOCITY].T) * np.ptp(reports.time)
    moved += np.ptp(reports.sensor_position, axis=0).sum()
    sweep = moved / (np.hypot(*(mean[:, POSITION] - place).T) + 1)
    reach = (np.sqrt(variance + doubt) + sweep / np.sqrt(GATE)) ** 2
    noise = np.tile(reports.bearing_noise**2, 3)
    reach = np.minimum(reach, max(np.pi**2 / GATE - noise.max(), 0))
    turns = (wrap(reports.bearing) + 2 * np.pi * np.arange(-1, 2)[:, None]).ravel()
    line, unit = np.array([1, 0]), np.eye(2)
    return (
        -miss[:, None] * line,
        reach[:, None, None] * unit,
        turns[:, None] * line,
        np.minimum(noise, np.pi**2 / GATE)[:, None, None] * unit,
    )


def kinship(tracks: Tracks, pairs: Pairs, located: BoolArray) -> FloatArray:
    """What a pair gains if its emitter is the one by which a passive track has been followed."""
    same = (tracks.emitter[pairs.rows] == pairs.emitter) & (pairs.emitter >= 0)
    return np.where(same & ~located[pairs.rows], SAME_EMITTER, 1)


def steer(
    tracks: Tracks,
    time: float,
    mean: FloatArray,
    reports: Measurements,
    pairs: Pairs,
    chance: FloatArray,
) -> None:
    """Correct the tracks, which are at `mean` as of `time`, with their bearings, in place."""
    noise = reports.bearing_noise[pairs.columns] ** 2
    needed = (pairs.variance > LEAST_GAIN * noise) | (tracks.located_until < time)[pairs.rows]
    used = np.flatnonzero(needed & (chance > LEAST_CHANCE) & ~np.isnan(pairs.miss))
    used = used[np.argsort(-chance[used], kind="stable")]
    slot = rank_within(pairs.rows[used])
    used, slot = used[slot < MOST_AT_ONCE], slot[slot < MOST_AT_ONCE]
    if not len(used):
        return
    heard, state = reports.take(pairs.columns[used]), mean[pairs.rows[used]]
    miss, jacobian = bearing_model(state, heard.time - time, heard.sensor_position, heard.bearing)
    state[:, POSITION] -= tracks.to_centre[pairs.rows[used]]
    rows, at = np.unique(pairs.rows[used], return_inverse=True)
    scalars = np.full((len(rows), slot.max() + 1, 8), np.nan)
    linear = miss + (jacobian * state).sum(axis=1)
    scalars[at, slot] = np.column_stack([jacobian, linear, noise[used] / chance[used]])
    bank = tracks.bank.take(rows)
    bank.predict(time - tracks.time[rows], scalars)
    tracks.put_states(rows, bank, time)


def note_hits(
    tracks: Tracks,
    sensor: int,
    pairs: Pairs,
    chance: FloatArray,
    rates: BearingRates,
    step_s: float,
) -> None:
    """Update existences, in place, by each target's Poisson process over the last `step_s`."""
    rows, now, hz, expected = pairs.rows, rates.time, rates.target_hz, rates.target_hz * step_s
    # A ghost shows itself by the sensor that heard it once, and hears it no more.
    covered, existence = np.isfinite(tracks.last_hit[:, sensor]), tracks.existence
    clear = (chance > CLEARLY_OWN) & (pairs.emitter >= 0)
    tracks.emitter[rows[clear]] = pairs.emitter[clear]
    heard, chance = np.bincount(rows, chance, len(tracks)), np.minimum(chance, 0.999)
    gain = np.bincount(
        rows, np.log1p(chance / (1 - chance) / (existence[rows] + 1e-12)), len(tracks)
    )
    # An emitter may be switched off, so its silence does not count against plots.
    gain = (gain - covered * expected).clip(np.where(tracks.located_until > now, 0, -2), 30)
    tracks.existence = existence / (existence + (1 - existence) * np.exp(-gain))
    hit = heard > 2 * LEAST_CHANCE
    tracks.last_hit[hit, sensor] = now
    tracks.heard_until[hit] = np.maximum(tracks.heard_until[hit], now + PATIENCE / hz)
