"""What each demo runs. config/demo.yaml holds it, so that the launch file can read it too."""

from typing import Any

import yaml

from ood_monitor.paths import share_dir


def demo_cases() -> dict[str, dict[str, Any]]:
    """Return, by environment, its `fault` and, if a gate stops it, the `gate`'s parameters."""
    return dict(yaml.safe_load((share_dir() / "config/demo.yaml").read_text("utf-8")))
