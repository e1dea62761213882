"""A mirror's first sync of a large real cloud, beside the very same requests with their answers thrown away.

It needs what `tox -e openstack` installs.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
import yaml

from benchmarks.mirror_cloud import grow
from scheduler import conf as configuration
from tests.servers.openstack import Cloud
from tests.servers.service import PROGRAM


def run(folder, *words):
    """Run a command as an operator would. Returns its answer, its seconds and its peak memory in MB."""
    environment = {"HOME": str(folder), "OS_OPENSTACK__CLOUD": "large"}
    started = time.perf_counter()
    command = [sys.executable, "-c", PROGRAM, *words, "--format", "json"]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        answer = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`scheduler {' '.join(words)}` failed")
    return json.loads(answer), time.perf_counter() - started, usage.ru_maxrss / 1024


def replay(cloud, recorded):
    """The seconds that these reads take, in the same order and as many at once."""
    session = requests.Session()
    session.trust_env = False

    def read(request):
        service, _, path, microversion = request
        address = "/".join(cloud.urls[service].split("/")[:3])
        headers = {"X-Auth-Token": cloud.admin.token, "OpenStack-API-Version": microversion}
        session.get(address + path, headers=headers).raise_for_status()

    reads = [request for request in recorded if request[1] == "GET"]
    started = time.perf_counter()
    for is_parallel, some in itertools.groupby(reads, lambda request: "/resource_providers/" in request[2]):
        with ThreadPoolExecutor(configuration.defaults().openstack.parallel_reads if is_parallel else 1) as threads:
            list(threads.map(read, some))
    return time.perf_counter() - started


def measure(cloud, options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"large": cloud.clouds_entry()}}))
        answer, seconds, megabytes = run(folder, "openstack", "sync")
        first = cloud.take_requests()
        if (answer["hosts"], answer["servers"]) != (options.hosts, options.servers):
            sys.exit(f"the mirror is not whole: {answer}")
        bare = replay(cloud, first)
        _, again, _ = run(folder, "openstack", "sync")
        print(
            f"first sync {seconds:.1f} s, {megabytes:.0f} MB, {len(first)} requests; bare reads {bare:.1f} s; "
            f"unchanged {again:.1f} s, {len(cloud.take_requests())} requests"
        )
        for words in (["audit"], ["capacity", "--flavor", "small"], ["host", "drain", "node1"]):
            print(f"  scheduler {' '.join(words)}: {run(folder, *words)[1]:.1f} s", flush=True)
    return bare / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--servers", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with Cloud(hosts=1, nova_conf={"DEFAULT": {"service_down_time": 86400}}) as cloud:
        cloud.database.execute("SET GLOBAL innodb_buffer_pool_size = 2147483648")
        grow(cloud, options.hosts, options.servers)
        ratios = [measure(cloud, options) for _ in range(options.rounds)]
    print(f"A first sync runs at {statistics.median(ratios):.0%} of the speed of its bare reads (median).")


if __name__ == "__main__":
    main()
