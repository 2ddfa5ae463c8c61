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
ABEAM = 6.6  # χ² of one, which an echo exceeds one time in a hundred
STEERAGE_M_S = 1.0  # slower than this there is no course, and neighbours may be moored abreast
PROOF = 5.0  # hits at which a neighbour seemed a target in itself, less those as an echo
FIRM = 10.0  # the most of that count, either way; ships that overtake are in line for a while
DOUBTFUL = 0.5  # what a hit counts for, while it is neither an echo nor surely abeam of a hull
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

    All are rows of `pool`, and -1 is none. Updates `pool.distinct` and `pool.to_centre`, and ends
    a confirmed track that proves to be an echo.
    """
    everyone, gap_m = np.concatenate([confirmed, hopefuls]), widest_gap_m(scan, longest_m)
    pool.to_centre[confirmed] *= 1 - SMOOTHING
    host = np.full(len(pool), -1)
    pairs = KDTree(pool.bank.means[everyone, 0, POSITION]).query_pairs(
        2 * gap_m, output_type="ndarray"
    )
    if not len(pairs):
        return ready, host[hopefuls]
    near, pairs = np.unique(pairs, return_inverse=True)
    rows, pairs = everyone[near], pairs.reshape(-1, 2)
    tracks, settled = pool.take(rows), near < len(confirmed)
    mean, covariance = tracks.estimate(scan.reports.time[-1])
    places, named = mean[:, POSITION], tracks.claim != ""
    group, to_middle = _groups(pairs, places)
    # Whatever is in line with a confirmed track may yet prove joined to it, by an echo between.
    anchored = pairs[settled[pairs[:, 0]]]
    suspect = np.isin(np.arange(len(rows)), anchored[~_abeam(mean[anchored], covariance[anchored])])
    close = np.hypot(*(places[pairs[:, 0]] - places[pairs[:, 1]]).T) < gap_m
    pairs = pairs[
        close & (tracks.hits.sum(axis=1) > 1)[pairs].all(axis=1) & ~named[pairs].all(axis=1)
    ]
    hull, to_centre = _groups(pairs[_in_line(mean[pairs], covariance[pairs].sum(axis=1))], places)

    # A hull belongs to the track that has an id, or else to the oldest.
    leaders, best = np.full(len(rows), -1), best_for_each(hull, named.astype(float), settled)
    leaders[hull[best]] = best
    leader = leaders[hull]
    leads = leader == np.arange(len(rows))
    echo = (leader >= 0) & ~leads & ~named & (np.hypot(*(places - places[leader]).T) < longest_m)
    hit = tracks.time >= scan.reports.time[0]
    distinct = np.clip(
        tracks.distinct + hit * np.where(echo, -1, np.where(suspect, DOUBTFUL, 1)), -FIRM, FIRM
    )
    pool.distinct[rows], host[rows] = distinct, np.where(echo & ~settled, rows[leader], -1)
    pool.existence[rows[settled & (distinct == -FIRM)]] = 0
    pool.to_centre[rows] += SMOOTHING * to_centre * (leads & ~named)[:, None]

    # Neighbours are confirmed one at a time, from their middle outwards.
    free = np.isin(rows, hopefuls[ready]) & ~echo
    free &= distinct >= np.where(np.bincount(group, settled)[group], PROOF, 0)
    chosen = rows[best_for_each(group, -np.hypot(*to_middle.T), free)]
    return (ready & ~np.isin(hopefuls, rows)) | np.isin(hopefuls, chosen), host[hopefuls]


def _groups(pairs: IntArray, places: FloatArray) -> tuple[IntArray, FloatArray]:
    """The group that `pairs` link each place into, and the way from there to the group's mean."""
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(places),) * 2)
    group = connected_components(graph, directed=False)[1]
    sums = np.column_stack([np.bincount(group, axis) for axis in places.T])
    return group, (sums / np.bincount(group)[:, None])[group] - places


def _abeam(means: FloatArray, covariances: FloatArray) -> BoolArray:
    """Whether the second of each pair of states (n, 2, 6) is surely off the first's course line."""
    offset, velocity = (means[:, 1] - means[:, 0])[:, POSITION], means[:, 0, VELOCITY]
    speed = np.hypot(*velocity.T) + 1e-9
    abeam = velocity[:, ::-1] * [1, -1] / speed[:, None]
    aside, sway = (
        np.einsum("ni,nij,nj->n", abeam, each, abeam)
        for each in (
            covariances.sum(1)[:, POSITION, POSITION],
            covariances[:, 0, VELOCITY, VELOCITY],
        )
    )
    variance = aside + HALF_BEAM_M**2 + (offset**2).sum(axis=1) * sway / speed**2
    return (abeam * offset).sum(axis=1) ** 2 > ABEAM * variance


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
