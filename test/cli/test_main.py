import subprocess
import sys

from support.cli import cli

from ood_monitor.model.folder import Model

EVERY_HELP = """
import sys
from typer.main import get_command
from ood_monitor.cli.main import app

group = get_command(app)
for words in [[], *([name] for name in group.commands)]:
    app(args=[*words, "--help"], standalone_mode=False)
print(*{name.partition(".")[0] for name in sys.modules}, file=sys.stderr)
"""
HEAVY = (
    "numpy scipy pandas torch sklearn optuna onnx onnxruntime river rclpy rosbags gymnasium "
    "mujoco matplotlib dask distributed jinja2"
)


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-c", EVERY_HELP], capture_output=True, text=True, check=True
    )
    assert "analyze" in result.stdout
    assert not set(result.stderr.split()) & set(HEAVY.split())


def test_a_crash_does_not_read_as_a_stop(monkeypatch):
    monkeypatch.setattr(Model, "load", lambda name: 1 / 0)
    outcome = cli("analyze", "cartpole", "run.npz")
    assert outcome.status == 2
    assert "ZeroDivisionError" in outcome.err
