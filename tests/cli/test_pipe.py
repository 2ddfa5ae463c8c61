import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from pulseprint.files.errors import InputWarning
from pulseprint.pulses import pipe
from pulseprint.pulses.manifest import Entry
from tests.pulses.signals import chirp, noise, train

LENGTH = 3_000_000
STARTS = np.arange(500, LENGTH - 200, 10_000)
COMMAND = [sys.executable, "-m", "pulseprint", "pulses", "--sample-rate", "1e6"]
PIPED = [*COMMAND, "-", "--format", "cs16", "-o", "live.csv"]


@pytest.fixture(scope="module")
def sent():
    samples = (noise(LENGTH) + train(LENGTH, STARTS, chirp(100), 25)).astype(np.complex64)
    return np.round(100 * samples.view(np.float32)).astype("<i2").tobytes()


def test_a_pipe_gives_a_files_pulses_and_a_restart_continues(sent, tmp_path):
    (tmp_path / "x.cs16").write_bytes(sent)
    subprocess.run([*COMMAND, "x.cs16", "-o", "file.csv"], cwd=tmp_path, check=True)
    for tail in (b"", b"\0"):
        subprocess.run(PIPED, input=sent + tail, cwd=tmp_path, check=True)
    whole, live = pd.read_csv(tmp_path / "file.csv"), pd.read_csv(tmp_path / "live.csv")
    assert len(whole) == len(STARTS)
    assert live["toa_s"].tolist() == 2 * whole["toa_s"].tolist()
    again = subprocess.run(
        [*COMMAND, "x.cs16", "-o", "live.csv"], cwd=tmp_path, capture_output=True
    )
    assert again.returncode == 1 and b"cannot be made again" in again.stderr
    assert abs(pd.Timestamp(live["time"][0]).timestamp() - time.time()) < 600


def test_rows_come_while_the_pipe_is_open_and_ctrl_c_keeps_the_rest(sent, tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(PIPED, cwd=tmp_path, **pipes) as command:
        command.stdin.write(sent)
        command.stdin.flush()
        assert b"pulses" in command.stdout.readline()
        assert len(pd.read_csv(tmp_path / "live.csv")) >= 100
        command.send_signal(signal.SIGINT)
        assert command.wait() == 0
        assert b"Traceback" not in command.stderr.read()
    assert len(pd.read_csv(tmp_path / "live.csv")) == len(STARTS)


@pytest.mark.parametrize(("spent_s", "warnings"), [(0.9, 0), (1.5, 2)])
def test_falling_behind_is_reported_each_time_that_the_lag_doubles(
    monkeypatch, recwarn, spent_s, warnings
):
    class Receiver:
        def chunks(self):
            return [bytes(4000)] * 12  # a second each

    now = [0.0]
    monkeypatch.setattr(pipe.time, "monotonic", lambda: now[0])
    for _ in pipe._blocks(Receiver(), Entry("-", "-", sample_rate_hz=1e3, format="cs16")):
        now[0] += spent_s
    assert [each.category for each in recwarn] == [InputWarning] * warnings
