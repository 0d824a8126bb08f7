"""The exceptions that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file or setting, the cause and the remedy."""


class DamagedError(InputError):
    """A file that csiray stored is missing, cut short or altered."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
