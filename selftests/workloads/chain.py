# SPDX-License-Identifier: GPL-2.0
"""chain.py DEPTH: spins for ever under so many rungs and a callback from qsort()."""

import ctypes
import resource
import sys


def spin():
    print("ready", flush=True)
    while True:
        pass


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(first, second):
    return spin()


def through_c():
    ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, compare)


class Ladder:
    def rung_a(self, left):
        return self.rung_b(left - 1) if left > 1 else through_c()

    def rung_b(self, left):
        return self.rung_c(left - 1) if left > 1 else through_c()

    def rung_c(self, left):
        return self.rung_a(left - 1) if left > 1 else through_c()


# Before 3.11 each call takes native stack.
resource.setrlimit(resource.RLIMIT_STACK, (120 << 20, resource.RLIM_INFINITY))
sys.setrecursionlimit(1 << 20)
Ladder().rung_a(int(sys.argv[1]))
