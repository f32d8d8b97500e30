# SPDX-License-Identifier: GPL-2.0
"""Where a frame pointer or a rule misleads, the frame is recovered or the stack says so."""

import re
import shutil
from collections import Counter
from pathlib import Path

from support import BUILT, LIBC_START, STACKWELL, RecordTest, run, summary_count

GAP = "[broken: frames missing]"
GENERATED = "[generated code]"
TRACING = Path("/sys/kernel/tracing")


class Guesses(RecordTest):
    def commonest_after(self, phase):
        """A few samples fall on a function's first and last instructions, and on the clock."""
        tails = Counter()
        for stack, count in self.stacks:
            tails.update({tail: count for tail in stack.split(f";{phase};")[1:]})
        return tails.most_common(1)[0][0]

    def record_phases(self, options):
        """The program outlives the recording, since generated code is read from the process."""
        program = self.start(BUILT / "frameless-fp", 100, 10000)
        summary = self.record(f"{options} -e cpu-clock:u -F 199 --duration 2 -p {program.pid}")
        self.stacks = self.folded()
        return summary

    def test_generated_code_without_a_frame_and_a_null_return_address(self):
        summary = self.record_phases("")
        for phase, tail in (("directly_to_bare_code", f"calls_any;{GAP};{GENERATED}"),
                            ("indirectly_to_bare_code", f"{GAP};{GENERATED}"),
                            ("to_bare_code_in_framed_code", f"calls_any;{GAP};{GENERATED}"),
                            ("to_framed_code", f"calls_any;{GENERATED}")):
            self.assertEqual(self.commonest_after(phase), tail, phase)
        gaps = [(stack, count) for stack, count in self.stacks if GAP in stack]
        for stack, _ in gaps:
            self.assertTrue(stack.startswith(f"frameless-fp;{LIBC_START};main;"), stack)
        nr_gaps = sum(count for _, count in gaps)
        self.assertEqual(summary_count(summary, "broken: frames missing"), nr_gaps)
        self.assertRegex(run(STACKWELL, "report", "-i", self.file).stdout,
                         rf"\b{nr_gaps} broken: frames missing")
        self.assertIn("frameless-fp;[broken: bad return address];misdescribed", dict(self.stacks))

    def test_a_leaf_without_a_frame(self):
        self.record_phases("--call-graph fp")
        self.assertEqual(self.commonest_after("to_one_leaf"), "calls_one;bare_leaf")
        self.assertEqual(self.commonest_after("to_any_leaf"), f"{GAP};bare_leaf")

    def test_a_probe_on_a_prologue(self):
        program = shutil.copy(BUILT / "frameless-fp", "/dev/shm")
        offset = re.search(r"(\w+) t to_one_leaf\n", run("nm", program).stdout).group(1)
        (TRACING / "uprobe_events").write_text(f"p:test/entry {program}:0x{offset}")
        self.addCleanup((TRACING / "uprobe_events").write_text, "")
        self.record("-e test:entry --call-graph fp", program, 0, 1)
        self.assertRegex(*[stack for stack, _ in self.folded()], ";main;to_one_leaf$")
