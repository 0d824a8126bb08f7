"""A real kube-apiserver on loopback, with KubeRay's definitions but no operator and no nodes."""

import json
import secrets
import subprocess
from contextlib import ExitStack

import pytest
from tests.k8s import manifests
from tests.k8s.manifests import RAY_FOLDERS, ROOT, container, ray_object
from tests.servers import free_ports, program, wait_for

APPLY = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """Runs kubectl against the server, in which our namespace exists. `item` is its standard input."""
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    definitions = [f"--filename={manifests.definition_file(kind)}" for kind in ("RayCluster", "RayJob", "RayService")]
    client, peer, secure = free_ports(3)
    store, peers = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
    etcd = [program("etcd", "etcd"), f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    server = [program("kube-apiserver", "kubernetes-server"), f"--etcd-servers={store}", f"--secure-port={secure}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += ["--cert-dir=.", "--token-auth-file=tokens", "--authorization-mode=RBAC"]
    server += ["--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer=test"]
    server += ["--service-account-key-file=apiserver.key", "--service-account-signing-key-file=apiserver.key"]
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    (folder / "config").touch()
    command = [program("kubectl", "kubernetes-client"), f"--server=https://127.0.0.1:{secure}", f"--token={token}"]
    command += ["--certificate-authority=apiserver.crt", "--kubeconfig=config", "--cache-dir=cache"]

    def run(*arguments, item=None):
        arguments += ("--filename=-",) if item else ()
        return subprocess.run(
            [*command, *arguments], input=json.dumps(item), cwd=folder, capture_output=True, text=True
        )

    log = folder / "log"
    with log.open("a") as output, ExitStack() as stack:
        for line in (etcd, server):
            process = stack.enter_context(subprocess.Popen(line, cwd=folder, stdout=output, stderr=output))
            stack.callback(process.kill)
        wait_for(lambda: run("get", "--raw=/readyz").stdout == "ok", process, log)
        for step in (
            ["apply", "--server-side", *definitions],
            ["wait", "--for=condition=Established", "crd", "--all"],
            ["apply", "--validate=strict", "--warnings-as-errors", "--kustomize", ROOT / "k8s/namespace"],
            ["create", "serviceaccount", "default", "--namespace=csiray"],
        ):
            ended = run(*step)
            assert ended.returncode == 0, ended.stderr
        yield run


@pytest.mark.parametrize("folder", RAY_FOLDERS)
def test_it_is_accepted_and_a_typo_is_refused(kubectl, folder):
    applied = kubectl(*APPLY, "--kustomize", ROOT / "k8s" / folder)
    assert applied.returncode == 0, applied.stderr
    assert f".ray.io/{ray_object(folder)['metadata']['name']} created (server dry run)" in applied.stdout
    refused = kubectl(*APPLY, item=manifests.with_typo(ray_object(folder)))
    assert refused.returncode == 1
    assert "unknown field" in refused.stderr
    assert "resources.limit" in refused.stderr


@pytest.mark.parametrize("folder", RAY_FOLDERS)
def test_its_pods_meet_the_restricted_security_level(kubectl, folder):
    item = ray_object(folder)
    head, *_ = templates = manifests.pod_templates(item)
    # The operator adds this container to the head.
    options = manifests.cluster_spec(item)["autoscalerOptions"]
    autoscaler = {"name": "autoscaler", "image": container(head)["image"]}
    head["spec"]["containers"].append(autoscaler | {key: options[key] for key in ("securityContext", "volumeMounts")})
    for template in templates:
        metadata = template["metadata"] | {"name": "pod", "namespace": "csiray"}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
        admitted = kubectl(*APPLY, item=pod)
        assert admitted.returncode == 0, admitted.stderr
    del pod["spec"]["securityContext"]
    assert 'violates PodSecurity "restricted' in kubectl(*APPLY, item=pod).stderr
