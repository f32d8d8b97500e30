# SPDX-License-Identifier: GPL-2.0
"""A recording from each architecture gives the same report here as in its guest."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from guest import Guest
from machines import MACHINES

VIEWS = ("report", "export --format folded", "dump")
# In the fastest guest each program gets dozens of samples.
RECORD = """modprobe stackwell; cd /share
stackwell record -F 99 -- sh -c 'ladder 100 99999; dd if=/dev/zero of=/dev/null bs=8M count=500'
"""


class Ports(unittest.TestCase):
    def assert_same_views(self, arch, share):
        script = RECORD + "".join(f"stackwell {view} -i stackwell.data >{number}\n"
                                  for number, view in enumerate(VIEWS))
        self.assertEqual(Guest(arch=arch, share=share).run(["bash", "-ec", script]), 0)
        for number, view in enumerate(VIEWS):
            here = subprocess.check_output(
                [os.environ["STACKWELL"], *view.split(), "-i", "stackwell.data"], cwd=share,
                env={"LANG": "C.UTF-8"}, text=True)
            self.assertIn("spin", here)
            self.assertIn("read_zero", here)
            self.assertEqual(here, (share / str(number)).read_text(), view)


def case_for(arch):
    def test(self):
        with tempfile.TemporaryDirectory() as share:
            self.assert_same_views(arch, Path(share))
    return test


for name, machine in MACHINES.items():
    if machine.foreign:
        setattr(Ports, f"test_a_recording_from_{name}_travels", case_for(name))
