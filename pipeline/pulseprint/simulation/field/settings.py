"""What `pulseprint simulate` writes."""

from typing import Literal

from pydantic import Field

from pulseprint.files.settings import Settings

WaveformName = Literal["lfm_up", "lfm_down", "nlfm", "barker", "frank", "plain"]
ChannelName = Literal["open_sea", "coast", "harbour", "airborne"]


class DataSetSettings(Settings):
    """Labelled recordings of one population of field radars."""

    seed: int = Field(default=0, ge=0)
    emitters: int = Field(default=5, ge=1, le=1000)  # radars to enrol
    strangers: int = Field(
        default=1, ge=0, le=1000
    )  # radars that appear only among the new recordings
    recordings: int = Field(default=1, ge=1, le=1000)  # of each radar in each enrolment mode
    pulses: int = Field(default=24, ge=1, le=200_000)  # in each train; about 100 kB a pulse
    snr_db: float = Field(default=20.0, ge=-20, le=60)
    waveform: WaveformName = "lfm_up"
    channel: ChannelName = "open_sea"
    transmitter: Literal["solid_state", "magnetron"] = "solid_state"
    rotating: bool = False  # whether the radars' antennas sweep past the receiver
    clip_db: float | None = Field(default=None, ge=0, le=80)  # full scale, over the noise
