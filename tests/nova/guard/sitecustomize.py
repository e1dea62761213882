"""Keeps a process that imports Nova on loopback. Python runs this file at start-up when its folder is on PYTHONPATH.

Importing `nova.conf` finds the machine's address by connecting to an outside one, whatever `my_ip` says.
"""

import sys

from oslo_utils import netutils

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def refuse_outside_addresses(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        address = arguments[1]
        if isinstance(address, tuple) and address[0] not in LOOPBACK:
            raise PermissionError(f"{address[0]} is not on loopback")


netutils.get_my_ipv4 = lambda: "127.0.0.1"
netutils.get_my_ipv6 = lambda: "::1"
sys.addaudithook(refuse_outside_addresses)
