# SPDX-License-Identifier: GPL-2.0
"""Chains of a stripped Go program at random instructions, named with its unstripped copy."""

import bisect
import os
import re

from unwind.support import SOURCES, TOOLS, TestInFolder, output

DEPTH = 500
GOROUTINE = ["main.work", *["main.descend"] * DEPTH, "main.main", "runtime.main", "runtime.goexit"]
SCHEDULER_ROOTS = ("runtime.mcall", "runtime.morestack")


class GoTest(TestInFolder):
    def chains(self, go, *flags):
        """For each, whether it is whole, and its names from the leaf."""
        program, stripped = self.folder / "cases", self.folder / "stripped"
        output(go, "build", *flags, "-o", program, SOURCES / "cases.go",
               env=os.environ | {"CGO_ENABLED": "0"})
        output("strip", "-o", stripped, program)
        offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E",
                                    output("readelf", "-lW", program)).groups()
        symbols = [(int(start, 16) - int(address, 16) + int(offset, 16), name.removesuffix(".abi0"))
                   for start, name in re.findall(r"(\w+) [tT] (.*)", output("nm", "-n", program))]

        def name(frame):
            path, _, place = frame.partition("+")
            if path != str(stripped):
                return path
            return symbols[bisect.bisect_right(symbols, (int(place, 16) + 1,)) - 1][1]

        # A collector that never rests spends time on the system's stack.
        text = output(TOOLS / "chains", stripped, env=os.environ | {"GOGC": "1"})
        lines = (line.split() for line in text.splitlines())
        return [(end == "whole", [name(frame) for frame in frames]) for end, *frames in lines]

    def assert_exact(self, chains, *may_break_at):
        self.assertTrue(any(len(names) > len(GOROUTINE) for _, names in chains))
        for whole, names in chains:
            if not whole:
                self.assertIn(names[-1], ("gogo", "runtime.asyncPreempt", *may_break_at), names)
            elif names[-1] not in SCHEDULER_ROOTS:
                self.assertEqual(names[-len(GOROUTINE):], GOROUTINE, names[:8])
