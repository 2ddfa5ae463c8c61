from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulseprint.files import sheets
from pulseprint.files.errors import InputError
from pulseprint.files.tables import read_table, write_table

COLUMNS = ["time", "name", "range_m"]
NOON = datetime(2024, 3, 14, 12, tzinfo=UTC).timestamp()


@pytest.fixture
def table_of(tmp_path):
    def read(content, required=()):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, required)

    return read


def assert_clean(table):
    assert table.times("time").tolist() == [0.5, 2]
    assert table.text("name").tolist() == ["007", "NA"]
    assert table.numbers("range_m").tolist() == [1234.5, -3]


@pytest.mark.parametrize(
    "content",
    [
        "time,name,range_m\n0.5,007,1234.5\n2,NA,-3",
        "\ufefftime;name;range_m\r\n0,5;007;1.234,5\r\n2;NA;-3\r\n",
        "sep=;\ntime;name;range_m;\n0,5;007;1 234,5;\n;;;\n2;NA;−3;\n",
        " Time \tNAME\tRange (m)\r0.5\t 007 \t1234.5\r2.0\tNA\t-3\r",
        'A, title, with, commas\ntime,noon\n\ntime, name, RangeM\n.5, "007", "1,234.5"\n \n2,NA,-3',
        "range_m|time|name\n1234.5|0:00:00.5|007|\n-3|0:00:02|NA|\n",
        "time,name,range_m\n0.5,007,1234.5\n2,NA,-3\nTotal,,1231.5\n",
    ],
)
def test_tables_as_people_save_them(table_of, content):
    assert_clean(table_of(content, COLUMNS))


def test_a_workbook_with_the_table_on_a_later_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on", "the", "trial", "day"])
    sheet = book.create_sheet()
    for row in (["Title"], [], [None, *COLUMNS, "seen"], [None, 0.5, "007", 1234.5], []):
        sheet.append(row)
    sheet.append([None, 2, "NA", "-3", datetime(2024, 3, 14, 12)])
    book.save(tmp_path / "book.XLSX")
    table = read_table(tmp_path / "book.XLSX", COLUMNS)
    assert_clean(table)
    assert table.rows.tolist() == [4, 6]
    assert table.notes() == ["Columns ignored: 'seen'"]
    assert table.times("seen")[1] == NOON
    assert table.is_dated("seen") and not table.is_dated("time")


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-14T12:00:00",
        "2024-03-14 17:30:00+0530",
        "20240314T120000Z",
        "2024-03-14 12:00:00 UTC",
        "2024/3/14 12:00",
        "14/03/2024 12:00:00",
        "3/14/2024 12:00:00 PM",
        "14.03.2024 12:00",
        "14 Mar 2024 12:00",
        "March 14, 2024 12:00",
    ],
)
def test_date_spellings(table_of, spelling):
    times = table_of(f"time;n\n{spelling};1\n;2\n").times("time")
    assert times[0] == NOON and np.isnan(times[1])


def test_other_cells_settle_what_one_leaves_open(table_of):
    assert np.diff(table_of("time\n02/03/2024\n13/03/2024\n").times("time")) == 11 * 86400
    assert table_of("a;b\n1,234;0,5\n").numbers("a") == 1.234
    assert table_of("a;b\n1.234;0,5\n").numbers("a") == 1234
    assert table_of('a,b\n"1,234",0.5\n').numbers("a") == 1234
    assert table_of('a,b\n1.234,"1,2"\n').numbers("a") == 1.234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("tiem,x\n1,2\n", "no column 'time'.*did you mean 'tiem'"),
        ("time,time,x\n1,2,3\n", "2 columns named 'time'"),
        ("title\n\ntime,x\n1,2\n\n3,oops\n", "row 6: x 'oops' is not a number"),
        ("time,x\n1,2\n3,\n", "row 3: x is empty"),
        ("time,x\n1,inf\n", "row 2: x 'inf' is not finite"),
        ("time,x\ns,m\n1,2\n", "row 2: .*units"),
        ('time,x\n1,"1,234"\n', "could be 1234 or 1.234"),
        ('time,x\n1,"1,5"\n2,1.234\n', "row 3: .*could be"),
        ("time,x\n1,2,5\n", "row 2: more cells than headings"),
        ("time,x\n" + "1,2\n" * 60 + "1,2,3,4,5\n", "row 62: more cells than headings"),
        ('time,x\n1,2\n3,"4\n5,6\n', "row 3: a quote is never closed"),
        ("time,x\n01/02/2024,1\n", "row 2: .*day or the month"),
        ("time,x\n2024-02-30,1\n", "row 2: .*not a date"),
        ("time,x\n2024-02-03T00:00,1\n17,1\n", "row 3: .*not a date"),
        ("time,x\n45365.5,1\n45365.50006,1\n", "count of days"),
        ("time,x\n1,é\n".encode("latin-1"), "line 2 is not UTF-8"),
        ("time,x\n1,2\x003\n", "line 2 holds a NUL"),
        ("time,x" + "," * 10_000 + "\n" * 10_000, "almost empty"),
        ("time,x" + "," * 20_000, "limit of 16,384"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(table_of, content, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        table = table_of(content, ["time", "x"])
        table.times("time")
        table.numbers("x", required=True)


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    (tmp_path / "cut.xlsx").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="not a readable"):
        read_table(tmp_path / "cut.xlsx")
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    write_table(pd.DataFrame({"a": ["x" * 30_000]}), tmp_path / "packed.xlsx")
    monkeypatch.setattr(sheets, "MOST_BYTES", 20_000)
    with pytest.raises(InputError, match="unpacks to more"):
        read_table(tmp_path / "packed.xlsx")


def test_what_is_written(tmp_path):
    frame = pd.DataFrame(
        {
            "=h": ["=1+1", "@x", "-5", None],
            "x": [0.1 + 0.2, -0.0, np.nan, 1e-20],
            "n": pd.array([1, None, -3, 4], dtype="Int64"),
        }
    )
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "'=h,x,n\n'=1+1,0.3,1\n'@x,0,\n-5,,-3\n,1e-20,4\n"
    write_table(frame, tmp_path / "out.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    assert "f" not in {cell.data_type for row in rows for cell in row}
    assert read_table(tmp_path / "out.xlsx").text("=h").tolist() == ["=1+1", "@x", "-5", ""]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("'\"=+-@,;|\t\n a1.é").map(str.strip), min_size=1, max_size=4))
def test_text_comes_back_as_written(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    write_table(pd.DataFrame({"n": 1, "name": names}), path)
    assert read_table(path, ["n", "name"]).text("name").tolist() == names
