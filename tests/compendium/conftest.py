import time
from contextlib import suppress

import psutil
import pytest


@pytest.fixture
def still_running():
    """Those of some processes that do not end by themselves. They are then killed."""

    def runs(process):
        with suppress(psutil.NoSuchProcess):  # a container may have nothing that reaps zombies
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    def wait(processes):
        deadline = time.monotonic() + 60
        while (left := list(filter(runs, processes))) and time.monotonic() < deadline:
            time.sleep(0.05)
        for process in left:
            process.kill()
        return left

    return wait
