"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message names the file or setting, the cause and the remedy."""
