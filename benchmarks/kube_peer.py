"""Time a real kube-scheduler as it binds a backlog of plain pods, through an API server and etcd on loopback.

The pods are all created before it starts, and the clock runs from its first binding to its last, so starting up costs
it nothing. It needs openssl, and conda-forge's packages kubernetes-server and etcd. Run it from a checkout.
"""

import argparse
import http.client
import json
import secrets
import ssl
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from subprocess import Popen

from prometheus_client.parser import text_string_to_metric_families

from scheduler.model import Json
from tests.servers.base import Server, free_port, wait_until

NODE_SIZE = {"cpu": "64", "memory": "256Gi", "pods": "250"}
POD_SIZE = {"cpu": "1", "memory": "2Gi"}
_NAMESPACE = "/api/v1/namespaces/default"
_ATTEMPTS = "scheduler_schedule_attempts_total"
_CLIENT_RATE_LIMIT = 10_000  # Requests a second. At its default of 50, only that limit would be measured.
_POLL_SECONDS = 0.25
_WRITERS = 8


class _Program(Server):
    """A server whose program is the file `program` in `folder`."""

    program = ""

    def __init__(self, folder: Path) -> None:
        self._path = (folder / self.program).absolute()
        if not self._path.is_file():
            raise SystemExit(f"{self._path} is missing; install conda-forge's kubernetes-server and etcd")
        super().__init__()

    @classmethod
    def available(cls) -> bool:
        return True

    def flags(self) -> Json:
        raise NotImplementedError

    def launch(self) -> Popen:
        return self.spawn(self._path, *(f"--{name}={value}" for name, value in self.flags().items()))


class Etcd(_Program):
    program = "etcd"

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def flags(self) -> Json:
        return {
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": f"http://127.0.0.1:{free_port()}",
        }


class _KubeProgram(_Program):
    """It serves HTTPS, with a certificate that it signs itself."""

    ready_path = ""

    def __init__(self, folder: Path, token: str) -> None:
        super().__init__(folder)
        self.token = token
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.check_hostname, self._tls.verify_mode = False, ssl.CERT_NONE

    def flags(self) -> Json:
        return {"bind-address": "127.0.0.1", "secure-port": self.port}

    def is_ready(self) -> bool:
        try:
            self.get(self.ready_path)
        except OSError:
            return False
        return True

    def get(self, path: str) -> str:
        with self._connect() as connection:
            return self._request(connection, "GET", path)

    def _connect(self) -> closing[http.client.HTTPSConnection]:
        return closing(http.client.HTTPSConnection("127.0.0.1", self.port, timeout=30, context=self._tls))

    def _request(self, connection: http.client.HTTPSConnection, verb: str, path: str, body: str | None = None) -> str:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        connection.request(verb, path, body, headers)
        response = connection.getresponse()
        answer = response.read().decode()
        if response.status not in (http.client.OK, http.client.CREATED):
            raise OSError(f"{self.program} answered {verb} {path} with status {response.status}: {answer}")
        return answer


class ApiServer(_KubeProgram):
    program = "kube-apiserver"
    ready_path = _NAMESPACE

    def __init__(self, folder: Path, etcd: Etcd) -> None:
        super().__init__(folder, secrets.token_hex())
        self._etcd = etcd

    def prepare(self) -> None:
        (self.home / "tokens.csv").write_text(f"{self.token},benchmark,1,system:masters\n")
        self.run("openssl", "genrsa", "-out", "accounts.pem", "2048")

    def flags(self) -> Json:
        return super().flags() | {
            "etcd-servers": self._etcd.url,
            "cert-dir": "certificates",
            "token-auth-file": "tokens.csv",
            # It does not start without these, though no service account is used.
            "service-account-issuer": "benchmark",
            "service-account-key-file": "accounts.pem",
            "service-account-signing-key-file": "accounts.pem",
            # It may advertise a loopback address only if it publishes no endpoint.
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            # No controller runs that would create the pods' account, or lift the taint from new nodes.
            "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
            "enable-priority-and-fairness": "false",
        }

    def create(self, path: str, objects: Sequence[Json]) -> None:
        def write(first: int) -> None:
            with self._connect() as connection:
                for one in objects[first::_WRITERS]:
                    self._request(connection, "POST", path, json.dumps(one))

        with ThreadPoolExecutor(_WRITERS) as threads:
            list(threads.map(write, range(_WRITERS)))

    def kubeconfig(self) -> Json:
        cluster = {"server": f"https://127.0.0.1:{self.port}", "insecure-skip-tls-verify": True}
        parts = {"cluster": cluster, "user": {"token": self.token}, "context": {"cluster": "only", "user": "only"}}
        return {"current-context": "only"} | {f"{kind}s": [{"name": "only", kind: one}] for kind, one in parts.items()}


