"""The fusion studies, by name."""

STUDIES = {
    "report_levels": "pulseprint.experiments.fusion_studies.report_levels",
    "manoeuvre": "pulseprint.experiments.fusion_studies.manoeuvre",
    "wrong_sensor": "pulseprint.experiments.fusion_studies.wrong_sensor",
    "density": "pulseprint.experiments.fusion_studies.density",
    "class_calibration": "pulseprint.experiments.fusion_studies.class_calibration",
    "registration": "pulseprint.experiments.fusion_studies.registration",
}
