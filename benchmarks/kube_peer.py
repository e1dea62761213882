"""Measure how fast a real kube-scheduler drains a queue of pending pods.

Needs etcd, kube-apiserver and kube-scheduler in --bin (conda-forge packages
`kubernetes-server` and `etcd`) and openssl. Everything listens on loopback and
is stopped at the end. Pods are queued before the scheduler starts, and the rate
is taken between its first and last binding, so start-up is not counted.
"""

import argparse
import contextlib
import http.client
import json
import re
import secrets
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.servers import free_port

TOKEN = secrets.token_hex(16)
SELF_SIGNED = ssl._create_unverified_context()
BOUND = re.compile(r'^scheduler_schedule_attempts_total\{.*result="scheduled"\} (\S+)', re.M)


def connect(port: int) -> http.client.HTTPSConnection:
    return http.client.HTTPSConnection("127.0.0.1", port, context=SELF_SIGNED, timeout=30)


def send(connection: http.client.HTTPSConnection, path: str, body: object = None) -> str:
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
    reply = connection.getresponse()
    text = reply.read().decode()
    if reply.status >= 300:
        raise OSError(f"{path}: {reply.status} {text[:200]}")
    return text


def get_when_ready(port: int, path: str) -> str:
    for _ in range(600):
        with contextlib.suppress(OSError):
            return send(connect(port), path)
        time.sleep(0.2)
    raise TimeoutError(f"nothing answered {path}")


def create_all(port: int, path: str, bodies: list[dict]) -> None:
    def create(share: list[dict]) -> None:
        connection = connect(port)
        for body in share:
            send(connection, path, body)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, [bodies[i::8] for i in range(8)]))


def node(index: int) -> dict:
    size = {"cpu": "64", "memory": "256Gi", "pods": "250"}
    return {
        "metadata": {"name": f"host-{index}"},
        "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def pod(index: int) -> dict:
    wants = {"requests": {"cpu": "1", "memory": "2Gi"}}
    return {
        "metadata": {"name": f"vm-{index}"},
        "spec": {"containers": [{"name": "vm", "image": "none", "resources": wants}]},
    }


@contextlib.contextmanager
def running(log: Path, *command: object) -> Iterator[None]:
    with log.open("w") as out:
        process = subprocess.Popen([str(word) for word in command], stdout=out, stderr=out)
    try:
        yield
    finally:
        process.kill()
        process.wait()


def write_scheduler_config(home: Path, api_port: int) -> Path:
    (home / "kubeconfig").write_text(
        json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "local",
                "clusters": [
                    {
                        "name": "local",
                        "cluster": {"server": f"https://127.0.0.1:{api_port}", "insecure-skip-tls-verify": True},
                    }
                ],
                "users": [{"name": "local", "user": {"token": TOKEN}}],
                "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            }
        )
    )
    config = home / "scheduler.json"
    config.write_text(
        json.dumps(
            {
                "apiVersion": "kubescheduler.config.k8s.io/v1",
                "kind": "KubeSchedulerConfiguration",
                "leaderElection": {"leaderElect": False},
                # The default client limit of 50 requests a second would be all that we measured.
                "clientConnection": {"kubeconfig": str(home / "kubeconfig"), "qps": 10000, "burst": 10000},
            }
        )
    )
    return config


def drain_rate(port: int, pods: int) -> float:
    first = None
    deadline = time.monotonic() + 240
    while time.monotonic() < deadline:
        found = BOUND.search(get_when_ready(port, "/metrics"))
        now, bound = time.monotonic(), float(found[1]) if found else 0
        if first and bound >= pods:
            return (bound - first[1]) / (now - first[0])
        if bound and not first:
            first = (now, bound)
        time.sleep(0.25)
    raise TimeoutError("the pods were not all bound")


def measure(tools: Path, hosts: int, pods: int) -> float:
    etcd, etcd_peer, api, metrics = (free_port() for _ in range(4))
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        home = Path(folder)
        (home / "tokens").write_text(f"{TOKEN},bench,bench,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", home / "key", "2048"], check=True, capture_output=True)
        etcd_url, peer_url = f"http://127.0.0.1:{etcd}", f"http://127.0.0.1:{etcd_peer}"
        stack.enter_context(
            running(
                home / "etcd.log",
                tools / "etcd",
                f"--data-dir={home}/etcd",
                f"--listen-client-urls={etcd_url}",
                f"--advertise-client-urls={etcd_url}",
                f"--listen-peer-urls={peer_url}",
                f"--initial-advertise-peer-urls={peer_url}",
                f"--initial-cluster=default={peer_url}",
            )
        )
        stack.enter_context(
            running(
                home / "api.log",
                tools / "kube-apiserver",
                f"--etcd-servers={etcd_url}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                f"--secure-port={api}",
                "--endpoint-reconciler-type=none",
                f"--cert-dir={home}/certs",
                f"--token-auth-file={home}/tokens",
                "--service-account-issuer=bench",
                f"--service-account-key-file={home}/key",
                f"--service-account-signing-key-file={home}/key",
                "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
                "--enable-priority-and-fairness=false",
            )
        )
        get_when_ready(api, "/api/v1/namespaces/default")
        create_all(api, "/api/v1/nodes", [node(i) for i in range(hosts)])
        create_all(api, "/api/v1/namespaces/default/pods", [pod(i) for i in range(pods)])
        stack.enter_context(
            running(
                home / "scheduler.log",
                tools / "kube-scheduler",
                f"--config={write_scheduler_config(home, api)}",
                "--bind-address=127.0.0.1",
                f"--secure-port={metrics}",
                "--authorization-always-allow-paths=/metrics",
            )
        )
        return drain_rate(metrics, pods)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--requests", type=int, default=3000)
    args = parser.parse_args()
    rate = measure(args.bin, args.hosts, args.requests)
    print(json.dumps({"peer": "kube-scheduler", "hosts": args.hosts, "placements_per_s": round(rate, 1)}))
