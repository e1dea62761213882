"""Registering one host."""

from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts.registration import Registration, RegistrationObject, register


class RegisterHost(Operation):
    """Add or update a host."""

    method = "register_host"
    is_for_agents = True
    rule = "change_hosts"

    host: RegistrationObject

    def check(self, args: Json) -> None:
        self.registrations = [Registration(self.host)]

    def run(self, runtime: Runtime) -> None:
        register(runtime.store, self.registrations)
