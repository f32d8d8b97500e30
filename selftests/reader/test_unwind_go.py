#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Programs from Debian's Go."""

import unittest

from unwind.go import GoTest


class Go(GoTest):
    def test_a_deep_goroutine_is_exact(self):
        # Before Go 1.21 it keeps no record of where it came from.
        self.assert_exact(self.chains("go"), "runtime.systemstack")


if __name__ == "__main__":
    unittest.main()
