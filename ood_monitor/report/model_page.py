"""The page about a model that `train` and `calibrate` write into its folder."""

import shlex
from pathlib import Path

from ood_monitor.model.folder import DESCRIPTION, Model
from ood_monitor.model.summary import describe
from ood_monitor.report.html import write_page


def write_model_page(path: Path, model: Model) -> None:
    """Write what `model` watches, what its limit rests on, and the commands to run next."""
    folder = str(path.parent)
    values = {
        "folder": shlex.quote(f"./{folder}" if folder.startswith("-") else folder),
        "sentences": describe(model),
        "description": model.files[DESCRIPTION].decode(),
    }
    write_page(path, "model.html", model=model, **values)
