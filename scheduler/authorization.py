"""Checks a caller against the rules of `scheduler.policy`, through oslo.policy."""

import time

from msgspec import Struct
from oslo_config import cfg
from oslo_policy import policy

from scheduler import limits
from scheduler.exception import Forbidden, InvalidRequest
from scheduler.model import Json
from scheduler.schema import fields

FOLLOWS = "rule:scheduler:"  # How a method's rule refers to the one that it follows by default.
VERDICT_SECONDS = 5  # How long an edit of the policy file may go unnoticed.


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
        if not isinstance(roles, (list, tuple)):
            raise fields.refuse("context.roles", roles, "give a list")
        return cls(
            fields.identifier(project, "context.project_id") if project else "",
            str(context.get("user_id") or context.get("user") or ""),
            tuple(map(str, roles)),
            context.get("is_admin") is True,
            str(context.get("system_scope") or ""),
        )


class Authority:
    """Enforces the rules. oslo.policy takes about as long as a whole placement, so verdicts are kept a few seconds."""

    def __init__(self, conf: cfg.ConfigOpts, defaults: list[policy.RuleDefault]) -> None:
        self._enforcer = policy.Enforcer(conf)
        self._enforcer.register_defaults(defaults)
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

    def deciding_rule(self, rule: str) -> str:
        """The rule that a method's rule follows, or the method's own once the operator has overridden it."""
        while self.is_method_rule(rule):
            default = self._default(rule)
            if str(self._enforcer.rules.get(default.name, default.check)) != str(default.check):
                break
            rule = default.check_str.split()[0].removeprefix(FOLLOWS)
        return rule

    def is_method_rule(self, rule: str) -> bool:
        return bool(self._default(rule).check_str.startswith(FOLLOWS))

    def _default(self, rule: str) -> policy.RuleDefault:
        return self._enforcer.registered_rules[f"scheduler:{rule}"]


class Caller:
    """Whoever sent a message."""

    __slots__ = ("_authority", "_credentials", "context", "project")

    def __init__(self, context: Json, authority: Authority) -> None:
        self.context = context
        self._credentials = Credentials.of(context)
        self._authority = authority
        self.project = self._credentials.project_id

    @property
    def actor(self) -> str:
        """What the history calls it."""
        return (self._credentials.user_id or str(self.context.get("user_name") or self.project))[: limits.NAME_LENGTH]

    def may(self, rule: str, project: str | None = None) -> bool:
        return self._authority.allows(rule, self._credentials, self.project if project is None else project)

    def require(self, rule: str, doing: str = "", project: str | None = None) -> None:
        """Raise `Forbidden` unless the rule allows it. A method's rule needs no words for `doing`."""
        if not self._authority.allows(rule, self._credentials, self.project if project is None else project):
            deciding = self._authority.deciding_rule(rule)
            if not doing or self._authority.is_method_rule(deciding):
                doing = f"call {rule}"
            raise Forbidden(f"policy scheduler:{deciding} does not allow this caller to {doing}")

    def require_without_owner(self, rule: str) -> None:
        """For an id that no project owns. `use_placement` does not apply to it, but a method's overridden rule does."""
        if not self.may(rule) and self._authority.is_method_rule(self._authority.deciding_rule(rule)):
            self.require(rule)
