"""One batch of plots against all tracks: who took which, and how likely each target now exists.

This is JIPDA (Mušicki and Evans, IEEE Trans. AES 40(3), 2004), with the marginals found by belief
propagation. A track goes on from its likeliest plot, not from a blend, which would draw neighbours
together.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking import claims, height
from pulseprint.tracking.association import gate, marginals
from pulseprint.tracking.imm import POSITION, VELOCITY
from pulseprint.tracking.measurements import Scan, motion_scalars, outer
from pulseprint.tracking.rates import MEMORY, PlotRates
from pulseprint.tracking.tracks import GRACE_S, Tracks

WILD = 0.005  # the share of plots that lie far outside their noise; it costs clean ones nothing
MOST_EVIDENCE_A_PLOT = 6.0  # nats between motions, since the plot may be another's
SENSOR_WORTH = 8.0  # looks, for which its sensor's detection probability counts in a track's own
TRUSTED_HITS, LEAST_PATIENCE = 40, 0.29  # a new track coasts through three misses, and no more
MANY_PAIRS, NEGLIGIBLE = 10_000, 1e-3  # beyond so many, those of so small a β go, to save memory
TOO_SOON, TOO_SOON_ODDS = 0.75, 0.05  # a second hit within this share of a revisit is unlikely

# The likelihood ratio of plots' features, given confirmed tracks' rows and the plots' indices.
Affinity = Callable[[IntArray, IntArray], FloatArray]


@dataclass(frozen=True)
class Candidates:
    """Pairs of a track and a plot, and each pair's track as it would be after that plot."""

    rows: IntArray
    plots: IntArray
    children: Tracks
    gaps_s: FloatArray  # since the sensor last gave the track a plot
    weights: FloatArray  # the odds of the pair against leaving both unpaired
    chance: FloatArray  # β


def missed(tracks: Tracks, scan: Scan, rates: PlotRates) -> tuple[FloatArray, FloatArray]:
    """Lower each existence as if the sensor had missed it since its last batch, in place.

    Returns the looks that each track has had, and what a hit is then worth: P / (1 - P), where P
    is its own probability of detection. A miss is not held against a target that the sensor has not
    seen of late, nor against one whose own reports are heard.
    """
    if scan.cooperative:
        return np.zeros(len(tracks)), np.ones(len(tracks))
    sensor, now = scan.sensor, scan.reports.time[-1]
    looks = rates.begin(now, len(scan))
    covered = now - tracks.last_hit[:, sensor] < rates.patience_s + rates.silence_s
    hits, chances = tracks.detections[:, sensor], tracks.looks[:, sensor]  # views
    detection = ((hits + SENSOR_WORTH * rates.detection) / (chances + SENSOR_WORTH)).clip(0.1, 0.97)
    if rates.measured_s:
        hits *= MEMORY**looks
        chances[:] = chances * MEMORY**looks + covered * looks
    unseen = np.where(covered & (tracks.claim_until < now), 1 - detection, 1)
    remaining = tracks.existence * unseen**looks
    tracks.existence = remaining / (1 - tracks.existence + remaining)
    if not rates.measured_s and looks < 1:  # nothing then keeps hits a look apart
        detection = (1 - detection) * ((1 - detection) ** -looks - 1) / looks
    return covered * looks, detection / unseen


def associate(
    tracks: Tracks,
    scan: Scan,
    rates: PlotRates,
    worth: FloatArray,
    top_speed: float,
    heights: bool,
    affinity: Affinity | None,
) -> Candidates:
    """Weigh every pair in the gate. `worth` is from `missed`."""
    rows, plots = _gated(tracks, scan, heights)
    if scan.cooperative:
        rows, plots = claims.candidates(tracks, scan, rows, plots)
    children, gaps_s = (
        tracks.take(rows),
        scan.reports.time[plots] - tracks.last_hit[rows, scan.sensor],
    )
    likelihood = _continue(children, scan, plots, rates, top_speed, heights)
    if scan.cooperative:
        weights = claims.weights(tracks, rows, likelihood)
    else:
        weights = (tracks.existence * worth)[rows] * likelihood / rates.density(scan.plots, plots)
        weights[gaps_s < TOO_SOON * (rates.measured_s or 0)] *= TOO_SOON_ODDS
    if heights:
        weights[height.doubles(children, plots, weights, gaps_s)] = 0
    if affinity:
        firm = children.number > 0
        weights[firm] *= affinity(rows[firm], plots[firm])
    chance = marginals(rows, plots, weights)
    if len(rows) <= MANY_PAIRS:
        return Candidates(rows, plots, children, gaps_s, weights, chance)
    at = np.flatnonzero((chance > NEGLIGIBLE) | (children.number > 0))
    return Candidates(rows[at], plots[at], children.take(at), gaps_s[at], weights[at], chance[at])


def note_hits(tracks: Tracks, scan: Scan, plots: IntArray, rates: PlotRates) -> None:
    """Record that each of `tracks` has just taken its one of the `plots`."""
    seen_before = tracks.hits[:, scan.sensor] > 0
    tracks.last_hit[:, scan.sensor] = tracks.time
    tracks.hits[:, scan.sensor] += 1
    if scan.cooperative:
        claims.note(tracks, scan.reports.reported_id[plots])
    else:
        tracks.detections[:, scan.sensor] += seen_before * bool(rates.measured_s)
        # Real clutter comes in short runs, so a track earns its patience with its hits.
        earned = (tracks.hits[:, scan.sensor] / TRUSTED_HITS).clip(LEAST_PATIENCE, 1)
        until = tracks.time + rates.patience_s * earned
        tracks.located_until = np.maximum(tracks.located_until, until)


def _gated(tracks: Tracks, scan: Scan, heights: bool) -> tuple[IntArray, IntArray]:
    """Pairs whose plot is near its track at some time during the batch."""
    first, last = scan.reports.time.min(), scan.reports.time.max()
    mean, spreads = tracks.bank.reach(last - tracks.time)
    half_path = mean[:, VELOCITY] * (last - first) / 2
    centres, spreads = mean[:, POSITION] - half_path, spreads + outer(half_path) / 9
    if heights:
        centres, spreads = height.as_seen(tracks, scan, centres, spreads)
    awake = np.flatnonzero((tracks.until + GRACE_S > last) & (tracks.existence > 0))
    rows, plots = gate(centres[awake], spreads[awake], scan.plots, scan.noises)
    return awake[rows], plots


def _continue(
    children: Tracks, scan: Scan, plots: IntArray, rates: PlotRates, top_speed: float, heights: bool
) -> FloatArray:
    """Update each of `children` with its plot, in place, and return that plot's likelihood."""
    times = scan.reports.time[plots]
    factor: FloatArray | float = 1.0
    places, noises, scalars = scan.plots[plots], scan.noises[plots], None
    if heights:
        places, noises, factor = height.estimate(children, scan, plots)
    if motion := motion_scalars(scan, top_speed):
        scalars, factor = motion[0][plots], factor / motion[1][plots]
    scores = children.bank.update(times - children.time, places, noises, scalars, WILD)
    likelihood = factor * (children.motion_weights() * np.exp(scores)).sum(axis=1)
    scores -= scores.max(axis=1, keepdims=True)
    children.motion += np.maximum(scores, -MOST_EVIDENCE_A_PLOT)
    children.motion -= children.motion.max(axis=1, keepdims=True)
    children.time = times
    note_hits(children, scan, plots, rates)
    return likelihood
