#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Programs from the newest Go."""

import unittest
from pathlib import Path

from unwind.go import GoTest
from unwind.support import SOURCES, output

GO = Path(output(SOURCES.parents[1] / "guest/fetch", "conda", "go").strip(), "bin/go")


class NewestGo(GoTest):
    def test_stacks_go_on_through_systemstack(self):
        for flags in [], ["-buildmode=pie"]:
            with self.subTest(flags):
                self.assert_exact(self.chains(GO, *flags))

    def test_stacks_go_on_through_c_and_preemption(self):
        for go in GO, "go":
            for flags in [], ["-buildmode=pie"]:
                with self.subTest(go=go, flags=flags):
                    stacks = self.assert_exact_through_c(go, 4000, *flags)
                    self.assertIn("main.spin;signal;runtime.asyncPreempt", "\n".join(stacks))


if __name__ == "__main__":
    unittest.main()
