# SPDX-License-Identifier: GPL-2.0
"""Another tool has return probes on a sampled process.

Some kernels free a probe's record before they unlink it. Guests poison freed memory of that size,
so a module that trusts the list panics."""

import re
import shutil
from pathlib import Path

from chains import PROCESS, Chain, Verdict, user_stacks
from support import BUILT, SLOWNESS, RecordTest, run

TRACING = Path("/sys/kernel/tracing")
PROBED = ["outer", "middle", "inner"]


class ReturnProbes(RecordTest):
    def setUp(self):
        super().setUp()
        self.assertEqual(Path("/sys/kernel/slab/kmalloc-64/poison").read_text(), "1\n")
        self.program = Path(shutil.copy(BUILT / "returns", "/dev/shm"))
        self.addCleanup(self.program.unlink)
        offsets = {name: offset for offset, name
                   in re.findall(r"(\w+) t (\w+)\n", run("nm", self.program).stdout)}
        (TRACING / "uprobe_events").write_text(
            "".join(f"r:test/{name} {self.program}:0x{offsets[name]}\n" for name in PROBED))
        self.addCleanup((TRACING / "uprobe_events").write_text, "")
        (TRACING / "events/test/enable").write_text("1")
        self.addCleanup((TRACING / "events/test/enable").write_text, "0")

    def check(self, way):
        self.record(f"-F {1999 // SLOWNESS}", self.program, way, 1 + SLOWNESS)
        hits = re.search(r" inner +(\d+)", (TRACING / "uprobe_profile").read_text())
        self.assertGreater(int(hits[1]), 100)
        verdict, chain = Verdict(), Chain(PROCESS + PROBED, ["spin"])
        nameless = total = 0
        for _, frames, count in user_stacks(self.file):
            if frames[-1:] == ["spin"]:
                verdict.add(chain, frames, count)
            nameless += count * (frames[-1:] == ["[unknown]"])
            total += count
        # Those are in the probes' own page, while the kernel alone has the return address.
        self.assertLess(nameless, total / 40 + 3)
        self.assertGreater(verdict.total, 0)
        self.assertEqual(verdict.whole, verdict.total, str(verdict))

    def test_functions_that_return(self):
        self.check("return")

    def test_functions_that_longjmp_leaves(self):
        self.check("longjmp")
