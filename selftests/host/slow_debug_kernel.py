# SPDX-License-Identifier: GPL-2.0
"""The debug kernel fails a run for each kind of bug that it is there to catch."""

import shutil
import tempfile
import unittest
from pathlib import Path

import kernels
from debian import TOP, Failure, capture
from guest import Guest


class PlantedBugTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        share = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.guest = Guest("debug", share=share, module=False, programs=False)
        shutil.copytree(TOP / "selftests/module/planted", share, dirs_exist_ok=True)
        headers = kernels.find("debug", cls.guest.machine).headers
        capture("make", "-C", headers, f"M={share}", "modules")

    def commit(self, bug):
        return self.guest.run(["insmod", "/share/planted.ko", f"bug={bug}"])

    def test_no_bug_passes(self):
        self.assertEqual(self.commit("none"), 0)

    def test_each_bug_fails(self):
        for bug, report in (("use_after_free", "KASAN: slab-use-after-free"),
                            ("shift_too_far", "UBSAN: shift-out-of-bounds"),
                            ("invert_locks", "circular locking dependency"),
                            ("sleep_while_atomic", "sleeping function called"),
                            ("leak", "(?s)unreferenced object.*planted")):
            with self.subTest(bug), self.assertRaisesRegex(Failure, report):
                self.commit(bug)
