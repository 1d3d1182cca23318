"""Size limits of a robot description and its input."""

MAX_DESCRIPTION_BYTES = 256 * 1024
MAX_NESTING = 8
MAX_VALUES = 20_000  # in a description, with its aliases written out
MAX_SOURCES = 32
MAX_SIGNALS = 1024  # states and commands together
MAX_RATE = 10_000.0  # transitions a second
MAX_MAGNITUDE = 1e30  # larger values overflow the detectors' 32-bit arithmetic
