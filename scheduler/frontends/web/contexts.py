"""The context that a request acts in: its token's, or less if its headers ask."""

from urllib.parse import unquote

from falcon import Request

from scheduler.exception import Forbidden
from scheduler.model import Json
from scheduler.policy import HOST_ROLE, READER_ROLE
from scheduler.schema.tokens import Token

_CONTEXT_ROLES = {"reader": [READER_ROLE], "member": ["member"], "host": [HOST_ROLE], "admin": []}


def token_context(token: Token) -> Json:
    """The token's full rights."""
    context = {
        "user_id": token.name,
        "project_id": token.project,
        "roles": _CONTEXT_ROLES[token.role],
        "is_admin": token.role == "admin",
    }
    return context | {"system_scope": "all"} if token.role == "reader" and token.project is None else context


def caller_context(request: Request) -> Json:
    """Naming a project gives up an admin's rights or a reader's view of the fleet, unless the roles include admin.

    Only an admin's token may take on other roles. Clients send `X-Roles: admin` with whatever token they were given,
    so from other tokens it is no error, and keeps the rights that they have.
    """
    token: Token = request.context.token
    context = token_context(token) | {"request_id": request.context.id}
    project, roles = request.get_header("X-Project-Id"), request.get_header("X-Roles")
    if project is None and roles is None:
        return context
    if project:
        context["project_id"] = unquote(project)
        if token.project not in (None, context["project_id"]):
            raise Forbidden(f"this token is for the project {token.project!r}, and X-Project-Id names another")
    role_names = [unquote(role.strip()) for role in (roles or "").split(",") if role.strip()]
    if token.role == "admin":
        context |= {"roles": role_names, "is_admin": "admin" in role_names}
    elif project and "admin" not in role_names:
        context.pop("system_scope", None)
    return context
