"""From files' names to a pattern with fields."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

_TOKENS = re.compile(r"[A-Za-z]+|\d+|.")


def usual_names(names: Sequence[str]) -> list[str]:
    """The names that have the commonest depth and suffix."""
    kinds = [(name.count("/"), PurePosixPath(name).suffix.lower()) for name in names]
    usual = Counter(kinds).most_common(1)[0][0]
    return [name for name, kind in zip(names, kinds, strict=True) if kind == usual]


def common_pattern(names: Sequence[str]) -> list[tuple[str, str] | str]:
    """For each path part: its text if all names agree there, else the text before and after what varies."""
    parts: list[tuple[str, str] | str] = []
    for texts in zip(*(name.split("/") for name in names), strict=True):
        if len(set(texts)) == 1:
            parts.append(texts[0])
            continue
        tokens = [_TOKENS.findall(text) for text in texts]
        room = min(map(len, tokens)) - 1
        before = _shared_start(tokens)[:room]
        after = _shared_start([own[::-1] for own in tokens])[: room - len(before)]
        parts.append(("".join(before), "".join(after[::-1])))
    return parts


def pattern_for_each(candidates: Sequence[str], recordings: Sequence[Mapping[str, str]]) -> str | None:
    """A pattern that names one of `candidates` for each recording's fields, and as many different ones as can be."""
    known, best, most = set(candidates), None, 0
    fields = list(recordings[0].items())
    for pattern in dict.fromkeys(pattern for name in candidates for pattern in _with_fields(name, fields)):
        # A name without fields is one file for all the recordings, so they need not be gone through.
        tried = recordings if "{" in pattern else recordings[:1]
        if not all(pattern.format_map(own) in known for own in tried):
            continue
        if (count := len({pattern.format_map(own) for own in tried})) > most:
            best, most = pattern, count
    return best


def _shared_start(tokens: list[list[str]]) -> list[str]:
    return [same[0] for same in takewhile(lambda column: len(set(column)) == 1, zip(*tokens, strict=False))]


def _with_fields(name: str, fields: list[tuple[str, str]]) -> list[str]:
    """`name` with each field put in at one of the places where its value stands, at all of them, or nowhere."""
    if not fields:
        return [name]
    value, mark = fields[0][1], f"{{{fields[0][0]}}}"
    places = [match.start() for match in re.finditer(re.escape(value), name)]
    spellings = {name, name.replace(value, mark), *(name[:at] + mark + name[at + len(value) :] for at in places)}
    marks = re.compile(r"\{\w*\{")
    return [own for one in sorted(spellings) if not marks.search(one) for own in _with_fields(one, fields[1:])]
