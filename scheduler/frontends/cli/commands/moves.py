"""`scheduler move`."""

from argparse import Namespace

from scheduler.exception import NotFound
from scheduler.frontends.cli.commands.requests import describe_placement
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.request_spec import amounts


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
