"""Worker processes that do not outlive their parent."""

import os
import threading
import time


def end_with_parent(parent: int) -> None:
    """In a worker: a parent that is killed cannot tell its workers to stop."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":  # Elsewhere an orphan keeps its parent's id, and stops when idle.
        threading.Thread(target=watch, daemon=True).start()
