"""Options of runs, and of automatic recovery."""

import shlex

from oslo_config import cfg, types

GROUP = "runs"
RECOVERY_GROUP = "recovery"


class _Command(types.String):
    def __call__(self, value: str) -> str:
        shlex.split(value)  # Its ValueError makes a quote that is left open a fault of the configuration.
        return value.strip()


OPTS = [
    cfg.IntOpt("max_parallel", default=10, min=1, help="Moves under way at once in a run that states no limit."),
    cfg.IntOpt("max_attempts", default=3, min=1, help="How often a placement's move may fail before it is stuck."),
    cfg.IntOpt(
        "move_timeout",
        default=2 * 3600,
        min=1,
        help="Seconds until a run's move is overdue. After half of them it is sent again. Keep it at twice the "
        "agents' --timeout or more, so that an agent has given a move up before the run does.",
    ),
]

RECOVERY_OPTS = [
    cfg.Opt(
        "fence_command",
        type=_Command(),
        default="",
        secret=True,
        help="Turns automatic recovery on. It is run without a shell, with a silent host's name as its last argument, "
        "and must exit with status 0 only if that host is certainly off.",
    ),
    cfg.IntOpt("fence_timeout", default=120, min=1, help="Seconds until the fence command is killed, and has failed."),
    cfg.IntOpt("delay", default=60, min=0, help="Seconds for which a host must have been down before it is fenced."),
    cfg.IntOpt(
        "max_hosts",
        default=2,
        min=1,
        help="When more hosts with instances than this go down within an hour, recovery waits for an operator.",
    ),
]
