"""Keeps each Python child of the test cloud on the cloud's own ports. Python runs this file at start-up.

Importing `nova.conf` connects a UDP socket to an outside address, whatever `my_ip` says, so that function is replaced.
The audit hook stops anything else before the system call.
"""

import importlib.machinery
import os
import sys

PORTS = {int(port) for port in os.environ["CLOUD_PORTS"].split()}


def audit(event, args):
    if event in ("socket.connect", "socket.sendto"):
        address = args[1]
        allowed = isinstance(address, tuple) and address[0] == "127.0.0.1" and address[1] in PORTS
    elif event == "socket.bind":
        address = args[1]
        allowed = not isinstance(address, tuple) or address[0] in ("127.0.0.1", "::1")  # urllib3 tries ::1.
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        address = args[0]
        allowed = address in ("127.0.0.1", "localhost", os.uname().nodename, None)
    else:
        return
    if not allowed:
        with open(os.environ["CLOUD_BLOCKED"], "a") as log:
            print(sys.argv[0], event, address, file=log)
        raise PermissionError(f"{address} is not part of this cloud")


class NoProbe:
    def find_spec(self, name, path, target=None):
        if name != "oslo_utils.netutils":
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def exec_module(module):
            load(module)
            module.get_my_ipv4, module.get_my_ipv6 = lambda: "127.0.0.1", lambda: "::1"

        spec.loader.exec_module = exec_module
        return spec


sys.addaudithook(audit)
sys.meta_path.insert(0, NoProbe())
