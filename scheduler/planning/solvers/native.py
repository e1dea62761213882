"""The hook through which native solvers are called, as they cannot yield to other green threads."""

import operator
from collections.abc import Callable
from typing import Any

# Called with a function and its arguments. A server on green threads puts in one that uses a real thread.
call: Callable[..., Any] = operator.call
