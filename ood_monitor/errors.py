"""The one error that users are meant to see, and how their own text is kept from forging output."""

import unicodedata

# Controls, lone surrogates, line and paragraph separators, and marks that reverse the text.
_UNSAFE = {"Cc", "Cs", "Zl", "Zp", "Cf"}


def printable(text: str) -> str:
    """Escape what could end a line or steer a terminal. Doing it twice changes nothing more."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE else c for c in text)


class MonitorError(Exception):
    """Bad input or set-up. The message is one line that names the file or field, and the remedy."""

    def __str__(self) -> str:
        return printable(super().__str__())
