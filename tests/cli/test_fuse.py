import shutil
from pathlib import Path

import pandas as pd
import pytest

from pulseprint.cli.fuse import command
from pulseprint.files.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "examples/harbour"
SMALLEST = """
classes:
  ferry:  {speed: {normal: [15, 3]}, amplitude: {rayleigh: 2}, length: {normal: [10, 2]}}
  launch: {speed: {normal: [30, 3]}, amplitude: {rayleigh: 0.5}, length: {normal: [5, 2]}}
sensors:
  radar: {reports: radar.csv, position: [0, 0], noise: {range: 15, bearing_deg: 0.2}}
  esm:   {reports: esm.csv, position: [1500, -800], noise: {bearing_deg: 1, length: 5}}
"""


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "small.yaml").write_text(SMALLEST)
    return tmp_path


def run(folder, scenario="small.yaml"):
    command(folder / scenario, folder / "out")
    return pd.read_csv(folder / "out/tracks.csv")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_second_run_replaces_every_table_of_the_first(folder):
    ais = {"time": pd.date_range("2024-03-01", periods=9, freq="10s"), "lat": 50.0, "lon": -1.0}
    pd.DataFrame(ais | {"mmsi": 235000001}).to_csv(folder / "ais.csv", index=False)
    (folder / "ais.yaml").write_text("sensors: {ais: {reports: ais.csv}}")
    first = run(folder, "ais.yaml")
    assert {"time_utc", "lat", "lon"} <= set(first)
    pd.testing.assert_frame_equal(run(folder, "ais.yaml"), first)


def test_the_example_names_its_ships(folder, capsys):
    tracks = run(folder, "scenario.yaml")
    assert ",".join(tracks).startswith("time,track,x,y,vx,vy,class,p_tug,p_ferry,p_launch,")
    declared = pd.read_csv(folder / "out/declarations.csv")
    assert sorted(declared["class"]) == ["ferry", "ferry", "launch", "tug"]
    counts = declared.set_index("identity")["emitter_count"]
    assert counts[["Aurora", "Borealis"]].tolist() == [1, 2]
    assert (declared["belief"] <= declared["probability"]).all()
    assert (declared["probability"] <= declared["plausibility"]).all()
    assert declared.filter(like="share_").sum(axis=1).tolist() == pytest.approx([1] * 4)
    reports = sum(len(pd.read_csv(path)) for path in folder.glob("*.csv"))
    assert len(pd.read_csv(folder / "out/associations.csv")) == reports
    assert "Aurora" in (folder / "out/report.html").read_text()
    assert "4 tracks" in capsys.readouterr().out


def test_tables_as_spreadsheets_save_them_give_the_same_tracks(folder):
    clean = run(folder)
    radar, esm = pd.read_csv(folder / "radar.csv"), pd.read_csv(folder / "esm.csv")
    for table in radar, esm:
        table["time"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(table["time"], unit="s")
    radar["Range (NM)"] = radar.pop("range") / 1852
    text = radar.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    (folder / "radar.csv").write_text(f"Radar log\n\n{text};;\n", "utf-8-sig", newline="\r\n")
    esm.assign(remark="x").to_excel(folder / "esm.xlsx", index=False)
    edit(folder / "small.yaml", "esm.csv", "esm.xlsx")
    edit(
        folder / "small.yaml",
        "radar.csv",
        'radar.csv, columns: {range: {from: "Range (NM)", unit: nmi}}',
    )
    saved = run(folder)
    assert saved["time_utc"][0].startswith("2024-03-01T00:00:0")
    pd.testing.assert_frame_equal(saved[clean.columns[1:]], clean.iloc[:, 1:], atol=2e-3)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("radar", "time,bearing_deg\n0,1", "has no column 'range'"),
        ("radar", "time,range,bearing_deg\n0,5,1\n1,-5,1", "row 3: range '-5' is negative"),
        ("radar", "time,range,bearing_deg\n0,5,1\nnoon,5,1", "row 3: time 'noon'"),
        ("radar", "time,range,bearing_deg\n0,5,", "row 2: bearing_deg is empty"),
        ("radar", "time,range,bearing_deg\n0,1e300,1", "row 2: range .* limit"),
        ("esm", "time,bearing_deg,length\n2024-03-01T12:00:00,1,1", "has dates"),
        ("esm", "time,bearing_deg,length\n0,1,1\n0,1,huge", "row 3: length 'huge'"),
        ("esm", "time,bearing_deg,length,x,y\n0,1,1,5,5", "row 2: .* the target's or the sensor's"),
        ("esm", "time,bearing_deg,length\n0,1,inf", "row 2: length 'inf'"),
        ("esm", "time,bearing_deg,length\n0,1,9..3", "row 2: .* lower one first"),
        (
            "esm",
            "time,bearing_deg,length,amplitude\n0,1,1,loud",
            "row 2: amplitude .* not a number",
        ),
        ("esm", "time,bearing_deg,length,class\n0,1,,fery", "row 2: .* unknown class.*'ferry'"),
        (
            "esm",
            "time,bearing_deg,length,class\n0,1,,ferry: 0.5; launch: 0.3",
            "row 2: .* sum to 0.8",
        ),
        ("esm", "time,bearing_deg,length,class\n0,1,,ferry: 2; launch: -1", "row 2: .* negative"),
    ],
)
def test_a_faulty_table_is_named_with_its_row(folder, name, text, message):
    (folder / f"{name}.csv").write_text(text)
    with pytest.raises(InputError, match=rf"{name}\.csv.*{message}"):
        run(folder)
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("length: 5}", "lenght: 5}", "esm.noise: 'lenght' .* did you mean 'length'"),
        ("range: 15", "range: -15", "radar.noise.range"),
        ("position: [0, 0]", "position: [0]", "radar.position: needs"),
        ("reports: radar.csv,", "", "radar.reports: is missing"),
        ("radar.csv", "radar.csv, columns: {range: {unit: kn}}", "range cannot be in 'kn'"),
        ("radar: {", "#", "no sensor gives a position"),
    ],
)
def test_a_faulty_scenario_is_named_with_its_key(folder, old, new, message):
    edit(folder / "small.yaml", old, new)
    with pytest.raises(InputError, match=rf"small\.yaml.*{message}"):
        run(folder)


def test_what_goes_unused_is_noted(folder, capsys):
    edit(folder / "scenario.yaml", "length: {normal: [5, 2]}", "lenght: {normal: [5, 2]}")
    edit(folder / "scenario.yaml", "[nav-1]", "[nav-9]")
    edit(folder / "esm.csv", "amplitude", "power")
    run(folder, "scenario.yaml")
    notes = capsys.readouterr().err
    assert "No sensor reports 'amplitude', 'lenght'" in notes
    assert "captures: No likelihood is given for 'nav-9'" in notes
    assert "esm: Columns ignored: 'power'" in notes


def test_no_reports_give_empty_tables(folder):
    (folder / "radar.csv").write_text("time,range,bearing_deg\n")
    assert run(folder).empty


def test_an_input_is_never_written_over(folder):
    (folder / "radar.csv").rename(folder / "tracks.csv")
    edit(folder / "small.yaml", "radar.csv", "tracks.csv")
    with pytest.raises(InputError, match="also an input"):
        command(folder / "small.yaml", folder)


def test_names_stay_text(folder, capsys):
    edit(folder / "small.yaml", "ferry:", "'=1+1 <script>[red]':")
    assert "'=1+1 <script>[red]" in set(run(folder)["class"])
    assert "<script>[red]" not in (folder / "out/report.html").read_text()
    assert "[red]" in capsys.readouterr().out
