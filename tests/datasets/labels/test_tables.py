import io
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from csiray.config.labels import LabelsConfig
from csiray.datasets.labels import read_labels
from csiray.errors import InputError

PLAIN = "time,x,y\n1700000000.000000,1.5,-2\n1700000000.100000,2.5,1200.25\n1700000000.200000,3.5,4\n"
TIMES_NS = [1_700_000_000_000_000_000, 1_700_000_000_100_000_000, 1_700_000_000_200_000_000]
VALUES = [[1.5, -2], [2.5, 1200.25], [3.5, 4]]
HEADER, *ROWS = PLAIN.splitlines(keepends=True)
BODY = "".join(ROWS)
GERMAN = PLAIN.replace(",", ";").replace(".", ",")

SPELLINGS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", " | "),
    "spaces": PLAIN.replace(",", "   "),
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas between tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": "".join(f'"{line}"\n' for line in GERMAN.replace(";", '","').splitlines()),
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": PLAIN.replace("1200.25", '"1,200.25"'),
    "minus sign": PLAIN.replace("-", "\u2212"),
    "crlf and bom": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "trailing commas": PLAIN.replace("\n", ",\n"),
    "empty rows": PLAIN.replace("\n", "\n,,\n \n"),
    "empty first column": "".join("," + line for line in (HEADER, *ROWS)),
    "sep line": "sep=;\n" + GERMAN,
    "titles": "Walk 3, in the office\nExported,2024-03-05\nRate,30\n\n" + PLAIN,
    "units row": HEADER + "s,m,m\n" + BODY,
    "comments": "# " + HEADER + ROWS[0] + "# paused, twice\n" + ROWS[1] + ROWS[2],
    "footer": PLAIN + "Mean,2.5,400.75\n3 rows\n",
    "repeated header": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "repeated rows": PLAIN + BODY,
    "newest first": HEADER + "".join(reversed(ROWS)),
    "pandas index": "," + HEADER + "".join(f"{number},{row}" for number, row in enumerate(ROWS)),
    "header case and units": " Time (s) ,X [m],Y [m]\n" + BODY,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("settings", [{}, {"time": "time", "targets": ["x", "y"]}], ids=["obvious", "named"])
def test_every_spelling_gives_the_same_labels(read, spelling, settings):
    labels = read(SPELLINGS[spelling], **settings)
    assert labels.kind == "regression"
    assert labels.time_ns.tolist() == TIMES_NS
    assert labels.values.tolist() == VALUES
    assert labels.span_ns == (TIMES_NS[0], TIMES_NS[-1])


@pytest.mark.parametrize("text", [BODY, PLAIN, "Run 3\n" + BODY.replace("\n", ",\n"), GERMAN.partition("\n")[2]])
def test_columns_by_position(read, text):
    labels = read(text, time=0, targets={"north": 2, "east": 1})
    assert labels.names == ("north", "east")
    assert labels.values.tolist() == [row[::-1] for row in VALUES]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "cp850"])
def test_a_table_saved_on_windows_is_the_same(read, encoding):
    remarked = PLAIN.replace("x,y", "x,y,notes").replace("-2", "-2,Tür auf")
    assert read(remarked.encode(encoding)).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("start;end;label\n0;1;café\n".encode("cp1252"), {}),
        ("time (\u00b5s);x\n1;2\n3;4\n".encode("cp1252"), {}),
        ("time;Höhe\n1;2\n3;4\n".encode("cp1252"), {"targets": ["Höhe"]}),
        (PLAIN.encode("utf-16-le"), {}),
    ],
)
def test_an_encoding_that_matters_is_named_not_guessed(read, content, settings):
    with pytest.raises(InputError, match=r"data\.labels\.encoding"):
        read(content, **settings)


def test_a_named_encoding_is_used(read):
    assert read("start;end;label\n0;1;café\n".encode("cp1252"), encoding="cp1252").names == ("café",)


@pytest.mark.parametrize("missing", ["", "NaN", "n/a", "None", "-", "#DIV/0!"])
def test_a_missing_value_leaves_its_stretch_unlabelled(read, missing):
    labels = read(PLAIN.replace("2.5", missing))
    assert labels.values.tolist() == [VALUES[0], VALUES[2]]
    assert labels.at(np.array(TIMES_NS)).tolist() == [0, -1, 1]


def test_a_number_that_reads_two_ways_needs_the_decimal_mark(read):
    text = "time;x\n0;1,234\n1;2,345\n"
    with pytest.raises(InputError, match=r"line 2: '1,234'.*data\.labels\.decimal"):
        read(text)
    assert read(text, decimal=",").values.tolist() == [[1.234], [2.345]]
    assert read(text, decimal=".").values.tolist() == [[1234], [2345]]
    assert read(text.replace("\n1;", "\n0,5;")).values.tolist() == [[1.234], [2.345]]


