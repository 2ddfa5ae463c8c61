import multiprocessing
import os
import signal
import sys
import time
from multiprocessing.connection import wait

import numpy as np
import pytest

from pulseprint.files.errors import InputError
from pulseprint.pulses.jobs import for_each
from pulseprint.pulses.manifest import list_recordings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")


@pytest.fixture
def entries(tmp_path):
    for name in "abc":
        np.zeros(10, np.complex64).tofile(tmp_path / f"{name}.cf32")
    return list_recordings([tmp_path], sample_rate_hz=1)


def test_a_killed_worker_gives_a_message(entries):
    def work(entry, recording):
        if entry.path.stem == "b":
            os.kill(os.getpid(), signal.SIGKILL)
        return len(recording)

    results = list(for_each(work, entries, workers=2))
    assert "b.cf32: was not finished: a worker was killed" in str(results[1])
    assert len(results) == 3 and all(r == 10 or isinstance(r, InputError) for r in results)


def test_workers_end_with_their_parent(entries):
    reading, writing = multiprocessing.Pipe(duplex=False)

    def work(entry, recording):
        writing.send("started")
        time.sleep(60)

    parent = multiprocessing.get_context("fork").Process(
        target=lambda: list(for_each(work, entries, workers=2))
    )
    parent.start()
    writing.close()
    assert [reading.recv(), reading.recv()] == ["started"] * 2
    parent.kill()
    assert wait([reading], 30)  # the pipe ends once no worker holds it
    with pytest.raises(EOFError):
        reading.recv()
    parent.join()
