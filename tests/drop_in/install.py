"""`python -m tests.drop_in.install FOLDER MAJOR SERIES` installs Nova, and then this project as the manual says."""

import os
import subprocess
import sys
import venv
from pathlib import Path

folder, major, series = sys.argv[1:]
constraints = Path(os.environ["SCHEDULER_TEST_DATA"], "openstack", f"upper-constraints-{series}.txt")


def pip(*words):
    return subprocess.run([f"{folder}/bin/pip", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


venv.create(folder, clear=True, with_pip=True)
pip("install", "-c", constraints, f"nova=={major}.*", "gunicorn", "PyMySQL")
novas = set(pip("freeze").splitlines())
pip("install", "-c", constraints, "-r", "requirements-nova.txt")
pip("install", "--no-deps", ".")
if changed := novas - set(pip("freeze").splitlines()):
    sys.exit(f"Installing changed packages of Nova's: {', '.join(sorted(changed))}")
