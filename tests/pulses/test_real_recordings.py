import numpy as np

from pulseprint.pulses.extraction import extract
from pulseprint.pulses.manifest import list_recordings, read_manifest


def test_every_annotated_burst_of_an_nb_iot_uplink_is_found(real_data):
    (entry,) = list_recordings(real_data.glob("sigmf/V16*"))
    marks, found = extract(entry, annotations=True).descriptors, extract(entry).descriptors
    apart = marks.start[1:] > marks.stop[:-1]
    starts, stops = marks.start[np.append(True, apart)], marks.stop[np.append(apart, True)]
    assert (len(starts), len(found)) == (9, 10)  # the first burst has no annotation
    np.testing.assert_allclose(found.start[1:], starts, atol=100)
    np.testing.assert_allclose(found.stop[1:], stops, atol=100)


def test_remote_controls_send_one_or_two_widths(real_data):
    widths = {"tx1": [120], "tx2": [93, 290], "tx3": [98, 200], "tx4": [62, 182], "tx5": [87, 262]}
    for entry in read_manifest(real_data / "ook433/manifest.csv"):
        pulses = extract(entry).descriptors
        pulses = pulses.take(pulses.snr_db > 3)  # some captures also hold a far transmitter
        errors = (pulses.stop - pulses.start)[:, None] / widths[entry.emitter] - 1
        assert len(pulses) > 80
        assert np.mean(np.abs(errors).min(axis=1) < 0.08) > 0.95
        assert pulses.clipped.mean() > 0.95
