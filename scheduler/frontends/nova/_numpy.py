"""Load NumPy where Nova's test fixtures may be active: they make `os.uname` raise, and NumPy calls it as it loads."""

import importlib
import os
import posix

_current, os.uname = os.uname, posix.uname
try:
    importlib.import_module("numpy")
finally:
    os.uname = _current
