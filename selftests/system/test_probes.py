# SPDX-License-Identifier: GPL-2.0
"""A probe from its name to a view. slow_probes has the rest."""

from probing import CULPRITS, MAIN, ProbeTest


class Probes(ProbeTest):
    def test_a_kernel_function_may_begin_with_a_push(self):
        """It does on the debug kernel, which has no call to the function tracer there."""
        self.probe(["-e", "kprobe:wake_up_q"], CULPRITS, "janitor", 3)
        stacks = [stack for stack, _ in self.folded("--kernel-only") if "futex_wake" in stack]
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertRegex(stack, r"^\w+;entry_SYSCALL.*;futex_wake_\[k];wake_up_q_\[k]$")

    def test_the_caller_that_allocates_most(self):
        self.probe(["-e", "uprobe:libc:malloc", "--weight", "arg1"], CULPRITS, "malloc", 20)
        self.assertEqual([name for _, name in self.rows("caller")[:2]],
                         ["make_buffer", "make_node"])
        stacks = dict(self.folded())
        self.assertEqual(stacks[f"{MAIN};mix;make_buffer;malloc"], 20 * 10000)
        self.assertEqual(stacks[f"{MAIN};mix;make_node;malloc"], 400 * 24)
        self.assertNotIn("arg1=", self.view("dump"))
