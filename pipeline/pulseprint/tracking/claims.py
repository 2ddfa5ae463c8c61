"""Cooperative reports, such as AIS and ADS-B, which say whose they are.

An id is a claim. It outweighs any gate as long as the target could have got there, and a report
from beyond that reach starts a second track with the same id.
"""

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.tracking.association import within
from pulseprint.tracking.imm import POSITION, VELOCITY
from pulseprint.tracking.measurements import Scan
from pulseprint.tracking.tracks import Tracks

NEWCOMERS_M2 = 1e-8  # the density of senders that have no track: one in 100 km²
SAME_ID, LEAST_ODDS = 1e4, 10.0  # the likelihood ratio of a matching id, and the odds within reach
SPURT_M_S, SLACK_M = 10.0, 100.0  # by which a target may outrun twice its speed
# AIS is sent at least every 3 minutes (ITU-R M.1371), and the more often the faster the ship.
VOUCHES_S, VOUCHES_M = (60.0, 600.0), 2000.0
REMEMBERED_S = 1800.0  # a sender that returns within this time keeps its track


def same_id(tracks: Tracks, scan: Scan) -> tuple[IntArray, IntArray]:
    """The pairs of a track and a report of its id from within its reach."""
    code = {claim: at for at, claim in enumerate(scan.reports.reported_id)}
    wanted = np.array([code.get(claim, -1) for claim in tracks.claim], dtype=float)
    given = np.array([code[claim] for claim in scan.reports.reported_id], dtype=float)
    rows, columns = within(given, wanted, wanted)
    own = tracks.take(rows)
    mean, covariance = own.bank.estimate(own.motion_weights())
    speed = np.hypot(*mean[:, VELOCITY].T) + np.sqrt(covariance[:, 1, 1] + covariance[:, 4, 4])
    reach = (2 * speed + SPURT_M_S) * np.abs(scan.reports.time[columns] - own.time) + SLACK_M
    reach += 5 * np.sqrt(np.trace(scan.noises[columns], axis1=1, axis2=2))
    close = np.hypot(*(scan.plots[columns] - mean[:, POSITION]).T) < reach
    return rows[close], columns[close]


def candidates(
    tracks: Tracks, scan: Scan, rows: IntArray, columns: IntArray
) -> tuple[IntArray, IntArray]:
    """The gated pairs whose track claims nothing else, and those of `same_id`."""
    claim = tracks.claim[rows]
    free = (claim == "") | (claim == scan.reports.reported_id[columns])
    more = same_id(tracks, scan)
    pairs = np.union1d(rows[free] * len(scan) + columns[free], more[0] * len(scan) + more[1])
    return np.divmod(pairs, len(scan))


def weights(tracks: Tracks, rows: IntArray, likelihood: FloatArray) -> FloatArray:
    """The odds of each of the `candidates` against a newcomer."""
    odds = tracks.existence[rows] * likelihood / NEWCOMERS_M2
    return np.where(tracks.claim[rows] == "", odds, SAME_ID * odds + LEAST_ODDS)


def note(tracks: Tracks, claims: Array) -> None:
    """Give each track the id that it has just reported."""
    speed = np.hypot(*tracks.bank.estimate(tracks.motion_weights())[0][:, VELOCITY].T)
    tracks.claim = claims
    tracks.claim_until = tracks.time + np.clip(VOUCHES_M / (speed + 1e-9), *VOUCHES_S)
    tracks.located_until = np.maximum(tracks.located_until, tracks.claim_until)
