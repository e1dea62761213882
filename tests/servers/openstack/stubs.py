"""Just enough of Glance and Neutron for Nova to boot a server with no network."""

import json
import uuid
from http.server import BaseHTTPRequestHandler


class Stubs(BaseHTTPRequestHandler):
    """Glance under /image, where every image exists, and Neutron under /network, which has nothing."""

    FIELDS = [
        "id",
        "name",
        "status",
        "visibility",
        "size",
        "min_ram",
        "min_disk",
        "disk_format",
        "container_format",
        "owner",
        "checksum",
        "created_at",
        "updated_at",
        "tags",
    ]

    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        service, _, *path = [*self.path.partition("?")[0].strip("/").split("/"), None]
        status, reply = self.image(body, *path) if service == "image" else self.network(*path)
        data = json.dumps(reply).encode() if reply else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def versions(self, service, name):
        link = {"rel": "self", "href": f"http://127.0.0.1:{self.server.server_port}/{service}/{name}/"}
        return 200, {"versions": [{"id": "v2.0", "status": "CURRENT", "links": [link]}]}

    def image(self, body, kind=None, image_id=None, *_):
        if kind is None:
            return self.versions("image", "v2")
        if kind == "schemas":
            return 200, {"name": "image", "properties": {name: {} for name in self.FIELDS}, "links": []}
        if self.command == "DELETE":
            return 204, None
        image_id, when = image_id or str(uuid.uuid4()), "2020-01-01T00:00:00Z"
        values = (image_id, "image", "active", "public", 1024, 0, 0, "raw", "bare", None, None, when, when, [])
        image = dict(zip(self.FIELDS, values, strict=True))
        return 201 if self.command == "POST" else 200, image

    def network(self, kind=None, *_):
        return (200, {kind.replace("-", "_"): []}) if kind else self.versions("network", "v2.0")

    def log_message(self, *_):
        pass