def test_bookkeeping_columns_are_not_targets(read):
    assert read("frame,timestamp,x,confidence,note\n1,0.0,5,0.9,ok\n2,0.1,6,0.8,\n").names == ("x",)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("", {}, "holds no table"),
        (HEADER, {}, "holds no table"),
        (BODY, {}, "data.labels.targets.*0: 1700000000.000000, 1: 1.5"),
        ("a,b\n0,1\n1,2\n", {}, "data.labels.time.*'a', 'b'"),
        ("time,timestamp,x\n0,0,1\n1,1,2\n", {}, "several columns could be data.labels.time"),
        ("time,x,label\n0,1,sit\n1,2,sit\n", {}, "what to predict.*'time', 'x', 'label'"),
        (PLAIN, {"targets": ["z"]}, "no column 'z'.*'time', 'x', 'y'"),
        (PLAIN, {"targets": {"z": 3}}, "no column 3"),
        (PLAIN, {"time": "x", "targets": ["x"]}, "twice"),
        (PLAIN.replace("2.5", "2.5 m"), {}, "line 3: '2.5 m' is not a number"),
        (PLAIN.replace("2.5", "1e999"), {}, "line 3: '1e999' is too large"),
        (PLAIN.replace("2.5", "2,5"), {}, "line 3: has 4 cells"),
        (PLAIN.replace("1.5", '"1.5'), {}, "quote that is never closed"),
        (PLAIN.replace("1700000000.0", "about 1700000000.0"), {}, "line 2: 'about"),
        ("time,x\n1.7E+09,1\n1.7E+09,2\n1.7E+09,3\n", {}, "line 3.*all their digits"),
        ("time,x\n0,\n1,nan\n", {"targets": ["x"]}, "no row has both"),
        (b"\xd0\xcf\x11\xe0", {}, r"Save it as \.xlsx"),
        (b"PK\x03\x04 cut", {}, r"not an \.xlsx"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(read, text, settings, message):
    with pytest.raises(InputError, match=message):
        read(text, **settings)


def test_damage_gives_labels_or_a_message(read):
    random = np.random.default_rng(0)
    samples = [*SPELLINGS.values(), "start,end,label\n2024-03-15 10:00:00,15/03/2024 10:00:05,sit\n"]
    outcomes = set()
    for _ in range(1000):
        text = list(samples[random.integers(len(samples))])
        for _ in range(random.integers(1, 5)):
            text[random.integers(len(text))] = random.choice([*',;\t\n" .-:e9x#\0', "", "9" * 30])
        try:
            labels = read("".join(text))
        except InputError:
            outcomes.add("message")
        else:
            outcomes.add("labels")
            assert (labels.stop_ns[:-1] <= labels.start_ns[1:]).all()
    assert outcomes == {"labels", "message"}


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_workbooks(read):
    rows = [
        ["Session 1"],
        [],
        [None, "Time", "x"],
        [None, datetime(2023, 11, 14, 22, 13, 20, 500_000), 1.234],
    ]
    labels = read(workbook(Notes=[["Read me"]], Labels=rows), timezone="UTC")
    assert (labels.time_ns.tolist(), labels.values.tolist()) == ([1_700_000_000_500_000_000], [[1.234]])
    two = workbook(First=rows, Second=[["time", "x"], [0, 7]])
    with pytest.raises(InputError, match=r"data\.labels\.sheet.*First, Second"):
        read(two)
    assert read(two, sheet="second").values.tolist() == [[7]]


def test_real_motion_capture_is_labelled_throughout_and_its_gap_is_not_bridged(real_data):
    config = LabelsConfig(path="", time=0, targets={"x": 2, "y": 3})
    paths = sorted(real_data.glob("wsr/*/*/rx_trajectory_*.csv"))[::8]
    assert paths
    for path in paths:
        labels, rows = read_labels(str(path), config), np.loadtxt(path, delimiter=",", usecols=(0, 2, 3))
        np.testing.assert_array_equal(labels.values, rows[np.unique(rows[:, 0], return_index=True)[1], 1:])
        last = labels.span_ns[1]
        assert (labels.at(last - np.arange(0, 7e9, 1e7).astype(int)) >= 0).mean() > 0.98
        assert (labels.at(last - np.arange(9e9, 17e9, 1e7).astype(int)) == -1).all()


def test_a_column_of_days_is_known_in_any_language(read):
    text = "Datum;Uhrzeit;Ort\n14.11.2023;23:13:20,0;1,5\n14.11.2023;23:13:20,1;2,5\n"
    labels = read(text, timezone="Europe/Berlin")
    assert (labels.names, labels.time_ns.tolist()) == (("Ort",), TIMES_NS[:2])
