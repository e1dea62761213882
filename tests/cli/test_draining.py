"""`host drain`, `host fence`, and what `host show` says of a move."""

from tests.cli.base import CommandTestCase


class DrainingTest(CommandTestCase):
    def start_with(self, hosts, placements):
        self.run_command(f"host import --static {self.write('hosts.csv', hosts)}")
        self.run_command(f"placement import {self.write('placements.csv', placements)}")

    def test_a_dead_host_is_fenced_and_emptied(self):
        self.start_with(
            "host,vcpus\nh1,9\nh2,8\nh3,4\n", "id,host,vcpus,movable\nbig,h1,8,false\nsmall,h1,1,\nc,h2,2,\n"
        )
        self.assertIn("stuck: it is not movable", self.run_command("host drain h1", 1).out)
        self.assertIn("would be fenced", self.run_command("host fence h1 --dry-run").out)
        self.assert_fails("host fence h1 h9", 1, "'h9' is not registered")
        self.assertNotIn("fenced", self.run_command("host list").out)
        self.run_command("host fence h1 --reason 'no power'")
        self.assertIn("down, fenced", self.run_command("host list").out)
        rows = [line.split() for line in self.run_command("host drain h1 --apply").out.splitlines()]
        self.assertEqual(["STEP", "KIND", "ID", "SOURCE", "DEST", "AFTER"], rows[0])
        self.assertIn(["2", "instance", "big", "h1", "h2", "1"], rows)
        self.assertEqual({"c", "small"}, {move["id"] for move in self.data("move list")})
        self.run_command("host unfence h1")
        self.assertNotIn("fenced", self.run_command("host list").out)

    def test_hosts_are_listed_by_state(self):
        self.start_with("host,vcpus\nwell,8\noff,8\ndead,8\n", "id,host,vcpus\nvm,well,1\n")
        self.assertIn("No host matches.", "".join(self.run_command("host list --state down")))
        self.run_command("host disable off")
        self.run_command("host fence dead")
        for states, expected in {
            "usable": ["well"],
            "up": ["well", "off"],
            "down": ["dead"],
            "fenced": ["dead"],
            "disabled": ["off"],
            "down --state disabled": ["off", "dead"],
        }.items():
            self.assertEqual(expected, [host["host"] for host in self.data(f"host list --state {states}")], states)
        _, row = self.run_command("host list --state disabled --format csv").out.splitlines()
        self.assertEqual("off", row.split(",")[0])
        self.assert_fails("host list --state broken", 2, "usable")

    def test_fencing_a_host_that_was_just_heard_is_remarked_on(self):
        self.run_command("host import " + self.write("hosts.csv", "host,vcpus\nh1,8\n"))
        self.assertIn("h1 has sent a heartbeat lately", self.run_command("host fence h1").err)

    def test_a_pair_moves_together_and_is_seen_arriving(self):
        self.start_with("host,vcpus\nh1,8\nh2,8\n", "id,host,vcpus\nother,h1,1\n")
        for id_ in "ab":
            self.run_command(f"place instance {id_} --vcpus 2 --group pair:affinity")
        self.assertEqual(2, self.run_command("host drain h2 --apply").out.count("group 1"))
        self.assertEqual(2, self.run_command("host show h1").out.count("arriving from h2"))

    def test_a_request_can_be_made_not_movable(self):
        self.start_with("host,vcpus\nh1,8\nh2,8\n", "id,host,vcpus\nother,h1,1\n")
        self.run_command("place instance a --vcpus 2 --not-movable")
        self.assert_fails("move begin instance a", 1, "immovable")

    def test_it_says_that_n_plus_one_is_lost(self):
        self.start_with("host,vcpus\nh1,8\nh2,8\nh3,8\n", "id,host,vcpus\na,h1,4\nb,h2,4\nc,h3,4\n")
        self.assertRegex(self.run_command("host drain h1").out, "N.1 would not hold afterwards.*: h2, h3")

    def test_it_says_which_topics_it_covers_and_what_remains(self):
        hosts = "host,topic\nh1,compute\nh1,volume\nh2,volume\n"
        self.start_with(hosts, "id,kind,host,gigabytes\ndisk,volume,h1,20\n")
        self.assertIn("It covers the topics compute and volume.", self.run_command("host drain h1").out)
        self.assertIn(
            "h1 keeps gigabytes=20 on the topic volume", self.run_command("host drain h1 --topic compute").out
        )
