"""Registering one host."""

from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts.registration import Registration, register


class RegisterHost(Operation):
    name = "register_host"
    arguments = ("host",)
    rule = "change_hosts"

    def read(self, args: Json) -> None:
        self.registrations = [Registration(args.get("host"), "host")]

    def run(self, runtime: Runtime) -> None:
        register(runtime.store, self.registrations)
