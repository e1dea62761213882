"""`python -m tests.drop_in.install FOLDER MAJOR SERIES` installs Nova, and then this project as the manual says."""

import importlib.metadata
import os
import subprocess
import sys
import venv
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

folder, major, series = sys.argv[1:]
published = Path(os.environ["SCHEDULER_TEST_DATA"], "openstack", f"upper-constraints-{series}.txt")
constraints = Path(folder, "constraints.txt")


def pip(*words):
    return subprocess.run([f"{folder}/bin/pip", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def pins_that_nova_accepts():
    """A copy of master's constraints may be older than the release that it stands in for."""
    [nova] = importlib.metadata.distributions(
        name="nova", path=list(map(str, Path(folder).glob("lib/*/site-packages")))
    )
    needs = {canonicalize_name(one.name): one.specifier for one in map(Requirement, nova.requires) if not one.marker}
    for line in published.read_text().splitlines():
        name, _, version = line.partition(";")[0].partition("===")
        needed = needs.get(canonicalize_name(name))
        if needed and version not in needed:
            print(f"Leaving out {line}, as Nova {nova.version} needs {needed}", flush=True)
        else:
            yield f"{line}\n"


venv.create(folder, clear=True, with_pip=True)
pip("install", "--no-deps", f"nova=={major}.*")
constraints.write_text("".join(pins_that_nova_accepts()))
pip("install", "-c", constraints, f"nova=={major}.*", "gunicorn", "PyMySQL")
novas = set(pip("freeze").splitlines())
pip("install", "-c", constraints, "-r", "requirements-nova.txt")
pip("install", "--no-deps", ".")
if changed := novas - set(pip("freeze").splitlines()):
    sys.exit(f"Installing changed packages of Nova's: {', '.join(sorted(changed))}")
