"""Options of the manager, the drivers and the store."""

from oslo_config import cfg, types

from scheduler import limits

OPTS = [
    cfg.StrOpt(
        "scheduler_driver",
        default="constraint",
        help="constraint, simple, zone (or chance), another entry point of scheduler.drivers, or a dotted class path.",
    ),
    cfg.StrOpt(
        "state_path",
        default="~/.local/state/constraint-scheduler",
        help="The folder for the embedded database and the generated API token.",
    ),
    cfg.IntOpt("service_down_time", default=60, min=1, help="Seconds without a heartbeat until a host counts as down."),
    *(
        cfg.IntOpt(name, default=default, min=0, max=limits.AMOUNT, help=f"The {what} host that states none.")
        for name, default, what in [
            ("max_cores", 16, "vCPUs of a compute"),
            ("max_gigabytes", 10000, "gigabytes of a volume"),
            ("max_networks", 1000, "networks of a network"),
        ]
    ),
    cfg.IntOpt("max_attempts", default=3, min=1, help="How many hosts may fail a build before its claim is freed."),
    cfg.IntOpt("failure_half_life", default=600, min=1, help="Seconds in which a host's count of failures halves."),
    cfg.IntOpt(
        "history_retention",
        default=7 * 24 * 3600,
        min=1,
        help="Seconds for which refusals, released ids, messages set aside and undelivered casts are kept.",
    ),
    cfg.IntOpt(
        "event_retention",
        default=90 * 24 * 3600,
        min=1,
        help="Seconds for which the events that `scheduler history` shows are kept.",
    ),
    cfg.IntOpt(
        "secret_retention",
        default=2 * 3600,
        min=1,
        help="Seconds for which forwarded secrets, such as admin_password, are kept for the retry of a failed build.",
    ),
]

CONSTRAINT_OPTS = [
    cfg.StrOpt(
        "policy",
        default="spread",
        choices=[
            ("spread", "The least loaded host."),
            ("pack", "The host that leaves most room usable."),
            ("consolidate", "As pack, but it keeps as many hosts empty as it can."),
        ],
        help="Where a request goes when its own preferences leave a choice.",
    ),
    cfg.Opt(
        "weights",
        type=types.Dict(types.Float(min=0, max=1000)),
        default={},
        help="Weights of preferences by name, such as load:1,prefer:2. The others keep their own.",
    ),
]
