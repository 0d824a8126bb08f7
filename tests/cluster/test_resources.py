import pytest

from csiray.cluster.capacity import room
from csiray.cluster.resources import divide
from csiray.config.run import ComputeConfig

HEAD, CPUS, GPUS = {"memory": 1}, {"CPU": 8}, {"CPU": 16, "GPU": 2}


@pytest.mark.parametrize(
    ("compute", "nodes", "small", "expected"),
    [
        ({}, [CPUS, CPUS], True, (16, 0, 16, 0)),
        ({"cpus_per_worker": 3}, [CPUS, CPUS], True, (4, 0, 4, 0)),
        ({}, [HEAD, CPUS, GPUS], True, (2, 1, 8, 0.25)),
        ({}, [HEAD, CPUS, GPUS], False, (2, 1, 2, 1)),
        ({"cpus_per_worker": 4}, [GPUS], True, (2, 1, 4, 0.25)),
        ({"workers": 1}, [GPUS], True, (1, 1, 4, 0.25)),
        ({"gpus_per_trial": 0.3}, [GPUS], False, (2, 1, 6, 0.3)),
        ({"gpus_per_worker": 0}, [GPUS], True, (16, 0, 16, 0)),
        ({}, [HEAD], True, (1, 0, 1, 0)),
        ({"workers": 4, "gpus_per_worker": 1}, [HEAD], True, (4, 1, 16, 0.25)),
    ],
)
def test_workers_and_trials_fill_the_nodes(compute, nodes, small, expected):
    resources = divide(ComputeConfig(**compute), nodes, small_trials=small)
    assert (resources.workers, resources.gpus, resources.trials, resources.gpus_per_trial) == expected


def test_nothing_spans_nodes_or_gpus():
    assert room([CPUS, CPUS], {"CPU": 9}) == 0
    assert room([GPUS], {"CPU": 1, "GPU": 0.6}) == 2
