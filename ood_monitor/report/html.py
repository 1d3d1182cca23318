"""Templates and their data into one HTML page that needs nothing else."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from ood_monitor.analysis.output import duration, percent
from ood_monitor.files import atomic_output

WEB = Path(__file__).with_name("web")


def render(template: str, **values: Any) -> bytes:
    """Fill a template from `web/`. Every value is escaped; `data` goes to the page's script."""
    pages = Environment(
        loader=FileSystemLoader(WEB), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    pages.filters |= {"duration": duration, "percent": percent, "prose": _prose}
    return pages.get_template(template).render(values).encode(errors="backslashreplace")


def write_page(path: Path, template: str, **values: Any) -> None:
    """Write what `render` gives."""
    with atomic_output(path) as draft:
        draft.write_bytes(render(template, **values))


def numbers(values: ArrayLike, digits: int = 3) -> list[float | None]:
    """Round to significant digits, with None for what is not finite."""
    floats = np.asarray(values, float).tolist()
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in floats]


def _prose(sentence: str) -> Markup:
    """Set the names that a sentence has in backticks as code."""
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(sentence))))
