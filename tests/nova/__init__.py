"""Where Nova is installed, importing this package keeps the process and its children on loopback."""

import os
from importlib.util import find_spec
from pathlib import Path

if find_spec("nova"):
    from tests.nova.guard import sitecustomize

    paths = [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