class KubeScheduler(_KubeProgram):
    program = "kube-scheduler"
    ready_path = "/metrics"

    def __init__(self, folder: Path, api: ApiServer) -> None:
        super().__init__(folder, api.token)
        self._api = api

    def prepare(self) -> None:
        kubeconfig = self.home / "kubeconfig.json"
        kubeconfig.write_text(json.dumps(self._api.kubeconfig()))
        settings = {
            "kind": "KubeSchedulerConfiguration",
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "clientConnection": {"kubeconfig": str(kubeconfig), "qps": _CLIENT_RATE_LIMIT, "burst": _CLIENT_RATE_LIMIT},
            "leaderElection": {"leaderElect": False},
        }
        (self.home / "settings.json").write_text(json.dumps(settings))

    def flags(self) -> Json:
        return super().flags() | {"config": "settings.json", "authorization-always-allow-paths": "/metrics"}

    def wait_for_bindings(self, count: int) -> tuple[float, float]:
        """Wait until it has bound at least `count` pods. Returns how many it had bound, and when."""
        bound = wait_until(lambda: self._bound_if_at_least(count), f"{count} bound pods", interval=_POLL_SECONDS)
        return bound, time.perf_counter()

    def _bound_if_at_least(self, count: int) -> float | None:
        # Parsing every metric would take processor time from what is being measured.
        lines = [line for line in self.get("/metrics").splitlines() if line.startswith(_ATTEMPTS)]
        samples = [sample for family in text_string_to_metric_families("\n".join(lines)) for sample in family.samples]
        bound = sum(sample.value for sample in samples if sample.labels["result"] == "scheduled")
        return bound if bound >= count else None


def measure(tools: Path, hosts: int, pods: int) -> float:
    """Pods bound a second. `tools` is the folder that holds the three programs."""
    status = {"allocatable": NODE_SIZE, "capacity": NODE_SIZE, "conditions": [{"type": "Ready", "status": "True"}]}
    spec = {"containers": [{"name": "guest", "image": "never-pulled", "resources": {"requests": POD_SIZE}}]}
    with Etcd(tools) as etcd, ApiServer(tools, etcd) as api:
        api.create("/api/v1/nodes", _numbered("node", hosts, {"status": status}))
        api.create(f"{_NAMESPACE}/pods", _numbered("pod", pods, {"spec": spec}))
        with KubeScheduler(tools, api) as scheduler:
            first, started = scheduler.wait_for_bindings(1)
            if first >= pods:
                raise SystemExit(f"all {pods} pods were bound before the clock could start; ask for more")
            time.sleep(_POLL_SECONDS)
            last, ended = scheduler.wait_for_bindings(pods)
    return (last - first) / (ended - started)


def _numbered(prefix: str, count: int, body: Json) -> list[Json]:
    return [{"metadata": {"name": f"{prefix}-{number}"}, **body} for number in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="a folder with etcd, kube-apiserver and kube-scheduler")
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--requests", type=int, default=3000, help="how many pods")
    options = parser.parse_args()
    rate = measure(options.bin, options.hosts, options.requests)
    print(json.dumps({"peer": "kube-scheduler", "hosts": options.hosts, "placements_per_s": round(rate, 1)}))


if __name__ == "__main__":
    main()
