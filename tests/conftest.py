import os
from pathlib import Path

import pytest

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public recordings and ship tracks, which is not part of the project."""
    if not os.environ.get("PULSEPRINT_DATA"):
        pytest.skip("PULSEPRINT_DATA is not set")
    return Path(os.environ["PULSEPRINT_DATA"])
