"""Options of the searches: clusters, plans and capacity."""

from oslo_config import cfg

GROUP = "planning"

OPTS = [
    cfg.FloatOpt(
        "effort",
        default=4.0,
        min=0.01,
        max=3600,
        help="The most work that one search may do. 1 is about a second of one core. Work is counted, not timed, so "
        "the same question on the same fleet always gets the same answer.",
    ),
    cfg.IntOpt(
        "load_max_age",
        default=900,
        min=1,
        help="Seconds after which a placement's measured load is stale. Rebalancing by load then leaves it in place.",
    ),
]
