"""Input past these limits is refused. docs/request-specs.md lists them for users."""

MESSAGE_BYTES = 4 * 1024 * 1024
NESTING = 32
NAME_LENGTH = 255
AMOUNT = 10**15
RATIO = 1000  # AMOUNT * RATIO stays within a 64-bit integer.
HOSTS_IN_FILE = 250_000
RESOURCES = 256
LABELS = 1024
LABEL_VALUES = 10_000
GROUPS = 32
NUMA_NODES = 64
PCI_POOLS = 1024
PCI_REQUESTS = 16
PAGE = 100_000
