"""An HTTPS proxy on loopback that serves a service under a path, as nginx would."""

import contextlib
import http.client
import http.server
import ssl
import subprocess
import threading


@contextlib.contextmanager
def tls_proxy(port, prefix, folder):
    """Yields its URL, with the prefix. Its certificate is self-signed, and any other path is not found."""

    class Forwarding(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as upstream:
                    upstream.request(self.command, self.path.removeprefix(prefix), body, dict(self.headers))
                    response = upstream.getresponse()
                    content = response.read()
            except OSError:
                return self.send_error(502)
            self.send_response_only(response.status)
            for header in response.getheaders():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(content)

        do_GET = do_POST = forward

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, *_):
            """A browser drops connections that it no longer needs."""

    key, certificate = folder / "proxy.key", folder / "proxy.crt"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Server(("127.0.0.1", 0), Forwarding) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()
