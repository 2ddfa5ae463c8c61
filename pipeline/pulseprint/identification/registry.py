"""The built-in methods. Naming one imports none of its code."""

from typing import Literal, NamedTuple

from pulseprint.files.settings import Settings
from pulseprint.identification.classical import settings as classical
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.identification.networks.settings import CnnSettings, RelationSettings

Trains = Literal["per_cell", "once", "never"]


class Builtin(NamedTuple):
    """`features` says that the method has a cached stage, and `gpu` that it can use one."""

    path: str
    settings: type[Settings] = Settings
    trains: Trains = "never"
    features: bool = True
    gpu: bool = False


METHODS = {
    "envelope_front": Builtin(
        "pulseprint.identification.classical.envelope_front:EnvelopeFront",
        classical.EnvelopeSettings,
    ),
    "bispectrum": Builtin(
        "pulseprint.identification.classical.bispectrum:Bispectrum", classical.BispectrumSettings
    ),
    "ambiguity": Builtin(
        "pulseprint.identification.classical.ambiguity:Ambiguity", classical.AmbiguitySettings
    ),
    "pulse_parameters": Builtin(
        "pulseprint.identification.classical.pulse_parameters:PulseParameters",
        classical.PulseParameterSettings,
    ),
    "cnn": Builtin(
        "pulseprint.identification.networks.cnn:Cnn",
        CnnSettings,
        trains="per_cell",
        features=False,
        gpu=True,
    ),
    "relation_net": Builtin(
        "pulseprint.identification.networks.relation:RelationNet",
        RelationSettings,
        trains="per_cell",
        features=False,
        gpu=True,
    ),
    "fingerprint": Builtin(
        "pulseprint.identification.fingerprint.method:Fingerprint", FingerprintSettings, "once"
    ),
}
CONTROLS = {
    "control_noise": Builtin("pulseprint.identification.controls:NoiseControl"),
    "control_carrier": Builtin("pulseprint.identification.controls:CarrierControl"),
    "control_power": Builtin("pulseprint.identification.controls:PowerControl"),
}
"""Run beside the methods on every data set of recordings."""

AFTER_FEATURES = {
    *("enrol_on", "false_rejection", "stranger_prior"),
    *("pulses_per_recording", "recordings_per_emitter"),
}
"""Settings that act only once the pulses are described, so that changing one keeps the features."""
