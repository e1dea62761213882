"""Options of the mirror of an OpenStack cloud."""

from oslo_config import cfg, types

GROUP = "openstack"


def _by_host(name: str, kind: types.String | types.Integer, meaning: str, example: str) -> cfg.Opt:
    patterns = f"as pairs of a shell pattern for host names and a value, such as {example}. The first match counts."
    return cfg.Opt(name, type=types.Dict(kind), default={}, help=f"{meaning}, {patterns}")


OPTS = [
    cfg.StrOpt("cloud", help="A name in clouds.yaml. The database then mirrors that cloud, and places nothing itself."),
    cfg.BoolOpt(
        "execute",
        default=False,
        help="Let runs and --apply disable, enable and fence services and move servers, through Nova's API. When "
        "false, nothing in the cloud is ever changed.",
    ),
    cfg.IntOpt("interval", default=30, min=1, help="Seconds between the service's reads of what has changed."),
    cfg.IntOpt("full_interval", default=6 * 3600, min=1, help="Seconds after which everything is read again."),
    cfg.IntOpt("timeout", default=120, min=1, help="Seconds for which one request to the cloud may wait."),
    cfg.IntOpt("page_size", default=500, min=1, help="How many servers, or other items, one request asks for."),
    cfg.IntOpt("parallel_reads", default=4, min=1, max=10, help="Requests to Placement at once."),
    cfg.ListOpt(
        "enabled_filters",
        help="Nova's [filter_scheduler] enabled_filters. If unset, every filter for which an aggregate has metadata is "
        "taken to be enabled.",
    ),
    cfg.IntOpt("max_instances_per_host", default=50, min=1, help="As in Nova's [filter_scheduler]."),
    cfg.BoolOpt(
        "enable_isolated_aggregate_filtering", help="As in Nova's [scheduler]. If unset, it is taken to be true."
    ),
    cfg.BoolOpt(
        "limit_tenants_to_placement_aggregate", help="As in Nova's [scheduler]. If unset, it is taken to be false."
    ),
    cfg.BoolOpt("placement_aggregate_required_for_tenants", default=False, help="As in Nova's [scheduler]."),
    cfg.IntOpt(
        "scheduler_instance_sync_interval",
        default=120,
        min=0,
        help="As in Nova's [DEFAULT], or 0 if its track_instance_changes is false. For this long, Nova's scheduler "
        "counts a live-migrated server on its old host, so no other member of its anti-affinity group is sent there.",
    ),
    _by_host("cells", types.String(), "Each host's cell", "a-*:cell1,*:cell2"),
    _by_host("racks", types.String(), "Each host's rack", "r1-*:r1,r2-*:r2"),
    _by_host("cpu_levels", types.Integer(min=0), "Each host's cpu_level, which bounds live moves", "old-*:1,*:2"),
    _by_host("numa_nodes", types.Integer(min=1), "How many equal NUMA nodes each host has", "*:2"),
]
