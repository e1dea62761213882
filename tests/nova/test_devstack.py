"""The plugin's phases, run by DevStack's own function library. Only sudo, systemctl and pip are stand-ins."""

import configparser
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PROJECT = Path(__file__).parents[2]
DEVSTACK = os.environ.get("DEVSTACK_DIR")

SCRIPT = """
source "$TOP_DIR/functions"
function sudo { "$@"; }
function systemctl { echo "systemctl $*" >> "$DEST/calls"; }
function pip_install { echo "pip $*" >> "$DEST/calls"; }
function echo_summary { :; }
function get_python_exec_prefix { echo "$DEST/bin"; }
SYSTEMCTL=systemctl SYSTEMD_DIR=$DEST/units DATA_DIR=$DEST STACK_USER=stack
SERVICE_PASSWORD=secret KEYSTONE_SERVICE_URI=http://127.0.0.1/identity
source "$TOP_DIR/lib/keystone"
source "$TOP_DIR/lib/nova"
source "$TOP_DIR/lib/placement"
NOVA_CONF=$DEST/nova.conf
ENABLED_SERVICES=n-api,n-cond,n-sch,placement-api
enable_plugin constraint-scheduler unused
eval "$LOCAL_CONF"
set -o errexit
load_plugin_settings
verify_disabled_services
for phase in $PHASES; do run_plugins ${phase/:/ }; done
echo "$ENABLED_SERVICES" > "$DEST/services"
"""
STACK = "stack:pre-install stack:install stack:post-config stack:extra stack:test-config"


@unittest.skipUnless(shutil.which("shellcheck"), "needs shellcheck")
class ShellcheckTest(unittest.TestCase):
    def test_the_scripts_are_clean(self):
        command = ["shellcheck", "--shell=bash", "devstack/plugin.sh", "devstack/settings"]
        done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
        self.assertEqual(0, done.returncode, done.stdout)


@unittest.skipUnless(DEVSTACK, "needs DEVSTACK_DIR to name a checkout of DevStack")
class PhasesTest(unittest.TestCase):
    def setUp(self):
        self.dest = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.dest / "constraint-scheduler").symlink_to(PROJECT)
        for name in ("bin", "nova"):
            (self.dest / name).mkdir()
        (self.dest / "calls").touch()

    def run_phases(self, phases, local_conf="", check_status=0):
        program = self.dest / "bin/scheduler"
        program.write_text(f'#!/bin/sh\necho "scheduler $*" >> "$DEST/calls"\nexit {check_status}\n')
        program.chmod(0o755)
        environment = {"PATH": os.environ["PATH"], "TOP_DIR": DEVSTACK, "DEST": str(self.dest)}
        environment |= {"PHASES": phases, "LOCAL_CONF": local_conf}
        command = ["bash", "-c", SCRIPT]
        return subprocess.run(command, env=environment, cwd=self.dest, capture_output=True, text=True, check=False)

    def read(self, name):
        return (self.dest / name).read_text()

    def test_stacking_puts_ours_in_place_of_nova_scheduler(self):
        done = self.run_phases(STACK)
        self.assertEqual(0, done.returncode, done.stderr)
        self.assertEqual({"n-api", "n-cond", "n-csch", "placement-api"}, set(self.read("services").strip().split(",")))
        calls, program = self.read("calls"), f"scheduler --config-file {self.dest}/nova.conf nova"
        for call in (
            f"pip --no-deps -e {self.dest}/constraint-scheduler\n",
            "start devstack@n-csch",
            f"{program} check",
        ):
            self.assertIn(call, calls)
        self.assertIn(f"{self.dest}/bin/{program} serve", self.read("units/devstack@n-csch.service"))
        conf = configparser.ConfigParser()
        conf.read_string(self.read("nova.conf"))
        self.assertEqual("password", conf["placement"]["auth_type"])
        self.assertEqual(f"{self.dest}/nova/constraint-scheduler.sqlite", conf["constraint_scheduler"]["records_file"])

    def test_a_failed_check_fails_the_stack(self):
        done = self.run_phases("stack:test-config", check_status=1)
        self.assertNotEqual(0, done.returncode)
        self.assertIn("does not support", done.stderr + done.stdout)

    def test_unstack_stops_the_service_and_clean_removes_its_records(self):
        records = self.dest / "nova/constraint-scheduler.sqlite"
        records.touch()
        self.assertEqual(0, self.run_phases("unstack clean").returncode)
        self.assertIn("stop devstack@n-csch", self.read("calls"))
        self.assertFalse(records.exists())

    def test_disabling_ours_is_the_way_back(self):
        self.assertEqual(0, self.run_phases(STACK, "disable_service n-csch").returncode)
        self.assertIn("n-sch", self.read("services").strip().split(","))
        self.assertEqual("", self.read("calls"))

    def test_a_node_that_ran_no_scheduler_gets_none(self):
        self.assertEqual(0, self.run_phases(STACK, "ENABLED_SERVICES=n-cpu").returncode)
        self.assertEqual("", self.read("calls"))
