"""Making a dataset on Ray Data, simulating its captures first if it has none."""

from functools import partial

from csiray import simulate, storage
from csiray.cluster.data import run_shards
from csiray.config.data import DataConfig, Protocol
from csiray.datasets.planning import dataset_key, describe_dataset, offset_hint, plan_dataset
from csiray.datasets.recordings import find_recordings
from csiray.datasets.store import MANIFEST, Dataset, dataset_folder, write_manifest, write_shard
from csiray.progress import say


def prepare_dataset(data: DataConfig, protocol: Protocol, run: str) -> Dataset:
    data = _with_captures(data, run)
    recordings = find_recordings(data)
    key = dataset_key(data, protocol, recordings)
    folder, hints = dataset_folder(run, key), []
    if not storage.exists(storage.join(folder, MANIFEST)):
        plan = plan_dataset(data, protocol, recordings, partial(run_shards, "Reading"))
        shards = [partial(write_shard, folder, f"{number:05}", shard) for number, shard in enumerate(plan.shards)]
        write_manifest(folder, key, plan, [part for parts in run_shards("Shards", shards) for part in parts])
        hints = offset_hint(data, recordings, Dataset(folder))
    dataset = Dataset(folder)
    say("\n".join(describe_dataset(dataset.manifest) + hints))
    return dataset


def _with_captures(data: DataConfig, run: str) -> DataConfig:
    if data.root is not None or data.simulate is None:
        return data
    scene = data.simulate
    root = storage.join(run, "simulated", storage.key_of(simulate.VERSION, scene.plain()))
    if not simulate.is_simulated(root):
        say(f"Simulating the {scene.scene} scene")
        simulate.simulate(scene.scene, root, seconds=scene.seconds, seed=scene.seed)
    return data.model_copy(update={"root": root})
