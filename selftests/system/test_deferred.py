# SPDX-License-Identifier: GPL-2.0
"""Stacks are as exact when every walk is put off until after its interrupt, as an NMI's may be.

No guest has a PMU that raises NMIs, so the module's switch for tests stands in for one."""

import re
from pathlib import Path

from plugin_loads import CLOCK, PAGE_FAULTS, PluginTest
from support import BUILT, LIBC_START, summary_count


def irq_works():
    counts = re.search(r":([\d ]+)IRQ work interrupts", Path("/proc/interrupts").read_text())
    return sum(map(int, counts[1].split()))


class Deferred(PluginTest):
    def setUp(self):
        super().setUp()
        self.set_parameter("always_defer", 1)
        self.irq_works_before = irq_works()

    def assert_were_deferred(self, samples):
        """One interrupt may finish several samples."""
        self.assertGreater(irq_works() - self.irq_works_before, samples / 2)

    def check_ladder(self, options, program, root, depth):
        self.lift_brake()
        summary = self.record(f"-e cpu-clock:u -F 199 {options}", BUILT / program, depth, "400ms")
        self.assert_ladder(root, depth)
        self.assert_were_deferred(summary_count(summary, "samples"))

    def test_a_ladder_by_tables(self):
        self.check_ladder("", "ladder", LIBC_START, 1000)

    def test_a_ladder_by_frame_pointer(self):
        self.check_ladder("--call-graph fp", "ladder-bare", "_start", 1000)

    def test_plugins_by_page_faults(self):
        self.assert_were_deferred(
            self.assert_no_wrong_frame(PAGE_FAULTS, "", samples=1000, seconds=1))

    def test_plugins_by_the_clock_with_callers_paged_out_while_a_thread_maps(self):
        self.assert_were_deferred(
            self.assert_no_wrong_frame(CLOCK, "page-out map", samples=400, seconds=1.5))
