"""How many workers a run takes, and what each one gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import ray

from csiray.cluster import capacity
from csiray.config.run import ComputeConfig
from csiray.errors import InputError

_SMALL_TRIALS_GPU_SHARE = 0.25


@dataclass(frozen=True)
class Resources:
    workers: int
    cpus: int
    gpus: int
    trials: int
    """How many trials run at a time."""
    gpus_per_trial: float
    embedded: bool

    @property
    def worker(self) -> dict[str, float]:
        return capacity.bundle(self.cpus, self.gpus)

    @property
    def trial(self) -> dict[str, float]:
        return capacity.bundle(self.cpus, self.gpus_per_trial)


def divide(
    compute: ComputeConfig, nodes: Sequence[Mapping[str, float]], *, small_trials: bool, embedded: bool = False
) -> Resources:
    """Fill in what `compute` leaves out, from the resources of the nodes that are up."""
    cpus, gpus, share = compute.cpus_per_worker or 1, compute.gpus_per_worker, compute.gpus_per_trial
    if gpus is None:
        gpus = 1 if capacity.room(nodes, capacity.bundle(cpus, 1)) else 0
    if share is None:
        share = gpus * (_SMALL_TRIALS_GPU_SHARE if small_trials else 1)
    worker_room, trial_room = (capacity.room(nodes, capacity.bundle(cpus, each)) for each in (gpus, share))
    workers = compute.workers or max(worker_room, 1)
    trials = int(workers / share) if gpus and share else workers
    if workers <= worker_room:
        trials = max(min(trials, trial_room), 1)
    return Resources(workers, cpus, gpus, trials, share, embedded)


def fit_to_cluster(compute: ComputeConfig, *, small_trials: bool, embedded: bool) -> Resources:
    """Refuses more than the cluster has, unless its autoscaler says that it can grow that far."""
    nodes = capacity.nodes_up()
    if embedded and "GPU" in nodes[0] and not _has_cuda():
        nodes = [{"CPU": nodes[0]["CPU"]}]
    resources = divide(compute, nodes, small_trials=small_trials, embedded=embedded)
    for count, bundle, name in ((resources.workers, resources.worker, "worker"), (1, resources.trial, "trial")):
        if capacity.room(nodes, bundle) < count and (embedded or not capacity.can_grow_to([bundle] * count)):
            total = {kind: sum(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU")}
            place = (
                "that PyTorch can use here"
                if embedded
                else f"on {len(nodes)} node(s), nor will an autoscaler add enough"
            )
            raise InputError(
                f"compute: {count} {name}(s) with {capacity.in_words(bundle)} each do not fit in the "
                f"{capacity.in_words(total)} {place}. Ask for less{'' if embedded else ', or enlarge the cluster'}."
            )
    return resources


def take_up(cpus: int) -> str:
    """In a worker: use the CPUs that it was given, and name its device."""
    import torch

    torch.set_num_threads(cpus)
    return "cuda" if ray.get_gpu_ids() else "cpu"


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
