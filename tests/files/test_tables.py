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
        "Thu, 14 Mar 2024 12:00:00 GMT",
        "14-Mar-24 12:00",
        "3/14/24 12:00",
        "2024-03-14 13:00:00.000000000 +0100 CET",
        "2024-03-14T11:59:60Z",
    ],
)
def test_date_spellings(table_of, spelling):
    times = table_of(f"time;n\n{spelling};1\n;2\n").times("time")
    assert times[0] == NOON and np.isnan(times[1])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "utf-8"])
def test_excels_encodings(table_of, encoding):
    table = table_of("name\tBearing (°)\r\nÖresund – 5€\t7\r\n".encode(encoding), ["bearing_deg"])
    assert table.text("name") == "Öresund – 5€" and table.numbers("bearing_deg") == 7


@pytest.mark.parametrize(
    ("heading", "name", "value"),
    [
        ("Range (km)", "range", 2000),
        ("RANGE [NM]", "range_m", 3704),
        ("range_ft", "range", 0.6096),
        ("Range in km", "range", 2000),
        ("Range (km)", "Range (km)", 2),
        ("Bearing / rad", "bearing_deg", 114.59156),
        ("Bearing (°T)", "bearing_deg", 2),
        ("SOG (km/h)", "sog_knots", 2 / 1.852),
        ("speed_m_s", "speed", 2),
        ("speed_ms", "speed", 2),
        ("Sample rate (MS/s)", "sample_rate_hz", 2e6),
        ("PRI (µs)", "pri_s", 2e-6),
        ("range_min", "range", None),
        ("Range (cubits)", "range", None),
        ("Bearing (km)", "bearing_deg", None),
        ("bearing", "bearing_deg", None),
    ],
)
def test_a_unit_in_a_heading(table_of, heading, name, value):
    table = table_of(f"{heading}\n2\n")
    assert (table.numbers(name)[0] if name in table else None) == pytest.approx(value)


@pytest.mark.parametrize(
    ("heading", "cells", "hours"),
    [
        ("time", "23:00:00;23:30:00;0:30:00;;1:00:00", [23, 23.5, 24.5, 25]),
        ("time", "23:45:00;0:15:00;23:45:00;0:15:00", [23.75, 24.25, 23.75, 24.25]),
        ("time", "0:06:00;23:54:00", [24.1, 23.9]),
        ("time", "1:00:00;15:00:00", [1, 15]),
        ("time", "12:00:00;20:00:00;4:00:00;13:00:00;22:00:00;5:00:00", [12, 20, 28, 37, 46, 53]),
        ("time", "9:00:00;22:00:00;2:00:00;16:00:00;10:00:00", [9, 22, 2, 16, 10]),
        ("Time (UTC)", "11:30:00 PM;12:30 AM", [23.5, 24.5]),
        ("time", "25:00:00;1:00:00;1 day, 2:00:00;-0:30:00", [25, 1, 26, -0.5]),
        ("Time (min)", "90;120", [1.5, 2]),
        ("time_s", "43200;43200.00036", [12, 12.0000001]),
    ],
)
def test_times_without_dates(table_of, heading, cells, hours):
    table = table_of("\n".join([f"{heading};n", *(c and f"{c};1" for c in cells.split(";"))]))
    np.testing.assert_allclose(table.times("time") / 3600, hours, rtol=1e-12)


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "h:mm:ss"])
def test_a_workbooks_hours_pass_24(tmp_path, number_format):
    book = openpyxl.Workbook()
    book.active.append(["time"])
    for row, days in enumerate([0.75, 1, 2.5], 2):
        book.active.cell(row, 1, days).number_format = number_format
    book.save(tmp_path / "a.xlsx")
    assert (read_table(tmp_path / "a.xlsx").times("time") / 3600).tolist() == [18, 24, 60]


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
        ("time,x\n45365.5,1\n45365.51,1\n45366.52,1\n45366.53,1\n", "count of days"),
        ("time,x\n12:30,1\n", "row 2: .*not a time"),
        (b"time,x\n1,\x81\xff\n", "is not UTF-8, UTF-16 or Windows-1252"),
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
    back = pd.read_excel(tmp_path / "out.xlsx", dtype={"=h": object})
    assert back["=h"][:3].tolist() == ["=1+1", "@x", "-5"]
    np.testing.assert_allclose(back[["x", "n"]].T, [[0.3, 0, np.nan, 1e-20], [1, np.nan, -3, 4]])


def test_a_quantity_needs_no_apostrophe(tmp_path):
    texts = ["-5 dB", "+1.5e3 m/s", "-3%", "-5+A1", "-2 cmd|x!A0", "-5 A1"]
    write_table(pd.DataFrame({"a": texts}), tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().splitlines()[1:]
    assert lines == [*texts[:3], *("'" + text for text in texts[3:])]


def test_a_workbook_holds_any_text_but_not_any_length(tmp_path):
    write_table(pd.DataFrame({"a": ["<&\a", "'=x"], "b": [True, False]}), tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").text("a").tolist() == ["<&\\x07", "'=x"]
    assert pd.read_excel(tmp_path / "a.xlsx")["b"].tolist() == [True, False]
    with pytest.raises(InputError, match="1,048,577 rows"):
        write_table(pd.DataFrame({"a": np.zeros(1 << 20)}), tmp_path / "a.xlsx")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("'\"=+-@,;|\t\n a1.é").map(str.strip), min_size=1, max_size=4))
def test_text_comes_back_as_written(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    write_table(pd.DataFrame({"n": 1, "name": names}), path)
    assert read_table(path, ["n", "name"]).text("name").tolist() == names
