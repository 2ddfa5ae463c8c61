"""The height of targets that are seen at a slant, by a two-stage filter.

A slant range r gives the ground range √(r² - u), where u is the square of the height. The IMM runs
as if u were known. What the innovations then say of u moves the track by its sensitivity V to u
(Friedland, "Treatment of bias in recursive filtering", IEEE Trans. AC 14(4), 1969). V is taken to
be that of the track's last plot, which is as accurate as filtering it.
"""

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.tracking.imm import POSITION, VELOCITY
from pulseprint.tracking.measurements import Scan, outer
from pulseprint.tracking.tracks import Tracks

FLYING_M_S = 50.0  # hardly any ship is as fast
USUAL_HEIGHT_M = 8000.0  # the prior of u is 0 ± the square of this
CLIMB_M2_S = 200.0  # the random walk of a height
ALTITUDE_NOISE_M = 100.0
ALONE_S = 20.0
STEEPEST = 0.1  # the least ground range over slant range


def projected(
    scan: Scan, columns: IntArray, squares: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Plots as if of targets at heights √`squares`: positions, covariances, and d position / du."""
    reports, plots, noises = scan.reports, scan.plots[columns], scan.noises[columns]
    slant, own = reports.slant[columns, None], reports.sensor_height[columns]
    if not slant.any():
        return plots, noises, np.zeros_like(plots)
    offset, distance = plots - reports.sensor_position[columns], reports.range[columns]
    height = np.sqrt(squares)
    rise = np.minimum((height - own) ** 2, (1 - STEEPEST**2) * distance**2)
    ground = np.sqrt(distance**2 - rise + 1)
    level = np.sqrt(np.maximum(distance**2 - own**2, 0) + 1)
    sight = np.where(slant, offset / (np.hypot(*offset.T)[:, None] + 1e-9), 0)
    moved, steepening, slope = (
        sight * np.where(slant, each[:, None], 0)
        for each in (
            ground - level,
            reports.range_noise[columns] * np.sqrt(rise) / ground,
            (own / np.maximum(height, USUAL_HEIGHT_M / 2) - 1) / (2 * ground),
        )
    )
    return plots + moved, noises + outer(steepening), slope


def as_seen(
    tracks: Tracks, scan: Scan, centres: FloatArray, spreads: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Where the scan's sensor would plot tracks that are at `centres`, and the spread of that."""
    slope = np.zeros_like(centres)
    if scan.reports.slant.any():
        offset, own = centres - scan.reports.sensor_position[-1], scan.reports.sensor_height[-1]
        ground = np.hypot(*offset.T)[:, None] + 1
        rise = (np.sqrt(tracks.height_square) - own)[:, None] ** 2 - own**2
        level = np.sqrt(np.maximum(ground**2 + rise, 1))
        centres, slope = centres + offset * (level / ground - 1), -offset / (2 * ground * level)
        spreads = spreads * np.maximum(level / ground, 1)[:, :, None] ** 2
    lever = slope - tracks.sensitivity
    return centres, spreads + outer(lever) * tracks.height_variance[:, None, None]


def start(tracks: Tracks, scan: Scan, columns: IntArray) -> None:
    """Give new tracks the height that their plots state, or else the prior, in place."""
    altitude = scan.reports.altitude[columns]
    tracks.height_square = np.nan_to_num(altitude) ** 2
    tracks.height_variance = (
        np.nan_to_num(2 * altitude * ALTITUDE_NOISE_M, nan=USUAL_HEIGHT_M**2) ** 2
    )
    tracks.sensitivity = projected(scan, columns, tracks.height_square)[2]


def estimate(
    tracks: Tracks, scan: Scan, columns: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Let each track's plot correct its height, in place, ahead of the IMM's update.

    Returns the plots at those heights, their noise, and the correction's factor in the likelihood.
    """
    steps_s = scan.reports.time[columns] - tracks.time
    mean, spreads = tracks.bank.reach(steps_s)
    square, variance = tracks.height_square, tracks.height_variance
    variance = variance + (variance > 0) * 4 * (square + 1e6) * CLIMB_M2_S * np.abs(steps_s)
    plots, noises, slope = projected(scan, columns, square)
    # The secant from the plot to the track, which is exact along the line of sight.
    origins = scan.reports.sensor_position[columns]
    to_plot, to_track = (np.hypot(*(each - origins).T) + 1 for each in (plots, mean[:, POSITION]))
    slope *= (2 * to_plot / (to_plot + to_track))[:, None]
    # What one sensor's plots say of a height cannot be told from a manoeuvre.
    lever = (slope - tracks.sensitivity) * (tracks.last_hit.argmax(axis=1) != scan.sensor)[:, None]
    weighted = np.linalg.solve(spreads + noises, lever[..., None])[..., 0]
    shrink = 1 / (1 + variance * (weighted * lever).sum(axis=1))
    change = variance * shrink * (weighted * (mean[:, POSITION] - plots)).sum(axis=1)
    change = np.maximum(change, -square)
    factor = np.sqrt(shrink) * np.exp(-(change**2) / (2 * variance + 1))
    variance = variance * shrink + (0.2 * change) ** 2  # for what linearising left out

    state, covariance = tracks.bank.estimate(tracks.motion_weights())
    fastest = np.hypot(*state[:, VELOCITY].T) + 2 * np.sqrt(covariance[:, 1, 1])
    flying = fastest > FLYING_M_S
    # A height that no second sensor goes on to bear out may have come from another's plot.
    doubted = (variance == 0) | (_alone(tracks) & ~lever.any(axis=1))
    variance = np.where(flying, np.where(doubted, USUAL_HEIGHT_M**4, variance), 0)
    target = np.where(flying, square + change, 0)
    altitude = np.abs(scan.reports.altitude[columns])
    told = ~np.isnan(altitude)
    target[told], variance[told] = altitude[told] ** 2, (2 * altitude[told] * ALTITUDE_NOISE_M) ** 2
    tracks.bank.means[..., POSITION] += (tracks.sensitivity * (target - square)[:, None])[:, None]
    tracks.height_square, tracks.height_variance = target, variance
    plots, noises, tracks.sensitivity = projected(scan, columns, target)
    return plots, noises, factor


def doubles(pairs: Tracks, plots: IntArray, weights: FloatArray, gaps_s: FloatArray) -> BoolArray:
    """Which pairs' tracks are probably another track's target, as one sensor alone sees it.

    At a wrong height one target looks like two, each of which one sensor always misses. That is
    less likely than that the plot belongs to a track which it fits, and which its sensor misses.
    """
    missed = gaps_s > ALONE_S
    fits = (pairs.existence > 0.5) & (pairs.height_variance > 0) & (weights > 1)
    return _alone(pairs) & ~missed & np.isin(plots, plots[fits & missed])


def _alone(tracks: Tracks) -> BoolArray:
    """Whether just one sensor has seen each track of late."""
    return (tracks.last_hit > tracks.time[:, None] - ALONE_S).sum(axis=1) < 2
