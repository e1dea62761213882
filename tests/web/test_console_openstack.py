"""The console on the mirror of an OpenStack cloud, and beside Nova."""

import tempfile
import threading
import unittest
from pathlib import Path

import waitress
from playwright.sync_api import expect

from scheduler.datastore import mirrored
from scheduler.datastore.mirrored import Cloud, Flavor, FlavorTerms, Hypervisor, Project, Provider, Server, Service
from scheduler.frontends.nova.dashboard import Dashboard
from scheduler.frontends.nova.records import DecisionLog, DecisionRecord, Entry
from scheduler.mirror.lease import Lease
from scheduler.mirror.reconcile import reconcile
from scheduler.model import Inventory
from tests.web.base import TOKEN, ApiTestCase
from tests.web.browser import Browsing

SMALL = FlavorTerms("m1, small", 2, 1024, 0)
SERVER, PROJECT = "0a1b2c3d-0000-4000-8000-00000000000f", "5f" * 16


class MirrorTest(Browsing, ApiTestCase):
    """The mirror holds a made-up cloud. Nothing syncs, so orders stay where a sync would find them."""

    def mirror(self, execute, is_read=True):
        self.manager = self.new_manager(openstack={"cloud": "prod", "execute": execute})
        self.manager.mirror.wake = lambda: None
        self.port = self.serve(self.manager)
        self.browse(f"http://127.0.0.1:{self.port}")
        if is_read:
            self.store_cloud()

    def store_cloud(self):
        cloud, sizes = Cloud(), {"VCPU": Inventory(8), "MEMORY_MB": Inventory(8192)}
        for name, held in {"a": {SERVER: {"VCPU": 2, "MEMORY_MB": 1024}}, "b": {}}.items():
            cloud.services[name] = Service(name, name, zone="nova")
            cloud.hypervisors[name] = Hypervisor(name, name, name)
            cloud.providers[name] = Provider(name, name, name, 1, sizes, allocations=held)
        cloud.flavors["1"] = Flavor("1", SMALL.name, SMALL)
        cloud.projects[PROJECT] = Project(PROJECT, "webshop")
        cloud.servers[SERVER] = Server(SERVER, "<b>web</b>", PROJECT, SMALL, "active", host="a")
        store = self.manager._store
        lease = Lease(store, "prod")

        def save():
            reconcile(self.manager.conf.openstack, store, cloud, self.clock.now)
            mirrored.save_changes(store.connection, Cloud(), cloud)
            lease.change(synced_at=self.clock.now)

        with lease.held():
            lease.commit(save)

    def test_it_shows_names_and_flavors_and_says_that_execute_is_off(self):
        self.mirror(execute=False, is_read=False)
        self.sign_in()
        expect(self.page.get_by_role("note")).to_contain_text("cloud prod, which has not been read yet")
        self.store_cloud()
        self.clock.now += 90
        self.open("search?text=WEB")
        expect(self.page.get_by_role("note")).to_contain_text(
            "read 1 min ago. Nothing in it is changed, as execute is off"
        )
        self.follow("<b>web</b>", "<b>web</b>")
        self.follow("webshop", "webshop")
        self.follow("a", "a")
        expect(self.button("Disable")).to_have_count(0)
        self.follow("Plan a drain", "Plan")
        expect(self.column("moves", "Id")).to_have_text("<b>web</b>")
        expect(self.main).to_contain_text("It cannot start while execute is off")
        expect(self.button("Start the drain")).to_have_count(0)
        self.follow("Capacity", "Capacity")
        expect(self.column("shapes", "Room for")).to_have_text("7")
        self.follow(SMALL.name, "Would it fit?")
        expect(self.main).to_contain_text("It fits, with room for 7 in all")
        for tab in ("Runs", "Decisions", "Projects", "Pools", "History", "Audit", "Fleet"):
            self.follow(tab, tab)

    def test_with_execute_it_orders_the_change_and_waits_for_nova(self):
        self.mirror(execute=True)
        self.sign_in("host?host=b")
        self.act("Disable", "The compute service will be disabled in Nova")
        self.follow("Fleet", "Fleet")
        expect(self.main).to_contain_text("Waiting for NovaIt does not yet show the change to b")
        self.open("plan?hosts=a&goal=maintenance")
        self.act("Start the maintenance", "Nova will carry the moves out, in the cloud prod", "Start")
        self.expect_title("Run 1: maintenance")


class BesideNovaTest(Browsing, unittest.TestCase):
    def test_only_the_decisions_are_offered(self):
        log = DecisionLog(Path(self.enterContext(tempfile.TemporaryDirectory())) / "records.sqlite")
        refused = DecisionRecord(SERVER, "refused", "None fit.", 2, {"vcpus": ["a", "b"]}, fixes=["ask for less"])
        log.add([Entry([refused], 1_700_000_000, 0.1)])
        server = waitress.create_server(Dashboard(log, TOKEN).application(), host="127.0.0.1", port=0)
        threading.Thread(target=server.run, daemon=True).start()
        self.addCleanup(server.task_dispatcher.shutdown)
        self.addCleanup(server.trigger.pull_trigger, server.close)
        self.browse(f"http://127.0.0.1:{server.effective_port}")
        self.sign_in()
        expect(self.page.get_by_role("navigation").get_by_role("link")).to_have_text(["Decisions"])
        expect(self.page.get_by_role("search")).to_have_count(0)
        self.follow(SERVER, SERVER)
        expect(self.main.locator(".fixes")).to_have_text("ask for less")
        self.submit("Host", "b")
        expect(self.main.locator(".verdict")).to_have_text("b was refused: vcpus")
