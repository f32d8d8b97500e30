# SPDX-License-Identifier: GPL-2.0
"""For the tests of probes, each of which has to leave none behind."""

import re
from pathlib import Path

from support import BUILT, LIBC_START, STACKWELL, RecordTest, run

CULPRITS = BUILT / "culprits"
DEFINITIONS = Path("/sys/kernel/tracing/dynamic_events")
MAIN = f"culprits;{LIBC_START};main"


class ProbeTest(RecordTest):
    def setUp(self):
        super().setUp()
        self.lift_brake()

    def tearDown(self):
        self.assertEqual(DEFINITIONS.read_text(), "")

    def probe(self, options, *command, status=0):
        return run(STACKWELL, "record", "-o", self.file, *options, "--", *command,
                   status=status).stderr

    def view(self, *options):
        return run(STACKWELL, *options, "-i", self.file).stdout

    def rows(self, keys, *options):
        text = self.view("report", "--no-children", "-g", "none", "--sort", keys, *options)
        return [line.split(None, 1) for line in text.splitlines() if re.match(r" *\d", line)]
