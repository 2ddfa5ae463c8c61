"""The sizes of the fusion studies."""

from pydantic import Field, PositiveInt

from pulseprint.files.settings import Settings


class FusionStudySettings(Settings):
    """Scenes of manoeuvring ships, seen with 90% detection and 50 clutter plots a scan."""

    seed: int = Field(default=4162, ge=0)
    scenes: int = Field(default=12, ge=1)  # for each setting of a study
    targets: int = Field(default=25, ge=1)  # in a scene
    duration_s: float = Field(default=120.0, ge=20)  # of a scene; the radar scans every 2 s
    densities: tuple[PositiveInt, ...] = (10, 25, 50, 100, 200)  # targets, in `density`
    biases_deg: tuple[float, ...] = (0, 0.5, 2, 5)  # of bearings, in `registration`
    calibration_scenes: int = Field(default=70, ge=1)
    calibration_targets: int = Field(default=50, ge=1)
