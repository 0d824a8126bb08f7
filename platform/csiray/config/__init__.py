"""The typed config tree."""

from csiray.config.loading import ConfigLike, dump_config, load_config, shipped_configs
from csiray.config.run import Config

__all__ = ["Config", "ConfigLike", "dump_config", "load_config", "shipped_configs"]
