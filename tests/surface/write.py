"""Print the public surface of the installed scheduler, for a release to keep. docs/contributing.md says how."""

import sys
import tempfile
from pathlib import Path

import yaml

from tests.surface import programs, python_names, service

HEADER = "# Written by `python -m tests.surface.write`. Never edit a released listing.\n"


def describe():
    """By kind, then by name, then by aspect (such as `flags`): a sorted list."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        surface = {
            "python": python_names.describe(),
            "entry points": programs.entry_points(),
            "commands": programs.commands(),
            "options": programs.options(folder),
            "policy rules": programs.policy_rules(),
            **service.describe(folder),
        }
    return {
        kind: {
            name: {aspect: sorted(set(values)) for aspect, values in aspects.items() if values}
            for name, aspects in names.items()
        }
        for kind, names in surface.items()
    }


if __name__ == "__main__":
    sys.stdout.write(HEADER + yaml.safe_dump(describe(), default_flow_style=None, width=110))
