# SPDX-License-Identifier: GPL-2.0
"""Where the module cannot be used, the reader says why."""

import unittest

from debian import TOP
from guest import Guest

VERSION = (TOP / "VERSION").read_text().strip()


class RefusalTest(unittest.TestCase):
    def outputs(self, guest, script):
        """What the script prints, split at lines of ---."""
        chunks = []
        self.assertEqual(guest.run(["bash", "-ec", f"exec 2>&1; cd /tmp; {script}"], chunks.append),
                         0, chunks)
        return b"".join(chunks).decode().split("---\n")

    def check_unsigned(self, argument, enforcer):
        modprobe, doctor, record = self.outputs(Guest(kernel_arguments=[argument]), """
            fails() { if "$@"; then exit 1; fi; }
            fails modprobe stackwell; echo ---
            fails stackwell doctor; echo ---
            fails stackwell record -- true
            test ! -e stackwell.data""")
        self.assertRegex(modprobe, "Key was rejected|not permitted")
        for output in (doctor, record):
            self.assertRegex(output, f"{enforcer}.* not signed.*mokutil --import")

    def test_a_max_stack_that_cannot_fit_a_32_bit_kernel(self):
        """With four CPUs, the buffers alone fit; the rest would take the last addresses."""
        # Only two run. QEMU stops all for each page whose mapping the kernel flushes, which
        # after any module's load can take minutes if the host has fewer cores.
        guest = Guest(arch="arm", cpus=4, kernel_arguments=["maxcpus=2"])
        refusal, before, after, summary = self.outputs(guest, """
            modprobe stackwell max_stack=655360
            used() { grep -F '[stackwell]' /proc/vmallocinfo | wc -l; echo ---; }
            used >before
            if stackwell record -- true; then exit 1; fi; echo ---
            test ! -e stackwell.data; cat before; used
            echo 32768 >/sys/module/stackwell/parameters/max_stack
            stackwell record -F 99 -- ladder 100 500ms""")
        self.assertRegex(refusal, "no kernel memory for .* 655360 frames; lower -m or max_stack")
        self.assertEqual(before, after)
        self.assertRegex(summary, r"deepest stack 1\d\d")

    def test_arm_with_one_cpu(self):
        log, = self.outputs(Guest(arch="arm", cpus=1), "! modprobe stackwell && dmesg")
        self.assertIn("stackwell: cannot run here: with one CPU", log)

    def test_unsigned_module_under_sig_enforce(self):
        self.check_unsigned("module.sig_enforce=1", "sig_enforce")

    def test_unsigned_module_under_lockdown(self):
        self.check_unsigned("lockdown=integrity", "lockdown")

    def test_reader_of_another_version(self):
        other = "9" + VERSION[1:]
        same, doctor, record = self.outputs(Guest(), f"""
            modprobe stackwell
            LC_ALL=C sed 's/{VERSION.replace(".", "[.]")}/{other}/g' $STACKWELL >other
            chmod +x other
            stackwell doctor; echo ---
            ./other doctor; echo ---
            ./other record -- true""")
        self.assertNotIn("does not match", same)
        for output in (doctor, record):
            self.assertIn(f"module ({VERSION}) does not match this reader ({other})", output)
