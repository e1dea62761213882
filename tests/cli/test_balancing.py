"""`scheduler consolidate`, `rebalance --by load`, and `load` against a real Prometheus."""

import base64
import contextlib
import http.server
import io
import threading
import time

from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.waves import print_waves
from tests.base import host
from tests.cli.base import CommandTestCase
from tests.planning.base import member
from tests.servers import free_port
from tests.servers.prometheus import Prometheus


class FleetTestCase(CommandTestCase):
    def adopt(self, **guests):
        self.run_command("host import --static " + self.write("hosts.json", [host(name, 16) for name in guests]))
        placements = [member(id_, 4) | {"host": name} for name, ids in guests.items() for id_ in ids]
        self.run_command("placement import " + self.write("placements.json", placements))


class ConsolidateTest(FleetTestCase):
    def test_apply_disables_the_hosts_that_it_empties(self):
        self.adopt(h1=["a"], h2=["b", "c"], h3=[])
        self.assertIn("disabled by --apply: h1\nEmpty already: h3\n", self.run_command("consolidate").out)
        self.assertEqual([], self.data("move list"))
        self.assertIn("raise --max-moves", self.run_command("consolidate --max-moves 0").out)
        self.assertIn("Began 1 move", self.run_command("consolidate --apply").out)
        self.assertEqual(["h1"], [one["host"] for one in self.data("host list") if not one["enabled"]])

    def test_waves_are_printed_with_what_is_stuck(self):
        stuck = {"kind": "instance", "id": "a", "host": "h3", "reason": "it is not movable"}
        plan = {
            "waves": [{"hosts": ["h1", "h2"], "moves": [{}]}],
            "stuck": [stuck],
            "left_out": ["h3"],
            "complete": True,
        }
        with contextlib.redirect_stdout(io.StringIO()) as out:
            self.assertEqual(1, print_waves(Output("table"), plan))
        self.assertRegex(out.getvalue(), r"(?s)1 +1  h1, h2\n.*no wave: h3\nStuck on h3: instance a: it is not movable")


def libvirt_samples(now):
    """Twenty minutes as the libvirt exporter gives them. Each life is an id, a host, cores busy, a start and an end."""
    lives = [("hot0", "h1", 3.5, 1200, 0), ("idle0", "h2", 0.25, 1200, 0), ("idle1", "h2", 0.25, 1200, 0)]
    lives += [("hot1", "h2", 3.5, 1200, 120), ("hot1", "h1", 3.5, 120, 0), ("silent", "h2", 1, 1200, 420)]
    for id_, name, cores, start, end in lives:
        labels = f'instance="{name}:9177",domain="instance-{id_}"'
        for age in range(start, end - 1, -10):
            yield f"libvirt_domain_info_cpu_time_seconds_total{{{labels}}} {cores * (start - age)} {now - age}"
            yield f'libvirt_domain_openstack_info{{{labels},instance_id="{id_}"}} 1 {now - age}'


class LoadTest(FleetTestCase):
    def setUp(self):
        super().setUp()
        self.adopt(h1=["hot0", "hot1"], h2=["idle0", "idle1", "silent"])

    def test_load_from_prometheus_parts_the_busy_instances(self):
        self.assertIn("load is missing", self.run_command("rebalance --by load", 1).out)
        url = self.enterContext(Prometheus(libvirt_samples(int(time.time())))).url

        use = {one["id"]: one["resources"]["vcpus"] for one in self.data(f"load import {url} --dry-run")}
        self.assertEqual({"hot0", "hot1", "idle0", "idle1"}, use.keys())
        self.assertAlmostEqual(3.5, use["hot0"], delta=0.7)
        self.assertAlmostEqual(use["hot0"], use["hot1"], delta=0.15, msg="one that has just migrated is no less busy")
        self.assertEqual(0, self.data("load show")["measured"])

        self.assertEqual({"read": 4, "measured": 4, "stale": 0, "missing": 1}, self.data(f"load import {url}/"))
        self.assertIn("missing for instance silent", self.run_command("load show").out)
        self.run_command("load report instance silent vcpus=0.1")
        self.assertIn(self.data("rebalance --by load")["moves"][0]["id"], ("hot0", "hot1"))

        info = "libvirt_domain_openstack_info"
        query = f'label_replace(512 * {info}{{instance="h1:9177"}}, "vm", "$1", "instance_id", "(.*)")'
        own = f"--id-label vm --query 'memory_mb={query}'"
        self.assertEqual(
            [{"memory_mb": 512}] * 2, [one["resources"] for one in self.data(f"load import {url} {own} --dry-run")]
        )

        for arguments, status, words in [
            ("--query 'vcpus=sum('", 2, "parse error"),
            ("--query vcpus=1", 2, "gives a scalar"),
            ("--id-label uuid", 2, "lacks the label uuid; --id-label may be one of: instance_id"),
            (f"--query vcpus={info} --id-label instance", 2, "has two series"),
            ("--query vcpus=no_such_metric", 1, "no series"),
            (f"--query 'vcpus=0 * {info} / 0'", 1, "no series"),
            ("--kind volume", 1, "is the id of a placement"),
        ]:
            self.assertIn(words, "".join(self.run_command(f"load import {url} {arguments}", status)))
        self.assert_fails(f"load import {url}/nowhere", 3, "status 404")

    def test_credentials_are_sent_and_never_shown(self):
        seen = []

        class Refuser(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                seen.append(self.headers["Authorization"])
                self.rfile.read(int(self.headers["Content-Length"]))
                self.send_error(401)

        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Refuser))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        address = f"127.0.0.1:{server.server_port}"
        for arguments in (
            f"http://me:hunter2@{address}",
            f"http://{address} --token-file {self.write('t', 'hunter2')}",
        ):
            error = self.run_command(f"load import {arguments}", 3).err
            self.assertIn("status 401", error)
            self.assertNotIn("hunter2", error)
        self.assertEqual([f"Basic {base64.b64encode(b'me:hunter2').decode()}", "Bearer hunter2"], seen)

    def test_bad_input(self):
        self.assert_fails(f"load import http://127.0.0.1:{free_port()}", 3, "did not answer")
        self.assert_fails("load import 127.0.0.1", 2, "like http://")
        self.assert_fails("load report instance hot0 vcpus=nan", 2, "not an amount")
