#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The shared walk on this machine, in nanoseconds a frame, beside libunwind and a bare loop."""

import sys

import native

DEPTH = 1000
WAYS = {
    "memo": "Stackwell, checking the last walk",
    "tables": "Stackwell, a new stack by tables",
    "frame_pointers": "Stackwell, a new stack by frame pointers",
    "bare_loop": "a frame-pointer loop with no checks",
    "unw_backtrace": "libunwind's unw_backtrace(), cached",
    "unw_step": "libunwind's unw_step()",
}


def main() -> int:
    program = native.build("bench/step_timing.c")
    times = native.measure(program, str(DEPTH))
    print(f"{f'depth {DEPTH}':42}{'ns a frame':>11}{'of the bare loop':>18}")
    for name, title in WAYS.items():
        print(f"{title:42}{times[name]:11.2f}{times[name] / times['bare_loop']:18.2f}")
    if times["memo"] > times["unw_backtrace"] or times["tables"] > times["unw_step"]:
        print("MISSED: libunwind is faster")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
