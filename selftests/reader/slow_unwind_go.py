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
                chains = self.chains(GO, *flags)
                self.assert_exact(chains)
                self.assertTrue(any("runtime.systemstack" in names for _, names in chains))


if __name__ == "__main__":
    unittest.main()
