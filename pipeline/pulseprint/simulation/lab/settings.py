"""Settings of the paper's simulator. Device defaults are the typical values of its Table 1."""

from itertools import combinations
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pulseprint.files.settings import Settings

Case = Literal["constant", "f", "tau", "B", "f+tau", "f+B", "tau+B", "f+tau+B"]
CASES: tuple[Case, ...] = get_args(Case)
Leakage = Annotated[float, Field(le=0)]
Steps = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]

CUBIC_COMPRESSION_DB = 9.64  # a pure cubic compresses by 1 dB this far below its IP3
PASSBAND = 0.9  # the share of the sampled band that the receiver passes flat
SETTLING_S = 1e-7  # left after a pulse for the filters to ring down
MOST_SHARD_SAMPLES = 2**28  # 2 GB as complex64


class DdsSettings(Settings):
    phase_bits: int = Field(12, ge=2, le=48)
    amplitude_bits: int = Field(10, ge=2, le=20)
    inl_lsb: NonNegativeFloat = 3.0
    dnl_lsb: NonNegativeFloat = 0.5


class AmplifierSettings(Settings):
    """Unity gain, with all three points referred to the input."""

    p1db_dbm: float = 17.0
    ip2_dbm: float = 20.0
    ip3_dbm: float = 35.0

    @model_validator(mode="after")
    def _compression_is_reachable(self) -> Self:
        if self.p1db_dbm > self.ip3_dbm - CUBIC_COMPRESSION_DB:
            raise ValueError(f"p1db_dbm must be at least {CUBIC_COMPRESSION_DB} dB below ip3_dbm")
        return self


class MixerSettings(Settings):
    """The paper calls the mixer's signal input its RF port."""

    ip2_dbm: float = 40.0
    ip3_dbm: float = 25.0
    sideband_db: Leakage = -200.0
    input_to_output_db: Leakage = -200.0
    lo_to_output_db: Leakage = -200.0
    lo_to_input_db: Leakage = -200.0
    input_to_lo_db: Leakage = -200.0


class EmitterSettings(Settings):
    dds: DdsSettings = DdsSettings()
    if_amplifier: AmplifierSettings = AmplifierSettings()
    mixer: MixerSettings = MixerSettings()
    rf_amplifier: AmplifierSettings = AmplifierSettings()
    phase_noise_dbc_hz: tuple[float, ...] = (-85.0, -105.0, -110.0, -115.0, -135.0)


class FilterSettings(Settings):
    """A Butterworth band-pass."""

    low_hz: PositiveFloat
    high_hz: PositiveFloat
    order: int = Field(ge=1, le=12)

    @model_validator(mode="after")
    def _edges_are_in_order(self) -> Self:
        if self.low_hz >= self.high_hz:
            raise ValueError("low_hz must be below high_hz")
        return self


class ChainSettings(Settings):
    """What all transmitters share. The RF filter's edges are offsets above the LO."""

    oversampling: int = Field(4, ge=2, le=32)
    drive_dbm: float = 14.0
    lo_dbm: float = 13.0
    if_filter: FilterSettings = FilterSettings(low_hz=15e6, high_hz=200e6, order=2)
    coupling_hz: PositiveFloat = 10e6
    rf_filter: FilterSettings = FilterSettings(low_hz=5e6, high_hz=400e6, order=4)
    rf_stopband_db: Leakage = -60.0
    phase_noise_offsets_hz: tuple[PositiveFloat, ...] = Field(
        (1e3, 1e4, 1e5, 1e6, 1e7), min_length=1
    )


class ReceiverSettings(Settings):
    sample_rate_hz: PositiveFloat = 500e6
    samples: int = Field(1024, ge=64, le=65536, multiple_of=2)
    centre_above_lo_hz: float = 125e6
    lead_s: PositiveFloat = 1e-7
    arrival_jitter_s: NonNegativeFloat = 2e-9
    carrier_offset_hz: NonNegativeFloat = 5e3
    gain_spread_db: NonNegativeFloat = 3.0


class Mode(NamedTuple):
    """The working parameters of an LFM pulse."""

    frequency_hz: float
    width_s: float
    bandwidth_hz: float


def mode_name(case: Case, step: int) -> str:
    return case if case == "constant" else f"{case}:{step}"


