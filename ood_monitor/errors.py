"""The one error that users are meant to see."""


class MonitorError(Exception):
    """Bad input or set-up. The message names the file or field, and the remedy."""
