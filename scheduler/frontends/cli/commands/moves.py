"""`scheduler move`."""

from argparse import Namespace

from scheduler.exception import NotFound
from scheduler.frontends.cli.arguments import Parser, pair, whole_number
from scheduler.frontends.cli.commands.requests import describe_placement
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.request_spec import amounts


def declare(parser: Parser) -> None:
    beginning = parser.add_command("begin", begin, "move or resize one placement, holding both ends")
    beginning.add_kind_and_id()
    beginning.add_argument("--dest", metavar="HOST", help="default: the best other host")
    beginning.add_argument(
        "--resize", type=pair, action="append", metavar="NAME=N", help="a new amount; may be repeated"
    )
    beginning.add_flag("--cross-cell", "let it leave its cell and zone")
    beginning.add_reason()
    beginning.add_dry_run()

    listing = parser.add_command("list", list_all, "list the moves that are neither confirmed nor reverted")
    listing.add_argument("--older-than", type=whole_number, default=0, metavar="SECONDS")

    for name, summary in (("confirm", "end a move at its destination"), ("revert", "end a move at its source")):
        ending = parser.add_command(name, end, summary)
        ending.add_kind_and_id()
        ending.add_reason()
        ending.add_dry_run()


def begin(options: Namespace) -> None:
    with connect(options) as scheduler:
        placement = scheduler.call(
            "begin_move",
            kind=options.kind,
            id=options.id,
            dest=options.dest,
            resources=options.resize and amounts(options.resize, "--resize"),
            allow_cross_cell_move=options.cross_cell,
            reason=options.reason,
            options={"dry_run": True} if options.dry_run else None,
        )
    move = f"{options.kind} {options.id} to {describe_placement(placement)}"
    begun = f"Moving {move}. Both ends are held until the move is confirmed or reverted."
    Output(options.format).report(placement, f"Would move {move}" if options.dry_run else begun)


def list_all(options: Namespace) -> None:
    with connect(options) as scheduler:
        moves = scheduler.call("list_moves", older_than=options.older_than)["moves"]
    Output(options.format).show(moves, moves, ("kind", "id", "source", "dest", "age_seconds"), "Nothing is moving.")


def end(options: Namespace) -> None:
    subject = f"{options.kind} {options.id}"
    with connect(options) as scheduler:
        before = scheduler.call("explain", kind=options.kind, id=options.id)
        if "placement" not in before:
            raise NotFound(f"{subject} is not placed")
        if not options.dry_run:
            method = f"{options.subcommand}_move"
            placement = scheduler.call(method, kind=options.kind, id=options.id, reason=options.reason)
        else:
            placement = (options.subcommand == "confirm" and before.get("moving_to")) or before["placement"]
    state = "is not moving, and stays" if "moving_to" not in before else "would be" if options.dry_run else "is now"
    Output(options.format).report(placement, f"{subject} {state} on {describe_placement(placement)}")
