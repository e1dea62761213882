"""Options of `scheduler serve`. The broker's own, such as `transport_url`, are oslo.messaging's."""

import socket

from oslo_config import cfg

EMBEDDED_URL = "fake://"

OPTS = [
    cfg.StrOpt(
        "concurrency",
        default="threading",
        choices=[
            ("threading", "Native threads."),
            ("eventlet", "Green threads, which OpenStack has deprecated."),
        ],
        help="How one worker does several things at once.",
    ),
    cfg.IntOpt(
        "workers",
        default=1,
        min=1,
        max=256,
        help="Processes that take requests. One that dies is replaced. More than one needs a transport_url.",
    ),
    cfg.StrOpt(
        "host",
        default=socket.gethostname(),
        sample_default="<this machine's name>",
        help="This scheduler's name on the bus: it also takes the messages sent to server `host` of its topic.",
    ),
    cfg.IntOpt(
        "batch_size",
        default=1000,
        min=1,
        max=10_000,
        help="The most messages that a worker commits in one transaction. It never waits to fill a batch, and it "
        "prefetches three batches from each queue.",
    ),
    cfg.IntOpt(
        "search_threads",
        default=2,
        min=1,
        help="Searches (clusters, plans, capacity, explanations) that a worker runs at once for one project, beside "
        "its placements. It keeps one more thread for other projects.",
    ),
]
