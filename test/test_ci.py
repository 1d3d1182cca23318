import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPS = {
    "data": "def test_it(data): pass",
    "library": "import pytest; pytest.importorskip('no_such_library')",
    "allowed": "import pytest\ndef test_it(): pytest.skip('px4_msgs is not installed')",
}


@pytest.mark.parametrize(("ci", "outcome"), [("", "3 skipped"), ("true", "1 skipped, 2 errors")])
def test_only_a_developers_run_may_skip_and_it_says_why(tmp_path, ci, outcome):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    for name, text in SKIPS.items():
        (tmp_path / f"test_{name}.py").write_text(text)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-rEs", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "OOD_MONITOR_DATA": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (outcome in result.stdout, bool(result.returncode)) == (True, bool(ci)), result.stdout
    assert "set OOD_MONITOR_DATA" in result.stdout
