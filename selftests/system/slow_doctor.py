# SPDX-License-Identifier: GPL-2.0
"""doctor and record name what keeps the module from working. What cannot be undone in a guest is
shown to them in a mount namespace; host/slow_refusals.py has the real thing."""

import os
import re
import subprocess
import tempfile
import unittest

STACKWELL = os.environ["STACKWELL"]
SECURE_BOOT = r"""mount -t tmpfs none /sys/firmware
    mkdir -p /sys/firmware/efi/efivars
    printf '\6\0\0\0\1' >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
    mount -t tmpfs none /sys/kernel/security
    echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown"""


def run(setup, command):
    return subprocess.run(["unshare", "-m", "sh", "-ec", f"{setup}\n{command}"], text=True,
                          capture_output=True, timeout=120)


class Diagnosis(unittest.TestCase):
    def assert_named(self, pattern, setup="", wrapper=""):
        doctor = run(setup, f"{wrapper} {STACKWELL} doctor")
        self.assertEqual(doctor.returncode, 1, doctor)
        self.assertRegex(doctor.stdout, f"PROBLEM .*{pattern}")
        record = run(setup, f"{wrapper} {STACKWELL} record -o /dev/null -- true")
        self.assertEqual(record.returncode, 1, record)
        self.assertRegex(record.stderr, rf"\Astackwell: .*{pattern}.*\n\Z")


class Unloaded(Diagnosis):
    @classmethod
    def setUpClass(cls):
        subprocess.run(["modprobe", "-r", "stackwell"], check=True)

    def test_not_loaded(self):
        self.assert_named("not loaded; run `sudo modprobe stackwell`")

    def test_not_built(self):
        self.assert_named(f"not built for Linux {re.escape(os.uname().release)}",
                          "mount -t tmpfs none /lib/modules")

    def test_old_kernel(self):
        self.assert_named("Linux 2.6.* too old; boot 5.10", wrapper="setarch --uname-2.6")

    def test_secure_boot(self):
        self.assert_named("Secure Boot enforces .* not signed.*mokutil --import", SECURE_BOOT)


class Loaded(Diagnosis):
    @classmethod
    def setUpClass(cls):
        subprocess.run(["modprobe", "stackwell"], check=True)

    def test_all_is_well(self):
        doctor = run("", f"{STACKWELL} doctor")
        self.assertEqual({line.split()[0] for line in doctor.stdout.splitlines()}, {"ok"}, doctor)
        self.assertEqual(doctor.returncode, 0)

    def test_lockdown_costs_only_the_kernels_frames(self):
        doctor = run(SECURE_BOOT.replace("[integrity] confidentiality", "[confidentiality]"),
                     f"{STACKWELL} doctor")
        self.assertRegex(doctor.stdout, "warning .*boot with lockdown=integrity")
        self.assertEqual(doctor.returncode, 0, doctor)

    def test_without_kallsyms_the_remedy_gives_names(self):
        with tempfile.TemporaryDirectory() as folder:
            setup = f"cd {folder}; cp /proc/kallsyms copy; mount --bind /dev/null /proc/kallsyms"
            self.assertRegex(run(setup, f"{STACKWELL} doctor").stdout,
                             "warning .*missing or empty.*record --kallsyms")
            record = f"{STACKWELL} record -e sched:sched_process_exec"
            self.assertIn("record --kallsyms", run(setup, f"{record} echo").stderr)
            self.assertIn("do_syscall_64",
                          run(setup, f"{record} --kallsyms copy echo; {STACKWELL} dump").stdout)

    def test_not_root(self):
        self.assert_named("with sudo", wrapper="setpriv --reuid 65534")

    def test_user_namespace(self):
        self.assert_named("user namespace", wrapper="unshare -r")

    def test_container_without_the_device(self):
        self.assert_named(r"mknod -m 600 /dev/stackwell c \d+ \d+",
                          "mount -t tmpfs none /dev; mknod /dev/null c 1 3")
