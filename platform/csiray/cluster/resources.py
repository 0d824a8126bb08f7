"""How many workers a run takes, and what each one gets."""

from dataclasses import dataclass

import ray

from csiray.config.run import ComputeConfig
from csiray.errors import InputError


@dataclass(frozen=True)
class Resources:
    workers: int
    cpus: int
    gpus: int
    trials: int
    """How many trials run at a time."""
    gpus_per_trial: float
    embedded: bool


def fit_to_cluster(compute: ComputeConfig, *, embedded: bool) -> Resources:
    """Fill in what `compute` leaves out. Refuses more than an embedded Ray has; a cluster may yet grow."""
    cluster = ray.cluster_resources()
    total_cpus, total_gpus = int(cluster.get("CPU", 0)), int(cluster.get("GPU", 0))
    cpus = compute.cpus_per_worker or 1
    gpus = min(total_gpus, 1) if compute.gpus_per_worker is None else compute.gpus_per_worker
    gpus_per_trial = gpus if compute.gpus_per_trial is None else compute.gpus_per_trial

    def room(gpus_each: float) -> int:
        return min(total_cpus // cpus, int(total_gpus / gpus_each)) if gpus_each else total_cpus // cpus

    workers = compute.workers or max(room(gpus), 1)
    if embedded and (workers > room(gpus) or not room(gpus_per_trial)):
        raise InputError(
            f"compute: {workers} worker(s) with {cpus} CPU(s) and {max(gpus, gpus_per_trial):g} GPU(s) each do not fit "
            f"in {total_cpus} CPU(s) and {total_gpus} GPU(s). Ask for less, or leave `compute` out."
        )
    trials = compute.workers if compute.workers and gpus_per_trial == gpus else max(room(gpus_per_trial), 1)
    return Resources(workers, cpus, gpus, trials, gpus_per_trial, embedded)


def take_up(cpus: int) -> str:
    """In a worker: use the CPUs that it was given, and name its device."""
    import torch

    torch.set_num_threads(cpus)
    return "cuda" if ray.get_gpu_ids() else "cpu"
