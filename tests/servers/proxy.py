"""A TCP proxy on loopback, as HAProxy stands before a database."""

import contextlib
import socket
import threading

import sqlalchemy


class Proxy:
    """Passes each connection to the first of `ports` that accepts it."""

    def __init__(self, *ports):
        self._ports = ports
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._stalled = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def before(self, database_url):
        """The same `[database] connection`, through this proxy."""
        return sqlalchemy.make_url(database_url).set(port=self.port).render_as_string(hide_password=False)

    def stall(self):
        """Stop carrying the open connections, but keep them open. New ones are carried."""
        self._stalled.update(self._sockets)

    def _accept(self):
        with contextlib.suppress(OSError):  # Closed.
            while True:
                client, _ = self._listener.accept()
                if not (server := self._connect()):
                    client.close()
                    continue
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _connect(self):
        for port in self._ports:
            with contextlib.suppress(ConnectionError):
                return socket.create_connection(("127.0.0.1", port))
        return None

    def _carry(self, source, destination):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and source not in self._stalled:
                destination.sendall(data)
        if source not in self._stalled:
            _shut(destination)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for each in (self._listener, *self._sockets):
            _shut(each)
            each.close()


def _shut(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
