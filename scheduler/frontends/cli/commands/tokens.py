"""`scheduler token`."""

import sys
from argparse import Namespace

from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output, format_time


def declare(parser: Parser) -> None:
    creating = parser.add_command("create", create, "create a token, and print it once")
    creating.add_argument("name", help="who or what will use it")
    creating.add_argument("--role", choices=("reader", "member", "host", "admin"), required=True)
    creating.add_argument(
        "--project", dest="token_project", metavar="PROJECT", help="a member needs one; a reader without one sees all"
    )
    creating.add_dry_run()

    parser.add_command("list", list_all, "list the tokens that work")

    revoking = parser.add_command("revoke", revoke, "make a token stop working, at once")
    revoking.add_argument("name")
    revoking.add_dry_run()


def create(options: Namespace) -> None:
    with connect(options) as scheduler:
        created = scheduler.call(
            "create_token",
            name=options.name,
            role=options.role,
            project=options.token_project,
            options={"dry_run": options.dry_run},
        )
    if options.dry_run:
        Output(options.format).report(created, f"Would create the token {options.name}.")
        return
    Output(options.format).report(created, created["token"])
    # Standard output holds the token alone, so that it can be sent straight to a file.
    print("Keep this token now: it cannot be shown again.", file=sys.stderr)
    if options.role == "admin" and options.token_project is not None:
        print("It is an admin's in every project. For the rights of one project, use --role member.", file=sys.stderr)


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        tokens = scheduler.call("list_tokens")["tokens"]
    rows = (token | {"created_at": format_time(token["created_at"])} for token in tokens)
    Output(options.format).show(tokens, rows, ("name", "role", "project", "created_at"), "No token has been created.")


def revoke(options: Namespace) -> None:
    with connect(options) as scheduler:
        scheduler.call("revoke_token", name=options.name, options={"dry_run": options.dry_run})
    sentence = f"{'Would revoke' if options.dry_run else 'Revoked'} the token {options.name}."
    Output(options.format).report({"name": options.name, "revoked": not options.dry_run}, sentence)
