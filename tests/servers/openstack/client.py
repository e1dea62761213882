"""The tests' own view of the cloud, which shares no code with the product's."""

import requests

from tests.servers.base import PATIENCE

PASSWORD = "throw-away-password"


class Client:
    """One Keystone user. `client("GET", "/servers")` calls Nova; `service=` names another."""

    def __init__(self, urls, name, scope=None):
        self.urls, domain = urls, {"domain": {"id": "default"}}
        user = {"name": name, "password": PASSWORD, **domain}
        identity = {"methods": ["password"], "password": {"user": user}}
        self.token = None
        auth = {"identity": identity, "scope": scope or {"project": {"name": name, **domain}}}
        reply = self.request("POST", "/auth/tokens", {"auth": auth}, "identity")
        self.token, self.project = reply.headers["X-Subject-Token"], reply.json()["token"].get("project", {}).get("id")

    def request(self, method, path, body=None, service="compute"):
        version = {"compute": "compute 2.90", "placement": "placement 1.39"}.get(service)
        headers = {"X-Auth-Token": self.token, "OpenStack-API-Version": version}
        with requests.Session() as session:
            session.trust_env = False  # No proxies.
            reply = session.request(method, self.urls[service] + path, json=body, headers=headers, timeout=PATIENCE)
        if not reply.ok:
            raise requests.HTTPError(f"{method} {path}: {reply.status_code} {reply.text}", response=reply)
        return reply

    def __call__(self, *args, **kwargs):
        reply = self.request(*args, **kwargs)
        return reply.json() if reply.content else None
