"""`scheduler replay`."""

import sys
from argparse import Namespace

from scheduler.engine.registry import POLICIES
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.arguments import Parser
from scheduler.frontends.cli.files.recognition import read_hosts
from scheduler.frontends.cli.files.requests import Requests, read_requests
from scheduler.frontends.cli.files.source import STANDARD_INPUT, Entries
from scheduler.frontends.cli.output import Output
from scheduler.frontends.cli.replay import report
from scheduler.frontends.cli.replay.runner import Replay

_BASELINES = ("simple", "zone")


def declare(parser: Parser) -> None:
    parser.runs(run, remote=False)
    parser.add_file("hosts", "JSON or CSV")
    parser.add_file("requests", "JSON Lines or CSV; - is standard input")
    parser.add_argument("--driver", help="constraint, simple, zone or your own (default: as configured)")
    parser.add_argument("--policy", choices=list(POLICIES), help="of the constraint driver")
    parser.add_flag("--compare", "run every driver and policy, and put them side by side")


def run(options: Namespace) -> None:
    if options.hosts == options.requests == STANDARD_INPUT:
        raise InvalidRequest("only one of the two files can be standard input")
    hosts, requests = read_hosts(options.hosts), read_requests(options.requests)
    (_compare if options.compare else _run_once)(options, hosts, requests)


def _run_once(options: Namespace, hosts: Entries, requests: Requests) -> None:
    with Replay.on(hosts, options.config_files, options.driver, options.policy) as replay:
        print_answers = report.answer_printer(options.format)
        with report.progress("replay", len(requests), options.format != "table" and sys.stdout.isatty()) as advance:
            for answered in replay.play(requests):
                print_answers(answered)
                advance(len(answered))
        report.print_summary(Output(options.format), replay.summary(), replay.tally.first_errors)


def _compare(options: Namespace, hosts: Entries, requests: Requests) -> None:
    own = [options.driver] if options.driver not in (None, "constraint", *_BASELINES) else []
    contenders = [(driver, options.policy) for driver in (*own, *_BASELINES)]
    contenders += [("constraint", policy) for policy in POLICIES if options.policy in (None, policy)]
    summaries = []
    with report.progress("compare", len(requests) * len(contenders), shares_terminal=False) as advance:
        for driver, policy in contenders:
            with Replay.on(hosts, options.config_files, driver, policy) as replay:
                for answered in replay.play(requests):
                    advance(len(answered))
                summaries.append(replay.summary())
    report.print_comparison(Output(options.format), summaries)
