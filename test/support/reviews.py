"""`ood-monitor review` in a process of its own."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def reviewing(*words):
    """Yield the page's address, and the process. Unless it was killed, Ctrl-C must end it well."""
    command = [sys.executable, "-m", "ood_monitor", "review", *map(str, words)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            line = next(line for line in process.stdout if "http://" in line)
            yield re.search(r"http://\S+", line)[0], process
            process.send_signal(signal.SIGINT)
            assert process.wait(60) in (0, -signal.SIGKILL)
        finally:
            process.kill()
