"""The entry points of the installed package, and the commands, options and policy rules that they lead to."""

import argparse
import contextlib
import io
import sys
from importlib import metadata
from unittest import mock

from oslo_config import cfg

DISTRIBUTION = "constraint-scheduler"
NOVA_SECTION = "constraint_scheduler"


def entry_points():
    distribution = metadata.distribution(DISTRIBUTION)
    found = {"extras": {"names": [name for name in distribution.metadata.get_all("Provides-Extra") if name != "test"]}}
    for one in distribution.entry_points:
        with contextlib.suppress(ImportError, AttributeError):
            one.load()
            found.setdefault(one.group, {"names": []})["names"].append(one.name)
    return found


def commands():
    found = {}
    waiting = [[one.name] for one in _installed("console_scripts")]
    while waiting:
        words = waiting.pop()
        described = found[" ".join(words)] = {"flags": [], "positions": [], "choices": [], "requires": []}
        position = 0
        for action in _parser_of(words)._actions:
            if action.nargs == argparse.PARSER:
                waiting += [[*words, name] for name in action.choices]
                described["requires"] += ["a command"] * action.required
                continue
            if action.option_strings:
                names = action.option_strings
                described["flags"] += [f"{name}{form}" for name in names for form in _forms(action)]
            else:
                position += 1
                names = [f"arg{position}"]
                described["positions"] += [f"{position}={action.metavar or action.dest}"]
                described["positions"] += [f"{position}=..."] * (action.nargs in ("+", "*"))
            described["choices"] += [f"{name}={choice}" for name in names for choice in action.choices or ()]
            if action.required and action.nargs != "*":
                described["requires"].append(names[0])
    return found


def options(folder):
    sections = [section for one in _installed("oslo.config.opts") for section in one.load()()]
    found = {}
    for section, declared in [*sections, (NOVA_SECTION, _nova_options(folder))]:
        for option in declared:
            choices = [str(choice) for choice in getattr(option.type, "choices", None) or ()]
            for known_as in (cfg.DeprecatedOpt(option.dest), *option.deprecated_opts):
                name = f"[{known_as.group or section or 'DEFAULT'}] {known_as.name or option.dest}"
                found[name] = {"choices": choices}
    return found


def policy_rules():
    return {rule.name: {} for one in _installed("oslo.policy.policies") for rule in one.load()()}


def _installed(group):
    return metadata.distribution(DISTRIBUTION).entry_points.select(group=group)


def _run(program, *arguments):
    with (
        mock.patch.object(sys, "argv", [program, *arguments]),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        _installed("console_scripts")[program].load()()


def _parser_of(words):
    """The parser that answers this command's `--help`."""
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        _run(*words, "--help")
    return print_help.call_args.args[0]


def _forms(action):
    """What may follow a flag: nothing, one value, or several."""
    one, several = "=X", "=X..."
    return {0: [""], None: [one], "?": ["", one], "+": [one, several], "*": ["", one, several]}[action.nargs]


def _nova_options(folder):
    """What `scheduler explain` registers when it is given a nova.conf, which needs no Nova."""
    path = folder / "nova.conf"
    path.write_text(f"[DEFAULT]\nstate_path = {folder}\n[{NOVA_SECTION}]\n")
    found, original = [], cfg.ConfigOpts.register_opt

    def register_opt(conf, option, group=None, *args, **kwargs):
        if getattr(group, "name", group) == NOVA_SECTION:
            found.append(option)
        return original(conf, option, group, *args, **kwargs)

    with mock.patch.object(cfg.ConfigOpts, "register_opt", register_opt):
        _run("scheduler", "--config-file", str(path), "explain", "instance", "none")
    return found
