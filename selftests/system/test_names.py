# SPDX-License-Identifier: GPL-2.0
"""Programs and kernel code that change or vanish while they are recorded."""

import os
import re
from pathlib import Path

from named_runs import (CHANGELING, LIBRARY, UNNAMED, USER_ONLY, NamesCase, Recording, build_id_in,
                        run, variant)

GENERATED = rf"^jit_|{re.escape(UNNAMED)}"


class Programs(NamesCase):
    # With the recorder stopped, each part is over before it looks. The module holds a file that
    # has lost its name for a second only, so each such file ends a part.
    SCRIPT = """
        trap 'kill -CONT $PPID' EXIT
        look() {
            kill -CONT $PPID
            until read -r at </proc/$PPID/stack || :; case $at in *poll*) ;; *) false; esac
            do :; done
            kill -STOP $PPID
        }
        kill -STOP $PPID
        ./gone jitdump jit_dumped; look
        ./gone run 'rm gone' spin gone map jit_gone; look
        ./replaced run 'mv replacement replaced' spin before; look
        unshare -m sh -ec 'mount -t overlay -o lowerdir=top:bottom none view
            view/app spin overlay'; look
        ./replaced spin after
        ./reused pid 30000 spin first_owner
        ./other pid 30000 spin second_owner
        ./reused library ./alpha.so library ./omega.so
        ./reused spin pre_exec exec ./other spin post_exec
        kill -CONT $PPID
        ./deleted run 'rm deleted' spin deleted clock vdso jitdump jit_old jitdump jit_new
        view/app spin outside"""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for path, name in (("gone", "ghost"), ("reused", "alpha"), ("other", "omega"),
                           ("replaced", "older"), ("replacement", "newer"), ("deleted", "erase"),
                           ("top/app", "upper"), ("bottom/app", "lower"), ("view/app", "outer")):
            variant(CHANGELING, path, name)
        variant(LIBRARY, "alpha.so", "early")
        variant(LIBRARY, "omega.so", "later")
        cls.recording = Recording(*USER_ONLY, "setarch", "-R", "sh", "-ec", cls.SCRIPT)

    def assert_spin(self, **expected):
        """In all of these comms the code lay at one address."""
        for comm, name in expected.items():
            self.assert_only(self.recording, comm, f"{name}_spins", "_spins$")
        self.assertEqual(len({self.recording.addresses[comm] for comm in expected}), 1)

    def test_exited_and_deleted_before_it_was_looked_at(self):
        self.assert_spin(gone="ghost")
        for name in "jit_gone", "jit_dumped":
            self.assert_only(self.recording, name, name, GENERATED)

    def test_deleted_while_it_runs(self):
        self.assert_spin(deleted="erase")

    def test_replaced_on_disk(self):
        self.assert_spin(before="older", after="newer")

    def test_a_library_at_the_address_of_an_unloaded_one(self):
        self.assert_spin(**{"alpha.so": "early", "omega.so": "later"})

    def test_exec(self):
        self.assert_spin(pre_exec="alpha", post_exec="omega")

    def test_pid_reuse(self):
        self.assert_spin(first_owner="alpha", second_owner="omega")

    def test_an_overlay_in_another_mount_namespace(self):
        self.assert_spin(overlay="upper", outside="outer")

    def test_the_vdso(self):
        self.assert_only(self.recording, "vdso", "time", r"^(__vdso_)?time$|\[vdso\]")

    def test_generated_code_has_the_name_of_its_time_in_a_jitdump(self):
        self.assertEqual(self.recording.addresses["jit_old"], self.recording.addresses["jit_new"])
        for name in "jit_old", "jit_new":
            self.assert_only(self.recording, name, name, GENERATED)

    def test_a_jitdump_that_is_mapped_after_the_memory_for_its_code(self):
        # The child has that memory from the start, and no missing table has its mappings listed.
        recording = Recording(*USER_ONLY, "./reused", "map", "jit_inherited", "pid", 30002,
                              "spin", "before_dump", "jitdump", "jit_announced")
        self.assert_only(recording, "jit_announced", "jit_announced", GENERATED)

    def test_the_header_has_the_build_ids_of_what_is_gone(self):
        header = self.recording.header()
        self.assertEqual(header[os.path.abspath("gone")], ((b"ghost" * 4).hex(), "found"))
        self.assertEqual(header["[kernel.kallsyms]"][0],
                         build_id_in(Path("/sys/kernel/notes").read_bytes()).hex())
        self.assertRegex(header["[vdso]"][0], "^[0-9a-f]{40}$")

    def test_nothing_is_warned_of(self):
        self.assertNotIn("warning", self.recording.messages + self.recording.view_messages)


class Kernel(NamesCase):
    SCRIPT = """
        modprobe brd rd_nr=1 rd_size=8192
        for i in 1 2 3 4; do dd if=/dev/zero of=/dev/ram0 bs=1M count=8 oflag=direct; done"""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.addClassCleanup(run, "modprobe", "-r", "brd")
        cls.recording = Recording("sh", "-ec", cls.SCRIPT)

    def test_the_image(self):
        self.assertLessEqual({"vfs_write_[k]", "ksys_write_[k]"}, self.recording.names("dd"))

    def test_a_module_that_is_loaded_meanwhile(self):
        self.assertIn("brd_submit_bio_[k]", self.recording.names("dd"))
        notes = Path("/sys/module/brd/notes/.note.gnu.build-id").read_bytes()
        self.assertEqual(self.recording.header()["[brd]"], (build_id_in(notes).hex(), "found"))


if os.environ.get("STACKWELL_GUEST") not in ("debug", "fp"):  # Those are built without bpf().
    class Bpf(NamesCase):
        def test_programs_that_are_gone_before_they_are_looked_at(self):
            recording = Recording("sh", "-ec", f"""
                trap 'kill -CONT $PPID' EXIT
                kill -STOP $PPID
                {CHANGELING} bpf first run 'sleep 0.2' bpf second""")
            for name in "first", "second":
                programs = [frame for frame in recording.names(name)
                            if re.match(r"bpf_prog_[0-9a-f]{16}|\[unknown", frame)]
                self.assertRegex(" ".join(programs), rf"^bpf_prog_\w{{16}}_{name}_\[k\]$")
