# SPDX-License-Identifier: GPL-2.0
"""Prints the stacks of some work as tracing sees them, and does it again between two signals."""

import gc
import signal
import sys


class Box:
    def __init__(self, value):
        self.value = value

    def __add__(self, other):
        return Box(self.value + other.value)

    @property
    def twice(self):
        return leaf(self.value)


def leaf(value):
    return 2 * value


def numbers():
    yield leaf(1)
    yield from map(leaf, range(2))


def make(generator):
    """Tracing does not see the call that only makes a generator."""
    if sys.getprofile():
        print(f"<module>;work;make;{generator.__name__}")
    return generator()


def fails(depth):
    if not depth:
        raise KeyError
    fails(depth - 1)


def work():
    for _ in range(3):
        (Box(1) + Box(2)).twice
        sorted([2, 1], key=leaf)
        for _ in make(numbers):
            leaf(3)
        try:
            fails(2)
        except KeyError:
            leaf(4)


def record(frame, event, _):
    names, frame = [], frame.f_back if event == "return" else frame
    while frame:
        names.insert(0, frame.f_code.co_name)
        frame = frame.f_back
    print(*names, sep=";", flush=True)


gc.disable()
sys.setprofile(record)
len("")
work()
sys.setprofile(None)
for _ in range(100):
    work()
signal.raise_signal(signal.SIGWINCH)
work()
signal.raise_signal(signal.SIGWINCH)
