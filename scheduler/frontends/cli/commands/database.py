"""`scheduler db`."""

import time
from argparse import Namespace
from contextlib import closing

from scheduler import conf as configuration
from scheduler.db import schema
from scheduler.db.database import Database
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.output import format_time
from scheduler.frontends.cli.terminal import counted, note
from scheduler.manager import SchedulerManager


def declare(parser: Parser) -> None:
    parser.add_command("sync", sync, "create or upgrade the schema", prints=False, remote=False).add_dry_run()
    parser.add_command("purge", purge, "delete history past retention", prints=False, remote=False).add_dry_run()


def sync(options: Namespace) -> None:
    with closing(Database(configuration.load(options.config_files))) as database:
        try:
            if options.dry_run:
                schema.require_latest(database)
            else:
                schema.sync(database, progress=note)
        except InvalidRequest as state:
            if not options.dry_run:
                raise
            print(f"Not up to date: {state}")
        else:
            print(f"Up to date: {database.name} has schema {schema.LATEST}")


def purge(options: Namespace) -> None:
    conf = configuration.load(options.config_files)
    history = f"history from before {format_time(time.time() - conf.history_retention)}"
    with closing(SchedulerManager.from_config(conf)) as manager:
        done = "Would delete" if options.dry_run else f"Deleted {counted(manager.purge(), 'row')} of"
    print(done, history)
