"""Three agents and the service, as real processes, through the whole life of some instances."""

import json
import os
import re
import shlex
import sys
import unittest
from pathlib import Path

from scheduler.frontends.web.client import HttpClient
from tests.agent.processes import Agent
from tests.servers import RabbitMQ, Service, wait_until

TOKEN = "open-sesame"
MANUAL = (Path(__file__).parents[2] / "docs/agent.md").read_text()
CALLER = {"project_id": "shop", "request_id": "req-shop"}


def over_http(service, token=TOKEN):
    return f"[api]\nurl = http://127.0.0.1:{service.port}\ntoken = {token}\n"


class LifeTest(unittest.TestCase):
    def start_service(self, **options):
        self.service = self.enterContext(Service(api={"token": TOKEN}, **options))
        self.call = HttpClient(f"http://127.0.0.1:{self.service.port}", TOKEN).call

    def wait_for(self, condition, what):
        return wait_until(condition, what, interval=0.1)

    def hosts_by_id(self):
        return {one["id"]: one["host"] for one in self.call("list_placements")["placements"]}

    def place(self, id_, prefer, **more):
        spec = {"resources": {"vcpus": 1}, "prefer": {"host": prefer}}
        return self.call("run_instance", {"instance_id": id_, "request_spec": spec, **more}, CALLER)["host"]

    def live(self, configuration):
        size = self.service.home / "size.json"
        size.write_text('{"resources": {"vcpus": 64}}')
        names = ("h1", "h2", "h3")
        agents = {name: self.enterContext(Agent.noting(configuration, name, "--host-file", size)) for name in names}
        h1, h2, h3 = agents.values()
        self.wait_for(lambda: self.call("status")["topics"]["compute"]["up"] == 3, "the hosts to register")

        self.assertEqual("h1", self.place("a", "h1", image="$(reboot); x", context="mine"))
        [cast] = self.wait_for(h1.casts, "the build")
        self.assertEqual(("$(reboot); x", "mine"), (cast["args"]["image"], cast["args"]["context"]))
        self.assertEqual("shop", cast["context"]["project_id"])

        h2.switch("fail", True)
        self.assertEqual("h2", self.place("b", "h2"))
        self.wait_for(lambda: ("run_instance", "b") in h3.work(), "the retry")
        self.assertEqual({"a": "h1", "b": "h3"}, self.hosts_by_id())
        self.assertIn("the disk is on fire", self.service.log)
        self.assertEqual("shop", h3.casts()[0]["context"]["project_id"])
        self.wait_for(lambda: re.search(r"req-shop.*Done: run_instance of instance 'b'", h3.log), "the request id")

        self.call("begin_move", {"kind": "instance", "id": "a", "dest": "h2"})
        self.wait_for(lambda: not self.call("list_moves")["moves"], "the failed move to be reverted")
        self.assertEqual({"a": "h1", "b": "h3"}, self.hosts_by_id())
        h2.switch("fail", False)

        drained = self.service.cli("host", "drain", "h1", "h3", "--apply", "--wait", "200")
        self.assertEqual(0, drained.returncode, drained.stderr)
        self.assertEqual({"a": "h2", "b": "h2"}, self.hosts_by_id())
        self.assertEqual([("move", "a"), ("move", "a"), ("move", "b"), ("run_instance", "b")], sorted(h2.work()))

        for id_ in "ab":
            self.call("release", {"kind": "instance", "id": id_}, CALLER)
        self.assertEqual(0, self.call("status")["topics"]["compute"]["resources"]["vcpus"]["used"])
        self.wait_for(lambda: not self.call("status")["outbox"]["casts"], "the outbox to empty")
        self.assertEqual(0, self.service.cli("audit").returncode)
        for agent in agents.values():
            agent.process.terminate()
        for agent in agents.values():
            self.assertEqual(0, agent.process.wait())
            self.assertNotIn("Traceback", agent.log)

    def test_over_rabbitmq(self):
        url = RabbitMQ.shared().fresh_url()
        self.start_service(transport_url=url)
        self.live(f"transport_url = {url}\n")

    def test_over_http_with_no_broker_and_a_host_s_token(self):
        self.start_service()
        self.live(over_http(self.service, self.call("create_token", {"name": "agents", "role": "host"})["token"]))

    def test_an_agent_outlives_the_service_and_its_own_death(self):
        self.start_service()
        agent = self.enterContext(Agent.noting(f"service_down_time = 2\n{over_http(self.service)}", "h1"))
        self.wait_for(lambda: self.call("list_hosts")["hosts"], "the host to register")
        self.call("remove_host", {"host": "h1"})
        self.wait_for(lambda: self.call("list_hosts")["hosts"], "a heartbeat to register it again")

        second_agent = agent.spawn(*agent.command)
        self.assertEqual(2, second_agent.wait())
        self.assertIn("another agent for this host and topic is running", agent.log)

        for name in ("hold", "fail"):
            agent.switch(name, True)
        self.place("a", "h1")
        self.wait_for(lambda: agent.work() and not self.call("status")["outbox"]["casts"], "the build to begin")
        agent.kill()
        agent.start()
        self.wait_for(lambda: len(agent.work()) == 2, "the build to begin again")
        self.service.stop()
        agent.switch("hold", False)
        self.wait_for(lambda: "Waiting for the scheduler" in agent.log, "the agent to miss the service")
        self.service.start()
        self.wait_for(lambda: not self.hosts_by_id(), "the failure to be reported")
        self.assertEqual([("run_instance", "a")] * 2, agent.work())

    def test_the_manual_s_example(self):
        self.start_service()
        [script] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
        [host_file] = re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)
        start, place = map(shlex.split, re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
        arguments = [sys.executable if word == "python3" else word for word in start[2:]]
        agent = Agent(over_http(self.service), "--host-file", "host.json", *arguments)
        (agent.home / "build.py").write_text(script)
        (agent.home / "host.json").write_text(host_file)
        self.enterContext(agent)
        [host] = self.wait_for(lambda: self.call("list_hosts")["hosts"], "the host to register")
        self.assertEqual(4 * os.cpu_count(), host["resources"]["vcpus"]["capacity"], json.dumps(host))
        self.assertEqual(0, self.service.cli(*place[1:]).returncode)
        [printed] = re.findall(r"The agent prints `(.*?)`", MANUAL)
        self.wait_for(lambda: printed in agent.log, "the build")

        with Agent(over_http(self.service).replace(TOKEN, "wrong"), "--", "cat") as stranger:
            self.assertEqual(1, stranger.process.wait())
            self.assertIn("token is missing or wrong", stranger.log)
