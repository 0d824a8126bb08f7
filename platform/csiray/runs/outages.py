"""Riding out a store that goes away. All work is keyed, so a stage that failed is simply run again."""

import time
from collections.abc import Callable
from typing import TypeVar

from csiray.progress import say

Result = TypeVar("Result")

_PATIENCE_S = 600.0
_POLL_S = 2.0
_UNEXPLAINED_RETRIES = 2


def through_outages(stage: Callable[[], Result], probe: Callable[[], None]) -> Result:
    """Run `stage`, and again after each outage. `probe` raises OSError while one lasts.

    An outage shows as any library's error, and may be over by the time that the error arrives.
    """
    retries = _UNEXPLAINED_RETRIES
    while True:
        try:
            return stage()
        except Exception as error:
            if _waited_for(probe):
                retries = _UNEXPLAINED_RETRIES
            elif isinstance(error, OSError) and retries:
                retries -= 1
                say(f"Going on after an error: {error}")
            else:
                raise


def _waited_for(probe: Callable[[], None]) -> bool:
    deadline, waited = time.monotonic() + _PATIENCE_S, False
    while True:
        try:
            probe()
        except OSError as error:
            if time.monotonic() > deadline:
                raise OSError(f"The storage has been away for {_PATIENCE_S / 60:g} minutes: {error}") from error
            if not waited:
                say(f"Waiting up to {_PATIENCE_S / 60:g} minutes for the storage: {error}")
            waited = True
            time.sleep(_POLL_S)
        else:
            if waited:
                say("The storage is back.")
            return waited
