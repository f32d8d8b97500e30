# SPDX-License-Identifier: GPL-2.0
"""The kernel's names: hidden, given in files, and of code that comes and goes."""

import re
import shutil
import subprocess
from pathlib import Path

from named_runs import CHANGELING, STACKWELL, NamesCase, Recording, build_id_in, run

LINKED_AT = 0xffffffff81000000
READ_ZEROS = "dd if=/dev/zero of=/dev/null bs=1M count=200".split()
KERNEL = r"_\[k\]$"


class GivenFiles(NamesCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        shutil.copy("/proc/kallsyms", "kallsyms")
        listing = Path("kallsyms").read_text()
        cls.text, cls.function = (int(listing.partition(f" T {name}\n")[0][-16:], 16)
                                  for name in ("_stext", "vfs_read"))
        # As another boot would have it, with a name that shows which list was used.
        Path("moved").write_text(f"\n{listing}".replace("\nffffffff", "\nfffffffe")
                                 .replace(" vfs_read\n", " vfs_moved\n"))
        running = build_id_in(Path("/sys/kernel/notes").read_bytes()).hex()
        cls.link("vmlinux", running)
        cls.link("other", running[::-1])
        cls.recording = Recording(*READ_ZEROS)

    @classmethod
    def link(cls, path, build_id):
        """An image that has vfs_read() where the kernel has it, under another name."""
        Path("image.s").write_text(f"""_stext: .skip {cls.function - cls.text}
            .type vfs_linked, @function
            vfs_linked: .rept 2048; nop; .endr
            .size vfs_linked, 2048""")
        run("as", "-g", "-o", "image.o", "image.s")
        run("ld", f"-Ttext={LINKED_AT:#x}", f"--build-id=0x{build_id}", "-e0", "-o", path,
            "image.o")

    def hidden(self, *options):
        restriction = Path("/proc/sys/kernel/kptr_restrict")
        self.addCleanup(restriction.write_text, restriction.read_text())
        restriction.write_text("2")
        return Recording(*options, *READ_ZEROS)

    def assert_reads_in(self, recording, name, *options):
        self.assert_only(recording, "dd", f"{name}_[k]", "^vfs_(read|moved|linked)_", *options)

    def test_hidden_addresses_get_a_message_and_names_from_a_copy_later(self):
        recording = self.hidden()
        self.assertEqual(recording.messages.count("hides its addresses; run 'sysctl"), 1)
        self.assert_only(recording, "dd", "[unknown]_[k]", KERNEL)
        self.assertEqual(recording.header()["[kernel.kallsyms]"][1], "missing")
        self.assert_reads_in(recording, "vfs_read", "--kallsyms", "kallsyms")

        self.assert_only(recording, "dd", "[unknown]_[k]", KERNEL, "--vmlinux", "vmlinux")
        self.assertIn("its load address was hidden", recording.view_messages)
        self.assert_reads_in(recording, "vfs_linked", "--vmlinux", "vmlinux",
                             "--kallsyms", "kallsyms")

        self.assertNotIn("warning", recording.view_messages)

        Path("zeros").write_text(run("head", "/proc/kallsyms").stdout)
        with self.assertRaisesRegex(AssertionError, "zeros has its addresses hidden"):
            recording.read("--kallsyms", "zeros")

    def test_hidden_addresses_and_a_list_of_another_kernel_or_boot(self):
        listing = Path("kallsyms").read_text()
        Path("rebuilt").write_text(listing.replace(" vfs_read\n", " vfs_moved\n"))
        recording = self.hidden("--kallsyms", "rebuilt")
        self.assertIn("ignoring rebuilt: it is another kernel's", recording.messages)
        self.assert_only(recording, "dd", "[unknown]_[k]", KERNEL, "--kallsyms", "rebuilt")
        self.assertIn("ignoring rebuilt: it is another kernel's", recording.view_messages)
        lines = [(int(line[:16], 16), line[16:]) for line in listing.splitlines(True)
                 if "[" not in line]
        for shift in -(2 << 20), 2 << 20, 8 << 20:
            Path("rebooted").write_text("".join(f"{address + shift:016x}{rest}"
                                                for address, rest in lines if address >> 63))
            self.assert_only(recording, "dd", "[unknown]_[k]", KERNEL, "--kallsyms", "rebooted")
            self.assertIn("ignoring rebooted: it is from another boot", recording.view_messages)

    def test_hidden_addresses_with_a_copy_while_recording(self):
        recording = self.hidden("--kallsyms", "kallsyms")
        self.assert_reads_in(recording, "vfs_read")
        self.assertNotIn("warning", recording.messages)

    def test_a_copy_from_another_boot_is_moved_into_place(self):
        self.assert_reads_in(Recording("--kallsyms", "moved", *READ_ZEROS), "vfs_moved")

    def test_a_copy_of_another_kernels_list_is_refused(self):
        Path("alien").write_text(f"{self.text:x} T _stext\n{self.function:x} T vfs_moved\n"
                                 f"{self.function + 4096:x} T _etext\n")
        recording = Recording("--kallsyms", "alien", *READ_ZEROS)
        self.assert_reads_in(recording, "vfs_read")
        self.assertIn("ignoring alien: it is another kernel's", recording.messages)

    def test_an_image_while_recording(self):
        self.assert_reads_in(Recording("--vmlinux", "vmlinux", *READ_ZEROS), "vfs_linked")
        recording = Recording("--vmlinux", "other", *READ_ZEROS)
        self.assert_reads_in(recording, "vfs_read")
        self.assertIn("ignoring other: its build-id", recording.messages)

    def test_an_image_gives_lines_later(self):
        dump = [STACKWELL, "dump", "-i", self.recording.path, "--lines", "--vmlinux"]
        self.assertRegex(run(*dump, "vmlinux").stdout, r" vfs_read\+.*\n  .*image\.s:3\n")
        refused = run(*dump, "other")
        self.assertNotIn("image.s", refused.stdout)
        self.assertIn("ignoring other: its build-id", refused.stderr)

    def test_an_image_gives_the_instructions_of_the_samples(self):
        recording = Recording("-e", "kprobe:vfs_read", *READ_ZEROS)
        annotate = [STACKWELL, "annotate", "-i", recording.path, "vfs_read"]
        sampled = re.findall(r"^ *([\d.]+)% +([0-9a-f]+) +\+0x\w+ +nop",
                             run(*annotate, "--vmlinux", "vmlinux").stdout, re.M)
        self.assertEqual({share for share, _ in sampled}, {"100.00"})
        self.assertIn(int(sampled[0][1], 16) - (LINKED_AT + self.function - self.text), range(16))
        for options in ([], ["--vmlinux", "other"]):
            refused = subprocess.run([*annotate, *options], capture_output=True, text=True)
            self.assertIn("name it with --vmlinux", refused.stdout + refused.stderr)


class ComingAndGoing(NamesCase):
    def programs(self, recording, comm):
        return {re.sub(r"^bpf_prog_[0-9a-f]{16}_", "", frame) for frame in recording.names(comm)
                if re.match(r"bpf_prog_[0-9a-f]{16}|\[unknown", frame)}

    def test_bpf_programs_of_a_process_that_was_running(self):
        process = self.enterContext(subprocess.Popen(
            [CHANGELING, *["bpf", "one", "bpf", "two"] * 1000]))
        self.addCleanup(process.kill)
        recording = Recording("-p", process.pid, "--duration", 3)
        for name in "one", "two":
            self.assertEqual(self.programs(recording, name), {f"{name}_[k]"})

    def test_a_module_at_the_address_of_an_unloaded_one(self):
        self.addCleanup(run, "modprobe", "-r", "loop")
        Path("disk").write_bytes(bytes(16 << 20))
        shutil.copy("/usr/bin/dd", "to_ram")
        shutil.copy("/usr/bin/dd", "to_loop")
        recording = Recording("sh", "-ec", """
            modprobe brd rd_nr=1 rd_size=16384
            for i in 1 2 3; do ./to_ram if=/dev/zero of=/dev/ram0 bs=1M count=16 oflag=direct; done
            sleep 5; modprobe -r brd; modprobe loop
            ./to_loop if=/dev/zero of=$(losetup -f --show disk) bs=4k count=4096 oflag=direct
            losetup -D""", rate=999)
        for comm, name in ("to_ram", "brd_submit_bio_[k]"), ("to_loop", "loop_queue_rq_[k]"):
            self.assertIn(name, recording.names(comm))
        self.assertFalse([name for name in recording.names("to_loop") if name.startswith("brd_")])