class ModeSettings(Settings):
    """Step `k` of a case adds `k` steps to each parameter that the case names."""

    frequency_hz: PositiveFloat = 50e6
    width_s: PositiveFloat = 1e-6
    bandwidth_hz: NonNegativeFloat = 10e6
    frequency_step_hz: float = 2e6
    width_step_s: float = 8e-8
    bandwidth_step_hz: float = 2e6
    train: Steps = (1, 3, 5, 7)
    validation: Steps = (2, 6)
    test: Steps = (4, 8, 10)

    @model_validator(mode="after")
    def _splits_are_disjoint(self) -> Self:
        splits = {"train": self.train, "validation": self.validation, "test": self.test}
        for name, steps in splits.items():
            if len(set(steps)) < len(steps):
                raise ValueError(f"{name} lists a step twice")
        for first, second in combinations(splits, 2):
            if shared := set(splits[first]) & set(splits[second]):
                raise ValueError(f"{first} and {second} overlap in steps {sorted(shared)}")
        return self

    def inside(self, case: Case) -> list[str]:
        """The test modes within the range of the constant, training and validation modes."""
        heard = max(*self.train, *self.validation)
        return sorted({mode_name(case, k) for k in self.test if k < heard or case == "constant"})

    def mode(self, case: Case, step: int) -> Mode:
        changed = case.split("+")
        return Mode(
            self.frequency_hz + ("f" in changed) * step * self.frequency_step_hz,
            self.width_s + ("tau" in changed) * step * self.width_step_s,
            self.bandwidth_hz + ("B" in changed) * step * self.bandwidth_step_hz,
        )


class SimulationSettings(Settings):
    pulses_per_subset: PositiveInt = 200
    modes: ModeSettings = ModeSettings()
    chain: ChainSettings = ChainSettings()
    receiver: ReceiverSettings = ReceiverSettings()
    emitters: tuple[EmitterSettings, ...] = Field(min_length=2, max_length=200)

    @property
    def names(self) -> list[str]:
        """Emitter names, which sort in the order of the list."""
        digits = len(str(len(self.emitters)))
        return [f"radar{number + 1:0{digits}}" for number in range(len(self.emitters))]

    @property
    def steps(self) -> tuple[int, ...]:
        return (*self.modes.train, *self.modes.validation, *self.modes.test)

    @model_validator(mode="after")
    def _masks_match_offsets(self) -> Self:
        offsets = self.chain.phase_noise_offsets_hz
        if list(offsets) != sorted(set(offsets)):
            raise ValueError("chain.phase_noise_offsets_hz must increase")
        for index, emitter in enumerate(self.emitters):
            if len(emitter.phase_noise_dbc_hz) != len(offsets):
                raise ValueError(
                    f"emitters.{index}.phase_noise_dbc_hz needs a level for each of the "
                    f"{len(offsets)} chain.phase_noise_offsets_hz"
                )
        return self

    @model_validator(mode="after")
    def _shards_are_bounded(self) -> Self:
        pulses = self.pulses_per_subset * len(self.emitters) * len(self.steps)
        if pulses * self.receiver.samples > MOST_SHARD_SAMPLES:
            raise ValueError(
                f"pulses_per_subset gives shards of {pulses * self.receiver.samples:,} samples; "
                f"the limit is {MOST_SHARD_SAMPLES:,}"
            )
        return self

    @model_validator(mode="after")
    def _pulses_fit(self) -> Self:
        receiver = self.receiver
        room_s = receiver.samples / receiver.sample_rate_hz
        room_s -= receiver.lead_s + receiver.arrival_jitter_s + SETTLING_S
        half_band_hz = PASSBAND * receiver.sample_rate_hz / 2
        filters = (self.chain.if_filter, self.chain.rf_filter)
        low_hz = max(receiver.centre_above_lo_hz - half_band_hz, *(f.low_hz for f in filters))
        high_hz = min(receiver.centre_above_lo_hz + half_band_hz, *(f.high_hz for f in filters))
        if abs(receiver.centre_above_lo_hz) > receiver.sample_rate_hz / 2 * (
            self.chain.oversampling - 1
        ):
            raise ValueError("receiver.centre_above_lo_hz needs more chain.oversampling")
        for step in (0, *self.steps):
            for case in CASES:
                frequency_hz, width_s, bandwidth_hz = self.modes.mode(case, step)
                if not 0 < width_s <= room_s:
                    raise ValueError(
                        f"modes.width_s and modes.width_step_s give {width_s:.3g} s at step "
                        f"{step}, but receiver.samples leaves room for {room_s:.3g} s"
                    )
                start_hz, stop_hz = (frequency_hz + side * bandwidth_hz / 2 for side in (-1, 1))
                if not low_hz <= start_hz <= stop_hz <= high_hz:
                    raise ValueError(
                        "modes.frequency_hz, modes.bandwidth_hz and their steps "
                        "(modes.frequency_step_hz, modes.bandwidth_step_hz) sweep "
                        f"{start_hz:.3g} to {stop_hz:.3g} Hz at step {step}, outside the "
                        f"{low_hz:.3g} to {high_hz:.3g} Hz that the filters and receiver pass"
                    )
        return self
