"""The identification paper's Figures 3 to 6: what makes one transmitter differ from another."""

import numpy as np
import pandas as pd

from pulseprint.files.arrays import FloatArray
from pulseprint.simulation.lab.dds import synthesise
from pulseprint.simulation.lab.nonlinearity import Curve, amplifier_curve, peak_volts
from pulseprint.simulation.lab.settings import DdsSettings, SimulationSettings

POINTS = 2**16  # of a tone with an odd number of cycles, so that it needs no window
SPURS = 512  # the largest line of each stretch of the spectrum is reported
FLOOR_DBC = -140.0
INPUTS_DBM = np.arange(-20.0, 26.0)


def run(simulation: SimulationSettings) -> dict[str, pd.DataFrame]:
    """The tables "dds_spurs" and "nonlinearity", measured on the first emitter's devices."""
    emitter = simulation.emitters[0]
    clock_hz = simulation.receiver.sample_rate_hz * simulation.chain.oversampling
    ideal = {"inl_lsb": 0, "dnl_lsb": 0}
    sources = {
        "phase truncation": emitter.dds.model_copy(update=ideal | {"amplitude_bits": 20}),
        "amplitude quantisation": emitter.dds.model_copy(update=ideal | {"phase_bits": 48}),
        "both, with INL and DNL": emitter.dds,
    }
    curves = {
        "IF amplifier": amplifier_curve(emitter.if_amplifier),
        "mixer": Curve.from_intercepts(emitter.mixer.ip2_dbm, emitter.mixer.ip3_dbm),
        "RF amplifier": amplifier_curve(emitter.rf_amplifier),
    }
    tone_hz = simulation.modes.frequency_hz
    spurs = {error: _spectrum(dds, tone_hz, clock_hz) for error, dds in sources.items()}
    products = {device: _products(curve) for device, curve in curves.items()}
    return {
        "dds_spurs": pd.concat(spurs, names=["error"]).reset_index(0),
        "nonlinearity": pd.concat(products, names=["device"]).reset_index(0),
    }


def _lines(signal: FloatArray) -> FloatArray:
    """The amplitude at each whole number of cycles."""
    return np.abs(np.fft.rfft(signal))[..., :-1] * 2 / signal.shape[-1]


def _spectrum(dds: DdsSettings, tone_hz: float, clock_hz: float) -> pd.DataFrame:
    cycles = round(tone_hz / clock_hz * POINTS) | 1
    lines = _lines(synthesise(cycles * np.arange(POINTS) / POINTS, dds))
    peaks = np.arange(SPURS) * (len(lines) // SPURS) + lines.reshape(SPURS, -1).argmax(axis=1)
    level = np.maximum(lines[peaks] / lines[cycles], 10 ** (FLOOR_DBC / 20))
    return pd.DataFrame(
        {"frequency_hz": peaks * clock_hz / POINTS, "level_dbc": 20 * np.log10(level)}
    )


def _products(curve: Curve) -> pd.DataFrame:
    """A two-tone test. The input is the power of each tone."""
    low, high, turns = 10, 11, np.arange(1024) / 1024
    tones = np.cos(2 * np.pi * low * turns) + np.cos(2 * np.pi * high * turns)
    lines = _lines(curve(np.outer([peak_volts(dbm) for dbm in INPUTS_DBM], tones)))
    cycles = {"fundamental": low, "second order": low + high, "third order": 2 * high - low}
    return pd.concat(
        pd.DataFrame(
            {
                "product": product,
                "input_dbm": INPUTS_DBM,
                "output_dbm": 20 * np.log10(lines[:, line] / peak_volts(0)),
            }
        )
        for product, line in cycles.items()
    )
