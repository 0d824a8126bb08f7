"""How a benchmark reports. Each row is printed, and appended to the file that `page.py` names."""

import json
import os
import sys

ROWS_VARIABLE = "CSIRAY_BENCHMARK_ROWS"
SKIPPED = 77


def compare(what, ours, peer, theirs, unit, aim=2):
    """csiray beside a peer. A unit that ends in "/s" is a rate, and any other a cost. `aim` is the least ratio."""
    _report({"what": what, "value": _kept(ours), "unit": unit, "peer": peer, "theirs": _kept(theirs), "aim": aim})


def figure(what, value, unit, at_most=None, at_least=None):
    """A figure with no peer. Those of one `what` share a line of the page."""
    _report({"what": what, "value": _kept(value), "unit": unit, "at_most": at_most, "at_least": at_least})


def skip(reason):
    print(f"Skipped: {reason}")
    sys.exit(SKIPPED)


def ratio(row):
    """How many times better than the peer."""
    return row["value"] / row["theirs"] if row["unit"].endswith("/s") else row["theirs"] / row["value"]


def amount(value, unit=""):
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number} {unit}".rstrip()


def describe(row):
    line = f"{row['what']}: {amount(row['value'], row['unit'])}"
    if "peer" in row:
        line += f" against {amount(row['theirs'], row['unit'])} for {row['peer']}, a ratio of {ratio(row):.2f}"
    return line


def missed_aim(row):
    """The aim in words, if the row falls short of it."""
    if "aim" in row and ratio(row) < row["aim"]:
        return amount(row["aim"])
    if "at_most" in row and row["value"] > row["at_most"]:
        return f"at most {amount(row['at_most'])}"
    if "at_least" in row and row["value"] < row["at_least"]:
        return f"at least {amount(row['at_least'])}"
    return None


def _kept(value):
    return float(f"{value:.7g}")


def _report(row):
    row = {name: value for name, value in row.items() if value is not None}
    print(describe(row), flush=True)
    if path := os.environ.get(ROWS_VARIABLE):
        with open(path, "a") as file:
            print(json.dumps(row), file=file)
