"""The policy rules and their defaults.

Each method has a rule of its own name. By default that rule only follows one of the broad `RULES`, so that an operator
can override either a whole family of methods or a single one. A method must also pass `read` or `write`. Those two hold
readers and hosts to their roles, however widely a policy file opens the other rules.
"""

from oslo_policy.policy import RuleDefault

from scheduler.authorization import FOLLOWS
from scheduler.operations.base import Operation
from scheduler.operations.registry import OPERATIONS

# Not plain `reader`: Keystone gives that to every member, and a context that has it may place.
READER_ROLE = "scheduler_reader"
HOST_ROLE = "scheduler_host"

ADMIN = "rule:context_is_admin"
FLEET_READER = "rule:context_is_fleet_reader"
HOST = f"role:{HOST_ROLE}"
RULES = {
    "read": (f"{ADMIN} or not {HOST}", "Call any method that changes nothing. Its own rule applies too."),
    "write": (
        f"{ADMIN} or not (role:{READER_ROLE} or {HOST})",
        "Call any method that can change something. Its own rule applies too.",
    ),
    "act_as_host": (
        f"is_admin:True or {HOST}",
        "Take a host's casts over HTTP, and call the methods that an agent needs without passing read or write.",
    ),
    "place": ("@", "Place an instance, volume, network or cluster, or ask whether one would fit."),
    "force_host": (ADMIN, "Name the host: zone:host, or a move's dest."),
    "steer_by_host": ("@", "Name hosts in a request spec's require, forbid, prefer or near."),
    "use_placement": (
        f"{ADMIN} or {FLEET_READER} or project_id:%(project_id)s",
        "Ask again for, release, move or explain an id.",
    ),
    "see_project": ("project_id:%(project_id)s", "See one project's own placements and usage."),
    "use_any_pool": (ADMIN, "Place in a pool that is not open to the request's project."),
    "change_sharing": (ADMIN, "Change the settings of pools, and the pools and quotas of projects."),
    "change_hosts": (ADMIN, "Register, enable, disable or remove hosts, and send heartbeats."),
    "manage_runs": (ADMIN, "Start and steer runs, which disable hosts and move any project's placements."),
    "see_fleet": (
        f"{ADMIN} or {FLEET_READER}",
        "See hosts' names and usage, listings, status, plans, capacity and the audit.",
    ),
    "import_placements": (ADMIN, "Take in placements that already run, for any project."),
    "see_metrics": (f"is_admin:True or {FLEET_READER}", "Read /metrics."),
    "manage_tokens": (ADMIN, "Create, list and revoke API tokens. Whoever may, can become an admin."),
}


def list_rules() -> list[RuleDefault]:
    return [
        RuleDefault("context_is_admin", "is_admin:True or role:admin", "Who counts as an admin."),
        RuleDefault("context_is_fleet_reader", f"role:{READER_ROLE} and system_scope:all", "Who reads every project."),
        *(RuleDefault(f"scheduler:{name}", check, text) for name, (check, text) in RULES.items()),
        *(
            RuleDefault(f"scheduler:{name}", _default_for(operation), operation.summary())
            for name, operation in sorted(OPERATIONS.items())
            if name != operation.rule  # Such a method has the broad rule to itself, as import_placements does.
        ),
    ]


def _default_for(operation: type[Operation]) -> str:
    followed = FOLLOWS + operation.rule
    return f"{followed} or {HOST}" if operation.is_for_agents else followed
