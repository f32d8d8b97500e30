# SPDX-License-Identifier: GPL-2.0
"""Programs from the newest Go."""

import re
from pathlib import Path

from unwind.go import GoTest
from unwind.support import SOURCES, output

GO = Path(output(SOURCES.parents[1] / "guest/fetch", "conda", "go").strip(), "bin/go")
PREEMPTED = r"^runtime.goexit;main.spinForever.func1;(main.spin;)?signal;runtime.asyncPreempt"


def stall_preemption(program):
    """It is over too soon to be sampled, so its call becomes a jump to itself."""
    text = output("objdump", "-dF", "--disassemble=runtime.asyncPreempt.abi0", program)
    start, offset = re.search(r"^(\w+) <.*Offset: (\w+)\):", text, re.M).groups()
    call = re.search(r"^ *(\w+):.*\tcall", text, re.M)[1]
    with program.open("r+b") as file:
        file.seek(int(call, 16) - int(start, 16) + int(offset, 16))
        file.write(b"\xeb\xfe")


class NewestGo(GoTest):
    def test_stacks_go_on_through_systemstack(self):
        for flags in [], ["-buildmode=pie"]:
            with self.subTest(flags):
                self.assert_exact(self.chains(GO, *flags))

    def test_stacks_go_on_through_c_and_preemption(self):
        for go in GO, "go":
            for flags in [], ["-buildmode=pie"]:
                with self.subTest(go=go, flags=flags):
                    program = self.build_with_c(go, *flags)
                    self.assert_exact_through_c(self.whole_stacks(2000, program))
                    stall_preemption(program)
                    preempted = [stack for stack in self.whole_stacks(500, program, "preempt")
                                 if "asyncPreempt" in stack]
                    self.assertTrue(preempted)
                    for stack in preempted:
                        self.assertRegex(stack, PREEMPTED)
