"""The entry of `scheduler agent`. The command line turns its errors into exit statuses."""

import json
from collections.abc import Sequence

from scheduler import conf as configuration
from scheduler.frontends import logs
from scheduler.frontends.agent import options


def main(arguments: Sequence[str], config_files: Sequence[str]) -> int:
    chosen = options.parse(arguments)
    host = options.describe_host(chosen)
    if chosen.dry_run:
        print(json.dumps(host, indent=2))
        return 0
    conf = configuration.load(config_files)
    logs.set_up(conf)

    from scheduler.frontends.agent import service  # oslo.messaging is slow to load.

    service.run(conf, host, chosen.command, chosen.timeout, chosen.jobs)
    return 0
