"""The import path of the Serve application, for `serve run` and `serve deploy`. `config.yaml` shows its arguments."""

from csiray.serving.deployment import application

__all__ = ["application"]
