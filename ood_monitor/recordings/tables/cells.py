"""Numbers and times as spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timezone

_BLANK = ("", "-", "na", "n/a", "#n/a", "null", "none", "#div/0!", "#num!", "#value!")
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(_BLANK, math.nan)
_TYPOGRAPHY = str.maketrans({"\u2212": "-"} | dict.fromkeys(" '\u2019"))
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")
_DATE = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)[T ]([\d:]{8})([.,]\d+)? ?(Z|[-+]\d\d:\d\d)?")


def _written_with(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+"
    return re.compile(rf"[-+]?(?:{whole})(?:[{decimal}]\d*)?(?:e[-+]?\d+)?")


_PATTERNS = {".": _written_with(".", ","), ",": _written_with(",", ".")}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that most of `cells` leave no doubt about, if any do."""
    votes = [marks[0] for cell in cells if len(marks := _marks(_plain(cell))) == 1]
    return max(".,", key=votes.count) if votes else None


def number(cell: str, decimal: str | None) -> float:
    """Read a cell. A blank is NaN. Raises ValueError, with the reason, for anything else."""
    text = _plain(cell)
    if text in _WORDS:
        return _WORDS[text]
    marks = _marks(text)
    if len(marks) == 2 and "," in text and decimal is None:
        raise ValueError("is ambiguous: its comma may mark decimals or thousands")
    mark = marks[0] if len(marks) == 1 else decimal or "."
    if marks:
        text = text.replace("," if mark == "." else ".", "").replace(",", ".")
    try:
        return float(text)
    except ValueError:
        raise ValueError("is not a number") from None


def is_text(cell: str) -> bool:
    """Tell a name or a remark from a number, a time or a blank."""
    try:
        number(cell, ".")
    except ValueError:
        return clock_time(cell) is None
    return False


def clock_time(cell: str) -> float | None:
    """Return the seconds in `10:15:02.5` or `2024-03-01 10:15:02.5`, and None for anything else."""
    if clock := _CLOCK.fullmatch(cell.strip()):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return hours * 3600 + minutes * 60 + seconds
    if date := _DATE.fullmatch(cell.strip()):
        year, month, day, time, fraction, zone = date.groups("")
        try:
            moment = datetime.fromisoformat(f"{year}-{month}-{day}T{time}{zone.strip('Z')}")
        except ValueError:
            return None
        moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc)
        return moment.timestamp() + float(f"0.{fraction[1:]}")
    return None


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().translate(_TYPOGRAPHY).lower()


def _marks(text: str) -> list[str]:
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
