import pytest

from csiray.errors import InputError

UTC = {"timezone": "UTC"}
INSTANT_NS = 1_700_000_000_250_000_000


def first_time(read, text, header="time", **settings):
    return int(read(f"{header}\tx\n{text}\t1\n", **settings).time_ns[0])


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("1700000000.25", {}),
        ("1700000000,25", {}),
        ("1700000000250", {}),
        ("1700000000250000", {}),
        ("1700000000250000000", {}),
        ("1.70000000025e9", {}),
        ("1699999999", {"offset_s": 1.25}),
        ("2023-11-14T22:13:20.25Z", {}),
        ("2023-11-14 22:13:20,250", UTC),
        ("2023-11-14 22:13:20:250", UTC),
        ("20231114T221320.25", UTC),
        ("20231114221320.25", UTC),
        ("2023/11/14 22:13:20.25 UTC", {}),
        ("2023-11-15T07:13:20.25+09:00", {"timezone": "Europe/Berlin"}),
        ("2023-11-14 23:13:20.25", {"timezone": "Europe/Berlin"}),
        ("2023-11-15 07:13:20.25", {"timezone": "+09:00"}),
        ("14.11.2023 22:13:20.25", UTC),
        ("14/11/2023 22:13:20.25", UTC),
        ("11/14/2023 10:13:20.25 PM", UTC),
        ("14 Nov 2023 22:13:20.25", UTC),
        ("Wed Nov 15 2023 00:13:20.25 GMT+0200", {}),
        ("23-11-14 22:13:20.25", {"date_format": "%y-%m-%d %H:%M:%S.%f"} | UTC),
        ("11:13:20.25 PM", {"date": "2023-11-14", "timezone": "+01:00"}),
    ],
)
def test_one_instant_in_every_spelling(read, text, settings):
    assert first_time(read, text, **settings) == INSTANT_NS


@pytest.mark.parametrize("text", ["1700000000.123456789", "2023-11-14T22:13:20.123456789Z"])
def test_nanoseconds_are_exact(read, text):
    assert first_time(read, text) == 1_700_000_000_123_456_789


@pytest.mark.parametrize(
    ("text", "header", "settings"),
    [
        ("90", "time", {}),
        ("90000", "time_ms", {}),
        ("90000000", "Time (\u00b5s)", {}),
        ("90000", "t", {"time_unit": "ms"}),
        ("0:01:30", "time", {}),
        ("01:30.0", "time", {}),
        ("01:30", "time", {"date_format": "%M:%S"}),
    ],
)
def test_times_from_the_start(read, text, header, settings):
    assert first_time(read, text, header, **settings) == 90 * 10**9


def test_date_and_time_in_two_columns(read):
    assert first_time(read, "2023-11-14\t22:13:20.25", "Date\tTime", **UTC) == INSTANT_NS


def test_one_row_settles_the_order_of_day_and_month(read):
    labels = read("time,x\n12/11/2023 22:13:20.25,1\n14/11/2023 22:13:20.25,2\n", **UTC)
    assert labels.time_ns.tolist() == [INSTANT_NS - 2 * 86_400 * 10**9, INSTANT_NS]


@pytest.mark.parametrize(
    ("times", "settings", "message"),
    [
        (["01/02/2024 10:00:00"], {}, "line 2: '01/02/2024 10:00:00'.*date_format"),
        (["14/11/23 10:00:00"], {}, "order of day, month and year"),
        (["01:30"], {}, "hours or minutes"),
        (["10:00:00 PM"], {}, "no date"),
        (["2023-11-14"], {}, "no time of day"),
        (["Nov 14 22:13:20"], {}, "incomplete"),
        (["2023-11-14 22:13:20 CST"], {}, "CST names several zones"),
        (["2023-11-14 22:13:20"], {}, "names no zone"),
        (["2023-10-29 02:30:00"], {"timezone": "Europe/Berlin"}, "clocks changed"),
        (["2023-11-14 22:13:20"], {"timezone": "Berlin"}, "'Berlin' is no zone"),
        (["2023-11-14 22:13:20"], {"date_format": "%d/%m/%Y"}, "line 2.*does not match"),
        (["0", "33", "67", "100"], {}, "line 5: '100'.*time_unit"),
        (["45356.41667", "45356.41668"], {}, "spreadsheet's day number"),
        (["1700000000", "1700000001", "17000"], {}, "line 4: '17000' is years away"),
        (["1700000000000"], {"time_unit": "s"}, "time_unit"),
    ],
)
def test_unclear_times_are_refused(read, times, settings, message):
    with pytest.raises(InputError, match=message):
        read("time,x\n" + "".join(f"{time},{row}\n" for row, time in enumerate(times)), **settings)
