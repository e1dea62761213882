"""Who may do what, through oslo.policy."""

import time

from msgspec import Struct
from oslo_config import cfg
from oslo_policy import policy

from scheduler.exception import Forbidden, InvalidRequest
from scheduler.model import Json
from scheduler.schema import fields

ADMIN = "rule:context_is_admin"
RULES = {
    "place": ("@", "Place an instance, volume, network or cluster, or ask whether one would fit."),
    "force_host": (ADMIN, "Name the host: zone:host, or a move's dest."),
    "use_placement": (f"{ADMIN} or project_id:%(project_id)s", "Ask again for, release, move or explain an id."),
    "change_hosts": (ADMIN, "Register, enable, disable or remove hosts, and send heartbeats."),
    "see_fleet": (ADMIN, "See hosts' names and usage, listings, status, plans, capacity and the audit."),
    "import_placements": (ADMIN, "Take in placements that already run, for any project."),
}
VERDICT_SECONDS = 5  # How long an edit of the policy file may go unnoticed.


def list_rules() -> list[policy.RuleDefault]:
    return [
        policy.RuleDefault("context_is_admin", "is_admin:True or role:admin", "Who counts as an admin."),
        *(policy.RuleDefault(f"scheduler:{name}", check, text) for name, (check, text) in RULES.items()),
    ]


class Credentials(Struct, frozen=True, gc=False):
    """The part of an oslo.context dictionary that policy rules can see."""

    project_id: str
    user_id: str
    roles: tuple[str, ...]
    is_admin: bool
    system_scope: str

    @classmethod
    def of(cls, context: Json) -> "Credentials":
        project = context.get("project_id") or context.get("project") or context.get("tenant")
        roles = context.get("roles") or ()
        if not isinstance(roles, list | tuple):
            raise fields.refuse("context.roles", roles, "give a list")
        return cls(
            fields.identifier(project, "context.project_id") if project else "",
            str(context.get("user_id") or context.get("user") or ""),
            tuple(map(str, roles)),
            context.get("is_admin") is True,
            str(context.get("system_scope") or ""),
        )


class Authority:
    """oslo.policy takes about as long as a whole placement, so its verdicts are kept for a few seconds."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._enforcer = policy.Enforcer(conf)
        self._enforcer.register_defaults(list_rules())
        try:
            self._enforcer.load_rules()
        except (ValueError, cfg.Error) as error:
            raise InvalidRequest(f"[oslo_policy] policy_file cannot be used: {error}") from None
        self._verdicts: dict[tuple[str, Credentials, str], bool] = {}
        self._expires = 0.0

    def allows(self, rule: str, credentials: Credentials, project: str) -> bool:
        if time.monotonic() > self._expires:
            self._verdicts, self._expires = {}, time.monotonic() + VERDICT_SECONDS
        verdict = self._verdicts.get((rule, credentials, project))
        if verdict is None:
            values = {name: getattr(credentials, name) for name in credentials.__struct_fields__}
            verdict = bool(self._enforcer.authorize(f"scheduler:{rule}", {"project_id": project}, values))
            self._verdicts[rule, credentials, project] = verdict
        return verdict


class Caller:
    """Whoever sent a message."""

    __slots__ = ("_authority", "_credentials", "context", "project")

    def __init__(self, context: Json, authority: Authority) -> None:
        self.context = context
        self._credentials = Credentials.of(context)
        self._authority = authority
        self.project = self._credentials.project_id

    def may(self, rule: str, project: str | None = None) -> bool:
        return self._authority.allows(rule, self._credentials, self.project if project is None else project)

    def require(self, rule: str, doing: str, project: str | None = None) -> None:
        if not self.may(rule, project):
            raise Forbidden(f"policy scheduler:{rule} does not allow this caller to {doing}")
