"""Numbers and times as spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timezone

_BLANK = ("", "-", "na", "n/a", "#n/a", "null", "none", "#div/0!", "#num!", "#value!")
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(_BLANK, math.nan)
_TYPOGRAPHY = str.maketrans({"\u2212": "-"} | dict.fromkeys(" '\u2019"))
_WHOLE_OR_POINT = re.compile(r"-?\d+(\.\d*)?", re.ASCII)
_MOMENT = re.compile(
    r"(?=.)(?:(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T /]|$)|(\d+) days? )?"
    r"(?:(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?) ?(?:Z|UTC|([-+])(\d\d):?(\d\d)?)?)?"
)


def _written_with(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+"
    return re.compile(rf"[-+]?(?:{whole})(?:[{decimal}]\d*)?(?:e[-+]?\d+)?")


_PATTERNS = {".": _written_with(".", ","), ",": _written_with(",", ".")}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that most of `cells` leave no doubt about, if any do."""
    votes = [marks[0] for cell in set(cells) if len(marks := _marks(_plain(cell))) == 1]
    return max(".,", key=votes.count) if votes else None


def number(cell: str, decimal: str | None) -> float:
    """Read a cell. A blank is NaN. Raises ValueError, with the reason, for anything else."""
    if _WHOLE_OR_POINT.fullmatch(cell) and decimal != ",":
        return float(cell)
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
        return math.isnan(clock_time(cell))
    return False


def clock_time(cell: str) -> float:
    """Return the seconds in `10:15:02.5`, `2024-03-01` or both, and NaN for anything else."""
    if not (match := _MOMENT.fullmatch(cell.strip())):
        return math.nan
    year, month, day, days, hours, minutes, seconds, sign, ahead, more = match.groups("0")
    try:
        date = datetime(int(year), int(month), int(day), tzinfo=timezone.utc) if match[1] else None
    except ValueError:
        return math.nan
    zone = int(f"{sign}1") * (60 * int(ahead) + int(more))
    whole = 60 * (60 * (24 * int(days) + int(hours)) + int(minutes) - zone)
    return (date.timestamp() if date else 0) + whole + float(seconds.replace(",", "."))


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().translate(_TYPOGRAPHY).lower()


def _marks(text: str) -> list[str]:
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
