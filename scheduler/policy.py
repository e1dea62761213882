"""The policy rules and their defaults.

Each method has a rule of its own name. By default that rule only follows one of the broad `RULES`, so that an operator
can override either a whole family of methods or a single one.
"""

from oslo_policy.policy import RuleDefault

from scheduler.authorization import FOLLOWS
from scheduler.operations.registry import OPERATIONS

ADMIN = "rule:context_is_admin"
RULES = {
    "place": ("@", "Place an instance, volume, network or cluster, or ask whether one would fit."),
    "force_host": (ADMIN, "Name the host: zone:host, or a move's dest."),
    "use_placement": (f"{ADMIN} or project_id:%(project_id)s", "Ask again for, release, move or explain an id."),
    "change_hosts": (ADMIN, "Register, enable, disable or remove hosts, and send heartbeats."),
    "see_fleet": (ADMIN, "See hosts' names and usage, listings, status, plans, capacity and the audit."),
    "import_placements": (ADMIN, "Take in placements that already run, for any project."),
}


def list_rules() -> list[RuleDefault]:
    return [
        RuleDefault("context_is_admin", "is_admin:True or role:admin", "Who counts as an admin."),
        *(RuleDefault(f"scheduler:{name}", check, text) for name, (check, text) in RULES.items()),
        *(
            RuleDefault(f"scheduler:{name}", FOLLOWS + operation.rule, operation.summary())
            for name, operation in sorted(OPERATIONS.items())
            if name != operation.rule  # Such a method has the broad rule to itself, as import_placements does.
        ),
    ]
