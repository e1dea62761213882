"""Each way of failing to attach names its cause and its cure."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.openstack.base import CloudTestCase
from tests.servers import free_port
from tests.servers.openstack.client import PASSWORD


class AttachingTest(CloudTestCase):
    def assert_fails(self, status, *phrases):
        printed = self.scheduler("openstack", "sync", status=status)
        self.assertEqual(1, len(printed.splitlines()), printed)
        self.assertNotIn(PASSWORD, printed)
        for phrase in phrases:
            self.assertIn(phrase, printed)

    def test_no_such_cloud(self):
        self.configure(cloud="prdo")
        self.assert_fails(2, "there is no cloud 'prdo'", "one of: prod")
        self.configure()
        self.sync()
        self.configure(cloud="other")
        self.assert_fails(2, "this database mirrors the cloud 'prod'", "state_path")

    def test_clouds_yaml_is_missing_or_broken(self):
        (self.laptop / "clouds.yaml").write_text(f"clouds:\n  prod:\n    auth:\n      password: {PASSWORD}: x\n")
        self.assert_fails(2, "line 4 of", "is not valid YAML")
        self.write_clouds_yaml({"auth": {"username": "admin", "password": PASSWORD}})
        self.assert_fails(2, "cannot be used", "auth_url")
        (self.laptop / "clouds.yaml").unlink()
        self.assert_fails(2, "no clouds.yaml was found", "~/.config/openstack")

    def test_a_wrong_password(self):
        self.write_clouds_yaml(self.cloud.clouds_entry(password=f"not {PASSWORD}"))
        self.assert_fails(1, "Keystone refused to sign in", "password")
        self.assertIn("has not been read yet", self.scheduler("capacity", "--vcpus", "1", status=1))

    def test_a_missing_role(self):
        self.write_clouds_yaml(self.cloud.clouds_entry("shop"))
        self.assert_fails(1, "Nova forbids GET /os-services", "member, reader", "give that user the admin role")

    def test_a_wrong_region(self):
        self.write_clouds_yaml(self.cloud.clouds_entry() | {"region_name": "Atlantis"})
        self.assert_fails(2, "Atlantis", "check region_name")

    def test_an_old_microversion(self):
        """Nova answers as it does to any microversion that is newer than its own."""
        with self.cloud.spoiling("compute GET /v2.1/os-", environ={"HTTP_OPENSTACK_API_VERSION": "compute 2.999"}):
            self.assert_fails(2, "lacks microversion 2.90", "Nova 25 (Yoga) or later")

    def test_an_endpoint_that_is_down_or_hangs(self):
        nowhere = f"http://127.0.0.1:{free_port()}"
        self.write_clouds_yaml(self.cloud.clouds_entry(auth_url=f"{nowhere}/v3"))
        self.assert_fails(3, "Keystone of cloud 'prod' does not answer", nowhere)
        for service, title in [("compute", "Nova"), ("placement", "Placement")]:
            self.write_clouds_yaml(self.cloud.clouds_entry() | {f"{service}_endpoint_override": nowhere})
            self.assert_fails(3, f"{title} of cloud 'prod' does not answer", nowhere)
        self.write_clouds_yaml(self.cloud.clouds_entry())
        self.configure(timeout=3)
        with self.cloud.spoiling("placement GET /resource_providers$", delay=4):
            self.assert_fails(3, "Placement of cloud 'prod' does not answer", "timed out")

    def test_an_untrusted_certificate(self):
        key, certificate = self.laptop / "key.pem", self.laptop / "certificate.pem"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
        subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        server = self.enterContext(HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.shutdown)
        address = f"https://127.0.0.1:{server.server_port}"
        self.write_clouds_yaml(self.cloud.clouds_entry(auth_url=f"{address}/v3"))
        self.assert_fails(2, "the certificate of Keystone", "set cacert in clouds.yaml")
        self.write_clouds_yaml(self.cloud.clouds_entry() | {"compute_endpoint_override": f"{address}/v2.1"})
        self.assert_fails(2, "the certificate of Nova", "set cacert in clouds.yaml")
