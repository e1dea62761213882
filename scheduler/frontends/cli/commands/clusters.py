"""`scheduler cluster`."""

from argparse import Namespace

from scheduler.exception import NotFound
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.connection import connect
from scheduler.frontends.cli.files.cluster import read_cluster
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.terminal import counted
from scheduler.model import Json

_COLUMNS = ("kind", "id", "host", "numa_nodes", "pci")


def declare(parser: Parser) -> None:
    placing = parser.add_command("place", place, "place or grow the cluster that a file describes")
    placing.add_file("file", "YAML; - is standard input")
    placing.add_argument("--name", help="the cluster's id (default: the one in the file)")
    placing.add_argument("--project", help="the project that owns it and its groups")
    placing.add_dry_run()

    parser.add_command("show", show, "list a cluster's members").add_argument("cluster")

    releasing = parser.add_command("release", release, "release a whole cluster, or some members")
    releasing.add_argument("cluster")
    releasing.add_argument("--member", action="append", metavar="ID", help="only this one; may be repeated")
    releasing.add_reason()
    releasing.add_dry_run()


def place(options: Namespace) -> None:
    cluster, members = read_cluster(options.file, options.name)
    with connect(options) as scheduler, members.sent_as("members"):
        result = scheduler.call(
            "schedule_cluster", cluster_id=cluster, members=members.values, options={"dry_run": options.dry_run}
        )
    _show(options, result, f"{'Would place' if options.dry_run else 'Placed'} cluster {cluster}")


def show(options: Namespace) -> None:
    with connect(options) as scheduler:
        _show(options, scheduler.call("show_cluster", cluster_id=options.cluster), f"Cluster {options.cluster}")


def release(options: Namespace) -> None:
    with connect(options) as scheduler:
        members = scheduler.call("show_cluster", cluster_id=options.cluster)["placements"]
        named = set(options.member or ())
        if unknown := sorted(named - {member["id"] for member in members}):
            raise NotFound(f"{unknown[0]!r} is not a member of cluster {options.cluster!r}")
        released = [{"kind": one["kind"], "id": one["id"]} for one in members if not named or one["id"] in named]
        if not options.dry_run:
            result = scheduler.call(
                "release_cluster",
                cluster_id=options.cluster,
                members=released if named else None,
                reason=options.reason,
            )
            released = result["released"]
    output, done = Output(options.format), "Would release" if options.dry_run else "Released"
    if options.format != "table":
        output.show({"released": released}, released, ("kind", "id"))
    output.say(f"{done} {len(released):,} of the {counted(len(members), 'member')} of cluster {options.cluster}")


def _show(options: Namespace, result: Json, heading: str) -> None:
    output, placements = Output(options.format), result["placements"]
    output.show(result, placements, _COLUMNS)
    hosts = {placement["host"] for placement in placements}
    output.say(f"{heading}: {counted(len(placements), 'member')} on {counted(len(hosts), 'host')}")
