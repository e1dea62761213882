"""Declaring the queues on a broker that will not have them as they are asked for."""

import unittest
from contextlib import closing

from tests.rpc.stock import ADMIN, MEMBER, spec, stored
from tests.servers import RabbitMQ, RabbitMQ4, Service, wait_until
from tests.servers.queues import QUEUE_OPTIONS, Queues, envelope


class DeclaringTestCase(unittest.TestCase):
    def service(self, url, kind, **options):
        return self.enterContext(
            closing(Service(transport_url=url, oslo_messaging_rabbit=QUEUE_OPTIONS[kind], **options))
        )

    def assert_refused(self, service, *words):
        done = service.cli("serve")
        self.assertEqual(2, done.returncode, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr.splitlines()[-1])

    def assert_places(self, service, queues):
        service.start()
        queues.send(
            [
                envelope("register_host", {"host": {"host": "h1"}}, ADMIN),
                envelope("run_instance", {"instance_id": "vm", "request_spec": spec()}, MEMBER),
            ]
        )
        wait_until(lambda: stored(service, "SELECT count(*) FROM placements WHERE state = 'placed'"), "the placement")


class OtherSettingsTest(DeclaringTestCase):
    def test_a_queue_of_another_kind_is_refused_by_name_and_keeps_its_backlog(self):
        RabbitMQ.require()  # stestr takes a test whose every subtest is skipped for a crash.
        for existing, asked, workers in [
            ("classic", "durable", 1),
            ("durable", "quorum", 2),
            ("durable", "classic", 1),
        ]:
            with (
                self.subTest(existing=existing, asked=asked),
                Queues(url := RabbitMQ.shared().fresh_url(), existing) as queues,
            ):
                queues.declare("scheduler")
                queues.send([envelope("heartbeat", {"host": "h1"}, ADMIN)])
                self.assert_refused(
                    self.service(url, asked, workers=workers), "queue 'scheduler'", "amqp_durable_queues"
                )
                self.assertEqual(1, queues.depth("scheduler"))

    def test_an_exchange_that_is_not_durable_still_gets_a_durable_queue(self):
        url = RabbitMQ.shared().fresh_url()
        queues, service = self.enterContext(Queues(url, "classic")), self.service(url, "durable")
        self.assert_places(service, queues)
        queues.channel.queue_declare("scheduler", durable=True, auto_delete=False)  # Refused if it is not so.
        self.assertIn("The exchange 'openstack' is not durable", service.log)


class TransientQueuesDeniedTest(DeclaringTestCase):
    """As RabbitMQ 4.3 does by default."""

    @classmethod
    def setUpClass(cls):
        cls.broker = cls.enterClassContext(RabbitMQ4("deprecated_features.permit.transient_nonexcl_queues = false"))

    def test_durable_queues_alone_are_enough(self):
        url = self.broker.fresh_url()
        self.assert_places(self.service(url, "durable"), self.enterContext(Queues(url)))

    def test_oslo_s_default_queues_are_refused_with_the_options_to_set(self):
        self.assert_refused(self.service(self.broker.fresh_url(), "classic"), "rabbit_transient_quorum_queue")
