"""The results file: for each paper and environment, the sizes run and the figures."""

import json
import re
from pathlib import Path
from typing import Any

from ood_monitor.bench.papers.names import LABELS
from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output

PAPERS = ("edsvm", "cotd")
_GAPS = "gaps"  # a file has this key once `bench gaps` has written to it


def read_results(path: Path) -> dict[str, dict[str, Any]]:
    """Return {paper: {environment: figures}}."""
    try:
        results = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _not_results(path, str(error)) from error
    if not isinstance(results, dict) or set(results) - {_GAPS} != set(PAPERS):
        raise _not_results(path, f"its keys are not {' and '.join(PAPERS)}")
    return results


def add_results(path: Path, paper: str, environment: str, figures: dict[str, Any]) -> None:
    """Put one environment's figures in the file. Other methods run at the same size are kept."""
    results = read_results(path) if path.exists() else {name: {} for name in PAPERS}
    earlier = results.setdefault(paper, {}).get(environment, {})
    if earlier.get("size") == figures["size"]:
        figures = earlier | figures | {"methods": earlier["methods"] | figures["methods"]}
    results[paper][environment] = figures
    results[paper] = {name: results[paper][name] for name in LABELS if name in results[paper]}
    rounded = json.loads(json.dumps(results), parse_float=lambda text: float(f"{float(text):.5g}"))
    text = json.dumps(rounded, indent=1)
    text = re.sub(
        r"\[[^][]*\]", lambda found: json.dumps(json.loads(found[0])), text
    )  # a line each
    with atomic_output(path) as draft:
        draft.write_text(f"{text}\n")


def _not_results(path: Path, reason: str) -> MonitorError:
    return MonitorError(
        f"{path}: not a results file ({reason}). Give one that `bench edsvm --results` or "
        "`bench cotd --results` wrote, or a new path for them to write."
    )
