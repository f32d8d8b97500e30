# SPDX-License-Identifier: GPL-2.0
"""Libraries that take each other's addresses. slow_plugins.py has more samples, and more ways."""

from plugin_loads import CLOCK, PAGE_FAULTS, PluginTest


class Plugins(PluginTest):
    def test_by_page_faults(self):
        self.assert_no_wrong_frame(PAGE_FAULTS, "", samples=1000, seconds=1)

    def test_by_the_clock_with_callers_paged_out_while_a_thread_maps(self):
        self.assert_no_wrong_frame(CLOCK, "page-out map", samples=400, seconds=1.5)
