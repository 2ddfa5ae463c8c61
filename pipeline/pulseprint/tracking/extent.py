"""Large ships, which give several plots in one look.

Each echo is tracked. Echoes that lie close together along their common course are one hull, so all
but one of them stay tentative, and the confirmed track is reported at their middle.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.tracking.association import best_for_each
from pulseprint.tracking.imm import POSITION, VELOCITY
from pulseprint.tracking.measurements import Scan
from pulseprint.tracking.tracks import Tracks

LONGEST_SHIP_M = 400.0
WIDEST_GAP_M = 130.0  # between the echoes of one hull; large ships under way keep further apart
RESOLUTIONS = 8.0  # and in range noises: two resolution cells, each about four of them
HALF_BEAM_M, YAW_M_S = 6.0, 0.5  # the spread of a hull's echoes across it, and of their velocities
ALIKE = 12.0  # χ² of three degrees of freedom
STEERAGE_M_S = 1.0  # slower than this there is no course, and neighbours may be moored abreast
RELEASED, MOST_HELD = 4.0, -8.0  # looks for which an echo has seemed its own target, less the rest
SMOOTHING = 0.15


def widest_gap_m(scan: Scan, longest_m: float) -> float:
    """Between neighbouring echoes of one hull; 0 if the sensor could not resolve the longest."""
    polar = ~np.isnan(scan.reports.range_noise[0] + scan.reports.range[0])
    noise_m = scan.reports.range_noise[0] if polar else np.sqrt(scan.noises[0, 0, 0])
    return min(RESOLUTIONS * noise_m, WIDEST_GAP_M, longest_m) * (longest_m > 3 * noise_m)


def hulls(
    pool: Tracks,
    confirmed: IntArray,
    hopefuls: IntArray,
    ready: BoolArray,
    scan: Scan,
    longest_m: float,
) -> tuple[BoolArray, IntArray]:
    """Which of the `ready` `hopefuls` may be confirmed, and the track that each is an echo of.

    All are rows of `pool`, and -1 is none. Updates `pool.distinct` and `pool.to_centre`.
    """
    rows, gap_m = np.concatenate([confirmed, hopefuls]), widest_gap_m(scan, longest_m)
    tracks, settled = pool.take(rows), np.arange(len(rows)) < len(confirmed)
    mean, covariance = tracks.estimate(scan.reports.time[-1])
    places = mean[:, POSITION]
    pairs = KDTree(places).query_pairs(2 * gap_m, output_type="ndarray")
    pairs = pairs[~settled[pairs].all(axis=1)]
    group, to_middle = _groups(pairs, places)
    pairs = pairs[np.hypot(*(places[pairs[:, 0]] - places[pairs[:, 1]]).T) < gap_m]
    pairs = pairs[(tracks.hits.sum(axis=1) > 1)[pairs].all(axis=1)]
    hull, to_centre = _groups(pairs[_in_line(mean[pairs], covariance[pairs].sum(axis=1))], places)

    leaders = np.full(len(rows), -1)
    leaders[hull[settled]] = np.flatnonzero(settled)
    leader = leaders[hull]
    echo = ~settled & (leader >= 0) & (np.hypot(*(places - places[leader]).T) < longest_m)
    hit = tracks.time >= scan.reports.time[0]
    distinct = np.clip(tracks.distinct + hit * np.where(echo, -1, 1), MOST_HELD, RELEASED)
    pool.distinct[hopefuls] = distinct[~settled]
    pool.to_centre[confirmed] += (SMOOTHING * hit[:, None] * (to_centre - tracks.to_centre))[
        settled
    ]

    # Neighbours are confirmed one at a time, from their middle outwards.
    first = np.bincount(group, settled)[group] == 0
    free = np.append(~settled[settled], ready) & ~echo & (distinct >= np.where(first, 0, RELEASED))
    chosen = np.isin(np.arange(len(rows)), best_for_each(group, -np.hypot(*to_middle.T), free))
    return chosen[~settled], np.where(echo, rows[leader], -1)[~settled]


def _groups(pairs: IntArray, places: FloatArray) -> tuple[IntArray, FloatArray]:
    """The group that `pairs` link each place into, and the way from there to the group's mean."""
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(places),) * 2)
    group = connected_components(graph, directed=False)[1]
    sums = np.column_stack([np.bincount(group, axis) for axis in places.T])
    return group, (sums / np.bincount(group)[:, None])[group] - places


def _in_line(means: FloatArray, covariance: FloatArray) -> BoolArray:
    """Whether pairs of states (n, 2, 6) may be under way together, one astern of the other."""
    difference, velocity = means[:, 0] - means[:, 1], means[:, :, VELOCITY].mean(axis=1)
    unsteady = covariance[:, VELOCITY, VELOCITY] + YAW_M_S**2 * np.eye(2)
    relative = difference[:, VELOCITY]
    square = (np.linalg.solve(unsteady, relative[..., None])[..., 0] * relative).sum(axis=1)
    # The velocity across the line between them is zero, but for the errors of both.
    length = np.hypot(*difference[:, POSITION].T) + 1e-9
    abeam = difference[:, POSITION][:, ::-1] * [1, -1] / length[:, None]
    speed = np.hypot(*velocity.T)
    aside, sway = (
        np.einsum("ni,nij,nj->n", abeam, each, abeam)
        for each in (covariance[:, POSITION, POSITION], unsteady / 4)
    )
    sway += (aside + HALF_BEAM_M**2) * (speed / length) ** 2
    square += (abeam * velocity).sum(axis=1) ** 2 / sway
    doubt = np.sqrt(np.trace(covariance[:, VELOCITY, VELOCITY], axis1=1, axis2=2) / 4)
    return (square < ALIKE) & (speed + doubt / 2 > STEERAGE_M_S)
