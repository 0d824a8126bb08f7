import pickle
from itertools import count

import pytest

from csiray.config import load_config
from csiray.datasets.clips import plan_clips
from csiray.datasets.recordings import find_recordings
from csiray.datasets.store import Dataset, write_manifest, write_shard


def run(tasks):
    return [pickle.loads(pickle.dumps(task))() for task in tasks]


@pytest.fixture
def prepare(tmp_path_factory):
    """The stored dataset of a shipped config's name, or of a `data` section."""
    numbers = count()

    def prepare(config, root, *overrides):
        source = config if isinstance(config, str) else {"data": config}
        config = load_config(source, [f"data.root={root}", *overrides])
        plan = plan_clips(config.data, config.protocol, find_recordings(config.data), run)
        folder = str(tmp_path_factory.mktemp("dataset"))
        shards = pickle.loads(pickle.dumps(plan.shards))
        parts = [part for shard in shards for part in write_shard(folder, str(next(numbers)), shard)]
        write_manifest(folder, "key", plan, parts)
        return Dataset(folder)

    return prepare
