# SPDX-License-Identifier: GPL-2.0
"""A guest's run passes only if all went well: each way of going wrong is made to happen."""

import unittest

from debian import Failure
from guest import Guest


def run(script, **settings):
    guest = Guest(module=False, programs=False, **settings)
    return guest.run(["bash", "-ec", script], show=lambda output: None)


class GateTest(unittest.TestCase):
    def check_fails(self, cause, script, **settings):
        with self.assertRaisesRegex(Failure, cause):
            run(script, **settings)

    def test_status_is_the_commands(self):
        self.assertEqual(run("exit 7"), 7)

    def test_warning_fails_even_if_the_log_is_cleared(self):
        self.check_fails("reported a fault", "echo '<4>WARNING: planted' >/dev/kmsg; dmesg -C")

    def test_panic_fails(self):
        self.check_fails("Kernel panic", "echo c >/proc/sysrq-trigger")

    def test_timeout_fails(self):
        self.check_fails("still running", "sleep 1000", timeout=5)

    def test_end_without_a_status_fails(self):
        self.check_fails("ended before its command", "echo ok 1; /run/busybox reboot -f")

    def test_skip_fails(self):
        self.check_fails("skipped", "echo 'ok 1 name # SKIP planted'")
