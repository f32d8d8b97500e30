# SPDX-License-Identifier: GPL-2.0
"""Records workloads/plugins.c in each of its ways, and looks for a frame that is not true."""

import shutil

from chains import PROCESS, Chain, Verdict, user_stacks
from loads import LoadTest
from support import BUILT, LINUX, SLOWNESS, STACKWELL, run

TRUNK = PROCESS + 20 * ["descend"] + ["swap_plugins"]
CHAINS = {f"in_{letter}": Chain(TRUNK, ["use_plugin", f"only_in_{letter}", "call_back", "spin"],
                                rf"(only_in|plugin)_[^{letter}]|generated code")
          for letter in "abc"}
# The callback's rounds make it the larger part of a load by the clock, as its faults do by faults.
PAGE_FAULTS = "page-faults -c 1", 2000
CLOCK = f"cpu-clock -F {999 // SLOWNESS}", 1_500_000 * SLOWNESS


class PluginTest(LoadTest):
    def add_recording(self, verdict, event, seconds, ways):
        """Returns how many whole stacks pass through a plugin."""
        options, rounds = event
        result = run(STACKWELL, "record", "-o", self.file, "-e", *options.split(), "--",
                     BUILT / "plugins", self.folder, seconds, rounds, *ways.split())
        loads, loads_in_place = map(int, result.stdout.split())
        self.assertGreater(loads_in_place, loads / 2, "the plugins do not share an address")
        through_plugin = 0
        for thread, frames, count in user_stacks(self.file):
            if thread in CHAINS:
                before = verdict.whole
                verdict.add(CHAINS[thread], frames, count)
                through_plugin += (verdict.whole - before) * (f"only_{thread}" in frames)
        return through_plugin

    def assert_no_wrong_frame(self, event, ways, samples, seconds):
        """Makes recordings of that length until the loading thread has that many samples, and a
        fifth as many are whole through a plugin. Returns how many it has."""
        if event == PAGE_FAULTS:
            # A sample costs more than its fault, so the brake would leave out most of them.
            self.lift_brake()
        for plugin in BUILT.glob("plugin_?.so"):
            shutil.copy(plugin, self.folder)
        verdict, through_plugin = Verdict(), 0
        while min(verdict.total, 5 * through_plugin) < samples and not verdict.wrong:
            added = self.add_recording(verdict, event, seconds, ways)
            self.assertTrue(added or verdict.wrong, verdict)
            through_plugin += added
        print(f"# {through_plugin} whole through a plugin; {verdict}")
        self.assertFalse(verdict.wrong.most_common(3))
        # Before 6.12 nothing proves a paged-out caller while another thread holds mmap_lock. How
        # much of the time that is depends on the guest's host.
        if LINUX < (6, 12) and ways == "page-out map":
            through_plugin += verdict.cut["[broken: mappings changing]"]
        self.assertGreater(through_plugin, verdict.total / 5)
        return verdict.total
