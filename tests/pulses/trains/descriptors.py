"""Pulse descriptors made directly, with no samples behind them."""

import numpy as np

from pulseprint.pulses.descriptors import Descriptors

RATE = 50e6
US, MS, MHZ = 1e-6, 1e-3, 1e6


def clock(*intervals_s, count=60, first_s=1e-4):
    return first_s + np.cumsum(np.resize(intervals_s, count))


def jittered(interval_s, share, count=60, seed=0):
    return clock(
        *interval_s * (1 + np.random.default_rng(seed).uniform(-share, share, count)), count=count
    )


def sent(time_s, width_s=US, carrier_hz=0.0, snr_db=30.0, sweep_hz=0.0):
    return np.column_stack(np.broadcast_arrays(time_s, width_s, carrier_hz, snr_db, sweep_hz))


def heard(*trains, seed=0):
    """The descriptors of `trains` with errors of measurement, and the train of each pulse."""
    rng, table = np.random.default_rng(seed), np.vstack(trains)
    time, width, carrier, snr, sweep = table.T
    noise = rng.normal(size=(4, len(time))) * 10 ** (-snr / 20)
    time, width = time + 2 * noise[0] / RATE, width + 3 * noise[1] / RATE
    zeros, no = np.zeros(len(time), int), np.zeros(len(time), bool)
    pulses = Descriptors(
        toa_s=time,
        width_s=width,
        frequency_hz=carrier + 0.1 * noise[2] / width,
        bandwidth_hz=np.where(sweep == 0, 1 / width, np.abs(sweep)),
        amplitude_db=snr - 60 + noise[3],
        snr_db=snr,
        modulation=np.select([sweep > 0, sweep < 0], ["lfm_up", "lfm_down"], "none"),
        clipped=no,
        partial=no,
        overlapped=no,
        time_s=time,
        channel=zeros,
        capture=zeros,
        start=(time * RATE).astype(int),
        stop=((time + width) * RATE).astype(int),
        label=np.full(len(time), ""),
        kind=np.full(len(time), "pulse"),
    )
    order = np.argsort(time)
    return pulses.take(order), np.repeat(np.arange(len(trains)), list(map(len, trains)))[order]


def beam_db(time_s, period_s, beamwidth_deg=2.0):
    """A uniform aperture that first points at the receiver a third of a turn in."""
    degrees = ((time_s / period_s + 1 / 6) % 1 - 0.5) * 360
    return 20 * np.log10(np.abs(np.sinc(0.886 * degrees / beamwidth_deg)) + 1e-9)
