"""Ray's own autoscaler, with a head that has no CPU as on KubeRay. Its nodes are processes of this machine."""

import pytest
import yaml
from tests.cluster.nodes import head_node
from tests.local import tiny_config
from tests.servers import free_ports, plain_ray

from csiray.runs.folder import Run

pytestmark = [pytest.mark.ray, plain_ray]

HEAD_ID = "f" * 51 + "0" * 5
SCALING = {
    "cluster_name": "test",
    "max_workers": 2,
    "idle_timeout_minutes": 10,
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    **{
        f"{kind}_commands": [] for kind in ("setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray")
    },
    "provider": {
        # As type fake_multinode, it would read a file of defaults that Ray's wheel lacks.
        "type": "external",
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "launch_multiple": True,
        "head_node_id": HEAD_ID,
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "cpu": {"resources": {"CPU": 1, "object_store_memory": 2**27}, "node_config": {}, "max_workers": 2},
    },
}


@pytest.fixture(scope="module")
def nodes(all_faults, tmp_path_factory):
    folder = tmp_path_factory.mktemp("autoscaler")
    (port,) = free_ports(1)
    provider = SCALING["provider"] | {"gcs_address": f"127.0.0.1:{port}"}
    (folder / "scaling.yaml").write_text(yaml.safe_dump(SCALING | {"provider": provider}))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("RAY_FAKE_CLUSTER", "RAY_enable_autoscaler_v2", "AUTOSCALER_UPDATE_INTERVAL_S"):
            patch.setenv(name, "1")
        own = {"RAY_CLOUD_INSTANCE_ID": HEAD_ID, "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID}
        options = {"num_cpus": 0, "autoscaling_config": str(folder / "scaling.yaml"), "env_vars": own}
        with head_node(folder, gcs_server_port=port, **options) as nodes:
            yield nodes


@pytest.mark.parametrize("compute", ["workers=3", "gpus_per_worker=1", "cpus_per_worker=2"])
def test_more_than_the_autoscaler_may_add_is_refused(nodes, compute, tmp_path):
    status, said = nodes.run("run", tiny_config("office"), tmp_path, f"compute.{compute}")
    assert status == 2
    assert "on 1 node(s), nor will an autoscaler add enough" in said


def test_a_run_waits_for_its_nodes(nodes, tmp_path):
    config = tiny_config("office", methods=["crossl_sma"], seeds=[1, 2], sweep={"trials": 2})
    status, said = nodes.run("evaluate", config, tmp_path, "compute.workers=2", "evaluation.max_subsets=1")
    assert status == 0, said
    assert len(Run(tmp_path).manifest.cells) == 2
