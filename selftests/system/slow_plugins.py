# SPDX-License-Identifier: GPL-2.0
"""No wrong frame in 100,000 samples of libraries that take each other's addresses."""
# guest: parallel=True

from plugin_loads import CLOCK, PAGE_FAULTS, PluginTest

SAMPLES = 100_000 // 8


class Plugins(PluginTest):
    def check(self, event, ways=""):
        self.assert_no_wrong_frame(event, ways, SAMPLES, seconds=7 if event == CLOCK else 3)

    def test_by_page_faults(self):
        self.check(PAGE_FAULTS)

    def test_by_page_faults_with_callers_paged_out(self):
        self.check(PAGE_FAULTS, "page-out")

    def test_by_page_faults_while_a_thread_maps(self):
        self.check(PAGE_FAULTS, "map")

    def test_by_page_faults_with_callers_paged_out_while_a_thread_maps(self):
        self.check(PAGE_FAULTS, "page-out map")

    def test_by_the_clock(self):
        self.check(CLOCK)

    def test_by_the_clock_with_callers_paged_out(self):
        self.check(CLOCK, "page-out")

    def test_by_the_clock_while_a_thread_maps(self):
        self.check(CLOCK, "map")

    def test_by_the_clock_with_callers_paged_out_while_a_thread_maps(self):
        self.check(CLOCK, "page-out map")
