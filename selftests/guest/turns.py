# SPDX-License-Identifier: GPL-2.0
"""Lets one guest run at a time on this machine, in the order in which they asked.

Guests are timed by the host's clock, so two at once would starve each other into timeouts.
A ticket is a file that its process keeps locked; however the process ends, its turn does."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from debian import say

QUEUE = Path("/run/lock/stackwell-guests")


@contextlib.contextmanager
def flocked(path: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | flags, 0o644)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def turn(queue: Path = QUEUE) -> Iterator[None]:
    with contextlib.suppress(FileExistsError):
        queue.mkdir(parents=True)
        queue.chmod(0o1777)
    with contextlib.ExitStack() as held:
        with flocked(queue):
            earlier = sorted(queue.iterdir())
            ticket = queue / f"{time.time_ns()}-{os.getpid()}"
            held.enter_context(flocked(ticket, os.O_CREAT))
            held.callback(ticket.unlink)
        if earlier:
            say(f"waiting for {len(earlier)} other guest(s)")
        for other in earlier:
            with contextlib.suppress(FileNotFoundError, PermissionError), flocked(other):
                other.unlink()
        yield
