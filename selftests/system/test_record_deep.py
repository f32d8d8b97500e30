# SPDX-License-Identifier: GPL-2.0
"""The greatest depths, from the module to folded stacks."""

from support import BUILT, LIBC_START, RecordTest


class Deep(RecordTest):
    def record_deep(self, options, program, depth):
        """A limit on CPU time bounds the samples, each of which is megabytes of text."""
        self.set_parameter("max_stack", 655360)
        self.record(f"-e cpu-clock:u -F 2 {options}", "prlimit", "--stack=unlimited",
                    f"--cpu={2 + depth // 400000}", BUILT / program, depth, 10**12, status=137)
        # Such a walk can outlast the brake's patience, and the first can come before the mappings.
        stacks = self.folded("--focus", "^spin$", "--ignore", "truncated: budget|table not ready")
        return [stack.partition(";")[2] for stack, _ in stacks if stack.endswith(";spin")]

    def test_the_deepest_ladders_are_exact_by_frame_pointer(self):
        for depth in (100000, 655000):
            with self.subTest(depth=depth):
                stacks = self.record_deep("--call-graph fp", "ladder-bare", depth)
                self.assert_ladder("_start", depth, stacks)

    def test_a_deep_ladder_is_exact_without_frame_pointers(self):
        self.assert_ladder(LIBC_START, 100000, self.record_deep("", "ladder", 100000))
