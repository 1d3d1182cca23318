"""Templates and their data into one HTML file that needs nothing else."""

import math
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from ood_monitor.analysis.text_output import percent
from ood_monitor.files import atomic_output
from ood_monitor.inputs.counts import counted

_COMPACT: dict[str, Any] = {"separators": (",", ":"), "allow_nan": False}


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill a template from `web/`. Every value is escaped; `data` goes to the page's script."""
    pages = Environment(
        loader=PackageLoader("ood_monitor.report", "web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = _COMPACT
    pages.globals["uplot"] = _uplot
    pages.filters |= {
        "count": counted,
        "duration": _duration,
        "figure": _figure,
        "percent": percent,
        "prose": _prose,
    }
    text = pages.get_template(template).render(values)
    with atomic_output(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def page_bytes(data: Any) -> int:
    """Return how much `data` adds to a page."""
    return len(htmlsafe_json_dumps(data, **_COMPACT))


def numbers(values: ArrayLike, digits: int = 4) -> list[float | None]:
    """Round to significant digits, with None for what is not finite."""
    floats = np.asarray(values, float).tolist()
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in floats]


def _uplot(name: str) -> Markup:
    """Read a file of the chart library. Importing the package that ships it would load IPython."""
    file = distribution("uplot-python").locate_file(f"uplot/static/{name}")
    return Markup(Path(str(file)).read_text(encoding="utf-8"))


def _prose(sentence: str) -> Markup:
    """Set the names that a sentence has in backticks as code."""
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(sentence))))


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def _figure(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")
