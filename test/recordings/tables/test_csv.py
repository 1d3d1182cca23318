import gzip
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.tables.csv import Csv
from ood_monitor.recordings.tables.table import clock_times, value_of

CLEAN = "t,speed,motor\n0,1.5,1200\n0.25,-2.25,1300\n0.5,0.125,1400\n"
ROWS = [(0, [1.5, 1200]), (0.25, [-2.25, 1300]), (0.5, [0.125, 1400])]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + EUROPEAN,
    "thousands": EUROPEAN.replace(";12", ";1.2").replace(";13", ";1.3").replace(";14", ";1 4"),
    "quoted": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"').removesuffix('"'),
    "grouped": CLEAN.replace("1200", '"1,200"').replace("-", "\u2212"),
    "tabs": CLEAN.replace(",", "\t"),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "capitals": CLEAN.upper(),
    "title": "Run 7, on the rig, by day, in the rain, in March\n\n" + CLEAN,
    "padded title": "Run 7,,\nRate,4,\n,,\n" + CLEAN + ",,\n,,\n",
    "empty columns": "".join(f",{line},,\n\n" for line in CLEAN.splitlines()),
}


def read(tmp_path, text, expected=("t", "speed", "motor"), encoding="utf-8"):
    (path := tmp_path / "log.csv").write_bytes(text.encode(encoding))
    return rows_of(path, expected)


def rows_of(path, expected=()):
    table = Csv(path, expected=expected)
    names, rows = [table.find("speed"), table.find("motor")], []
    for times, frame in table.timed(names, ["t"], 1.0, None):
        cells = np.transpose([table.numbers(frame[name]) for name in names])
        rows += zip(times.tolist(), cells.tolist(), strict=True)
    return rows, list(dict.fromkeys(table.notes))


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("expected", [(), ("t", "speed", "motor")])
def test_every_way_of_saving_gives_the_same_rows(tmp_path, form, expected):
    assert read(tmp_path, SAVED[form], expected) == (ROWS, [])


def test_rows_that_are_not_data_are_skipped_and_counted(tmp_path):
    text = CLEAN.replace("motor\n", "motor\ns,m/s,rpm\n") + "Total,1,2\n0.75,3"
    rows, notes = read(tmp_path, text)
    assert rows == ROWS
    assert "line 7, cut short" in notes[0]
    assert "2 rows with no time in `t`, the first at line 2" in notes[1]


@pytest.mark.parametrize("zeros", [100, 200_000])
def test_a_table_that_ends_in_zeros_gives_its_whole_rows(tmp_path, zeros):
    rows, [note] = read(tmp_path, CLEAN + "0.75,3,15" + "\0" * zeros)
    assert rows == ROWS
    assert "skipped line 5, cut short or with zero bytes" in note


@pytest.mark.parametrize("later", [5, 30_000])
def test_a_stray_quote_does_not_swallow_rows(tmp_path, later):
    start = CLEAN + "1,2,3\n" * 200
    with pytest.raises(MonitorError, match='line 205: a `"` is not closed'):
        read(tmp_path, start + '"' + "1,2,3\n" * later)


def test_a_gzipped_table_is_read_as_far_as_it_goes(tmp_path):
    text = CLEAN + "".join(f"{i},{i * i},{i**3}\n" for i in range(1, 9000))
    (path := tmp_path / "log.csv.gz").write_bytes(packed := gzip.compress(text.encode()))
    whole, notes = rows_of(path)
    assert (whole[:3], len(whole), notes) == (ROWS, 9002, [])
    path.write_bytes(packed[: len(packed) // 2])
    rows, notes = rows_of(path)
    assert len(rows) > 3000
    assert rows == whole[: len(rows)]
    assert "truncated" in notes[0]


def test_a_remark_may_have_several_lines(tmp_path):
    text = CLEAN.replace("motor", "motor,remark").replace("1300", '1300,"slips,\nthen grips"')
    assert read(tmp_path, text.replace("1400", "1400,")) == (ROWS, [])


def test_a_blank_is_nan_and_never_zero(tmp_path):
    rows, _ = read(tmp_path, "t,speed,motor\n0,,#N/A\n1,TRUE\n2,1,1\n")
    assert str(rows) == "[(0.0, [nan, nan]), (1.0, [1.0, nan]), (2.0, [1.0, 1.0])]"


def test_in_a_column_of_words_only_an_empty_cell_is_blank(tmp_path):
    (path := tmp_path / "log.csv").write_text("t,load\n0,full\n1,None\n2,\n3,2\n")
    table = Csv(path)
    assert str(table.values(table.head["load"], True).tolist()) == "['full', 'None', nan, 2.0]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of column names"),
        ("0,1,2\n1,2,3\n", "no row of column names"),
        ("0,imu_link,2\n1,imu_link,3\n", "needs a header"),
        (CLEAN.replace("speed", "sped"), "no column `speed`. Did you mean `sped`.*t, sped, motor"),
        (CLEAN.replace("motor", "speed"), "2 columns are `speed`"),
        (CLEAN.replace("1300", "fast"), "line 3, column `motor`: `fast` is not a number"),
        (CLEAN.replace("-2.25", "-2,25"), "line 3: more cells than the 3"),
        ("t;speed;motor\n0;1,234;5\n", "line 2, column `speed`: `1,234` is ambiguous"),
        ("t,speed,motor\n01/02/2024 10:00,1,2\n", "holds no times"),
    ],
)
def test_a_bad_table_gets_a_message_that_names_the_cause(tmp_path, text, message):
    with pytest.raises(MonitorError, match=message):
        read(tmp_path, text)


def test_utf_16_is_named_as_the_cause(tmp_path):
    with pytest.raises(MonitorError, match="CSV UTF-8"):
        read(tmp_path, CLEAN, encoding="utf-16")


def test_clock_times():
    def clock_time(cell):
        return clock_times([cell])[0]

    assert clock_time("10:15:02,5") == 36902.5
    assert clock_time("15:02.5") == 902.5
    assert clock_time("1970-01-02 00:00:01.25") == 86401.25
    assert clock_time("1970-01-02T01:00:01+01:00") == clock_time("1970-01-02T00:00:01Z") == 86401
    assert clock_time("1970/01/02/00:00:01.5") == clock_time("1 days 00:00:01.5") == 86401.5
    assert clock_time("1970-01-02") == 86400
    assert all(math.isnan(clock_time(cell)) for cell in ("1970-13-02 00:00:01", "", "12", "x"))


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["", ",", ".17E"]))
def test_a_number_reads_back_in_either_convention(value, style):
    text = format(value, style)
    assert value_of(text, ".") == value
    assert value_of(text.translate(str.maketrans(".,", ",.")), ",") == value
    assert math.isnan(value_of(" ", None))
