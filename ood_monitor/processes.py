"""Worker processes, for work that Python cannot share among threads."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from threading import Thread


@contextmanager
def worker_pool(processes: int) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool whose workers end with this process. Leaving it drops the work not yet begun.

    Each worker imports the main module, so only our own commands may use one.
    """
    # A forked child would inherit locks held by the threads of the progress bar and ONNX Runtime.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _end_with_parent)
    try:
        yield pool
    finally:
        if sys.version_info < (3, 11, 5):
            # While our end of the pipe is open, sending a large job to dead workers never returns.
            with suppress(OSError):
                pool._call_queue._reader.close()  # type: ignore[attr-defined]
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it with no traceback

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGKILL)

    Thread(target=wait, daemon=True).start()
