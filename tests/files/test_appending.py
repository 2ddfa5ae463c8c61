import numpy as np
import pytest

from pulseprint.files.appending import append_columns
from pulseprint.files.errors import InputError

ROWS = {"name": np.array(["a"]), "value": np.array([1.5])}


@pytest.mark.parametrize(
    ("before", "kept"), [("", ""), ("name,va", ""), ("name,value\nb,2\nc,", "b,2\n")]
)
def test_rows_follow_the_last_whole_row(tmp_path, before, kept):
    (path := tmp_path / "rows.csv").write_text(before)
    append_columns(ROWS, path)
    append_columns(ROWS, path)
    assert path.read_text() == f"name,value\n{kept}a,1.5\na,1.5\n"


def test_a_table_of_other_columns_is_left_alone(tmp_path):
    (path := tmp_path / "rows.csv").write_text("name,value,more\nb,2")
    with pytest.raises(InputError, match="other columns"):
        append_columns(ROWS, path)
    assert path.read_text() == "name,value,more\nb,2"
