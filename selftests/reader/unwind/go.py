# SPDX-License-Identifier: GPL-2.0
"""Chains of Go programs at random instructions."""

import os
import shutil

from unwind.support import SOURCES, TOOLS, TestInFolder, named_chains, output

DEPTH = 500
GOROUTINE = ["main.work", *["main.descend"] * DEPTH, "main.main", "runtime.main", "runtime.goexit"]
SCHEDULER_ROOTS = ("runtime.mcall", "runtime.morestack")
INTO_C = (r"^runtime.goexit;main.main.\w+;main.throughC;main._Cfunc_c_calls_back;runtime.cgocall;"
          r"(runtime.asmcgocall\w*;)+(_cgo_\w+;)?c_calls_back;")
CALLBACK = r"callback;crosscall2;runtime.cgocallback;(runtime.cgocallbackg1?;)+.*"


class GoTest(TestInFolder):
    def chains(self, go, *flags):
        """For each, whether it is whole, and its names from the leaf."""
        program, stripped = self.folder / "cases", self.folder / "stripped"
        output(go, "build", *flags, "-o", program, SOURCES / "cases.go",
               env=os.environ | {"CGO_ENABLED": "0"})
        output("strip", "-o", stripped, program)
        # A collector that never rests spends time on the system's stack.
        text = output(TOOLS / "chains", stripped, env=os.environ | {"GOGC": "1"})
        return named_chains(text, stripped, program)

    def assert_exact(self, chains):
        self.assertTrue(any(len(names) > len(GOROUTINE) for _, names in chains))
        self.assertTrue(any("runtime.systemstack" in names for _, names in chains))
        for whole, names in chains:
            self.assertTrue(whole, names)
            if names[-1] not in SCHEDULER_ROOTS and names[0] != "gogo":
                self.assertEqual(names[-len(GOROUTINE):], GOROUTINE, names[:8])

    def build_with_c(self, go, *flags):
        program = self.folder / "cgo"
        for source in "cgo.go", "cgo_callee.c":
            shutil.copy(SOURCES / source, self.folder)
        (self.folder / "go.mod").write_text("module cgo\ngo 1.19\n")
        output(go, "build", *flags, "-o", program, cwd=self.folder,
               env=os.environ | {"CGO_ENABLED": "1", "CC": "gcc"})
        return program

    def whole_stacks(self, instants, program, *arguments):
        text = output(TOOLS / "instants", str(instants), program, *arguments)
        chains = named_chains(text, program)
        stacks = [";".join(reversed(names)) for whole, names in chains if whole]
        self.assertGreater(len(stacks), instants * 0.995, [c for c in chains if not c[0]])
        return stacks

    def assert_exact_through_c(self, stacks):
        for leaf, callers in ("c_work", ""), ("main.spin", CALLBACK):
            found = [stack for stack in stacks if leaf in stack]
            self.assertTrue(found, leaf)
            for stack in found:
                self.assertRegex(stack, INTO_C + callers + leaf)
