# SPDX-License-Identifier: GPL-2.0
"""The greatest depths, from the module to folded stacks."""

from support import BUILT, IS_DEBUG_KERNEL, LIBC_START, SLOWNESS, RecordTest

# On the debug kernel, a walk of the full depth would reach the module's time limit.
DEEP, DEEPEST = 100000 // SLOWNESS, 655000 // SLOWNESS


class Deep(RecordTest):
    def record_deep(self, options, program, depth):
        """A limit on CPU time bounds the samples, each of which is megabytes of text."""
        seconds = 6 if IS_DEBUG_KERNEL else 2 + depth // 400000
        self.set_parameter("max_stack", 655360)
        self.record(f"-e cpu-clock:u -F 2 {options}", "prlimit", "--stack=unlimited",
                    f"--cpu={seconds}", BUILT / program, depth, 10**12, status=137)

    def test_the_deepest_ladders_are_exact_by_frame_pointer(self):
        for depth in (DEEP, DEEPEST):
            with self.subTest(depth=depth):
                self.record_deep("--call-graph fp", "ladder-bare", depth)
                self.assert_ladder("_start", depth)

    def test_a_deep_ladder_is_exact_without_frame_pointers(self):
        self.record_deep("", "ladder", DEEP)
        self.assert_ladder(LIBC_START, DEEP)
