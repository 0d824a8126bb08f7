import sys
from contextlib import contextmanager
from unittest import mock


@contextmanager
def forgetting_modules(folder):
    """Afterwards, the modules that configs found below `folder` are gone from this process."""
    try:
        with mock.patch.object(sys, "path", [*sys.path]), mock.patch("csiray.plugins._found_beside", set()):
            yield
    finally:
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
                del sys.modules[name]
