"""The version of the code, by which the benchmarks key their cache."""

from functools import cache
from pathlib import Path

from ood_monitor.model.folder import digest


@cache
def code_version(package: Path = Path(__file__).parents[1]) -> str:
    """Return a digest of the Python source in `package`. Any edit changes it."""
    return digest(b"".join(path.read_bytes() for path in sorted(package.rglob("*.py"))))
