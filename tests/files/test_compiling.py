import os
import subprocess
import sys

KERNEL = """
from pulseprint.files.compiling import njit

@njit(cache=True)
def twice(x):
    return 2 * x

print(twice(21), sum(twice.stats.cache_hits.values()))
"""


def test_kernels_are_cached_with_no_writable_home_or_package(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # not even root can make a folder there
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    environment = os.environ | folders | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, tmp_path / "kernel.py"]
    for hits in (0, 1):
        assert subprocess.check_output(command, env=environment, text=True) == f"42 {hits}\n"
