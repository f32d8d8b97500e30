#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The C libraries of the other architectures: their tables, and the step for code without any."""

import unittest

from unwind.support import TOOLS, counted, output

ISAS = {"aarch64": 3, "riscv64": 5, "powerpc64le": 6, "s390x": 7}
RULE_CLONE, RULE_OUTERMOST = "5", "9"


def libc(machine):
    return f"/usr/{machine}-linux-gnu/lib/libc.so.6"


class Machines(unittest.TestCase):
    def test_every_row_is_supported_and_few_are_roots(self):
        for machine in ISAS:
            with self.subTest(machine):
                counts, text = counted("tables", "count", libc(machine))
                self.assertGreater(counts["rows"], 4000, text)
                self.assertEqual(counts["unsupported"], 0, text)
                rows = output(TOOLS / "tables", "rows", libc(machine)).splitlines()
                kinds = [row.split()[1] for row in rows]
                self.assertIn(kinds.count(RULE_OUTERMOST), range(6))
                self.assertIn(RULE_CLONE, kinds)

    def test_reading_ahead_agrees_with_the_compiler(self):
        for machine, isa in ISAS.items():
            with self.subTest(machine):
                counts, text = counted("lookahead", str(isa), libc(machine))
                print(f"# {machine}: {text.splitlines()[-1]}")
                self.assertGreater(counts["compared"], 50_000)
                self.assertLess(counts["skipped"], counts["compared"] * 0.025, text)
                self.assertLess(counts["stale"], counts["compared"] * 0.002, text)


if __name__ == "__main__":
    unittest.main()
