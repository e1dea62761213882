"""How a search waits for native code, which cannot pause for other threads as the searches themselves do."""

import operator
from collections.abc import Callable
from typing import Any

# Called with a function and its arguments. A server on green threads puts in one that uses a real thread.
call: Callable[..., Any] = operator.call
