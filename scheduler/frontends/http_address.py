"""The address of an HTTP server, as a user gives it."""

import http.client
from urllib.parse import SplitResult, urlsplit


def parse(url: str) -> SplitResult | None:
    """None unless a request can be sent to it."""
    try:
        address = urlsplit(url)
        host, port = (address.hostname or "").encode("idna"), address.port
    except ValueError:
        return None
    return address if address.scheme in ("http", "https") and host and port != 0 and address.path.isascii() else None


def host_and_port(address: SplitResult) -> str:
    """Without any user name and password."""
    return address.netloc.rpartition("@")[2]


def connection_to(address: SplitResult, timeout: float) -> http.client.HTTPConnection:
    """It goes through no proxy and follows no redirect, so credentials reach only this address."""
    connect = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    return connect(host_and_port(address), timeout=timeout)
