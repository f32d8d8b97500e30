# SPDX-License-Identifier: GPL-2.0
"""The one request in a hundred that waits 150 ms is the first row of a view."""

import re

from support import STACKWELL, run
from waiting import WAITER, WaitTest


class Tail(WaitTest):
    def report(self, *options):
        text = run(STACKWELL, "report", "-i", self.file, "--focus", "^main$", *options).stdout
        return [line for line in text.splitlines() if not line.startswith("#")]

    def test_the_slow_request_comes_first(self):
        self.record("record --off-cpu", WAITER, "requests", 150)
        self.assertRegex(self.report("--no-children")[0], r"] await_request$")

        first = self.report("--no-children", "--sort", "max")[0]
        self.assertRegex(first, r"] ask_database$")
        self.assertRegex(self.report("--no-children", "--sort", "median")[0], r"] ask_database$")
        self.assertRegex(self.report("--sort", "max")[0], r"] ask_database$")
        self.assertGreaterEqual(float(re.findall(r"([\d.]+) ms", first)[-1]), 149)

        longest = self.report("--longest", "3")
        self.assertEqual([line.strip() for line in longest].count("ask_database"), 3, longest)
        self.assertEqual([line.strip() for line in longest].count("_start"), 3, longest)
        self.assertEqual(len(self.report("--no-children", "-g", "none", "--min-wait", "140ms")), 1)
