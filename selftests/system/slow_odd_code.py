# SPDX-License-Identifier: GPL-2.0
"""Moved and inner code from other linkers, with frame pointers, and in a running process."""

from support import BUILT, SOURCES, STACKWELL, run, summary_count
from test_odd_code import IN_FILE, LIBRARY, OddCase

JIT = ["jit_outer", "jit_inner"]


class OddBuilds(OddCase):
    def build(self, name, *flags):
        run("gcc", "-O2", "-D_GNU_SOURCE", "-o", self.folder / name, SOURCES / "odd_code.c", *flags)
        return self.folder / name

    def test_segments_whose_offsets_are_not_their_addresses(self):
        library = self.build("lld.so", "-fuse-ld=lld", "-shared", "-fPIC")
        runs = dict(lld=(self.build("by_lld", "-fuse-ld=lld"), "whole"),
                    first=(self.build("code_first", "-Wl,-z,noseparate-code"), "whole"),
                    library=(BUILT / "odd_code", "library", library))
        self.record_each(**runs)
        for name in runs:
            self.assert_whole(name, IN_FILE)

    def test_a_library_that_is_appended_to_a_program(self):
        image = (BUILT / "odd_code").read_bytes()
        image += bytes(-len(image) % 65536 + 4096)
        both = self.folder / "both"
        both.write_bytes(image + LIBRARY.read_bytes())
        both.chmod(0o755)
        self.record_each(appended=(both, "inner", both, len(image)))
        self.assert_whole("appended", IN_FILE)

    def test_other_code_in_the_place_of_a_library_gets_none_of_its_names(self):
        self.SECONDS *= 8
        self.record_each(other=(BUILT / "odd_code", "other", LIBRARY))
        leaves = {stack.rpartition(";")[2].partition("+")[0] for stack, _ in self.folded()}
        self.assertIn("odd_code.so", leaves)
        self.assertFalse(leaves & set(IN_FILE))

    def test_a_process_that_was_running(self):
        for mode, tip in ("whole", IN_FILE), ("jit", JIT):
            with self.subTest(mode=mode):
                (self.folder / mode).symlink_to(BUILT / "odd_code-fp")
                process = self.start(f"./{mode}", mode, 600, cwd=self.folder)
                run(STACKWELL, "record", "-o", self.file, "-e", "cpu-clock:u", "-F", 199, "-p",
                    process.pid, "--duration", 6)
                process.kill()
                self.assert_whole(mode, tip, share=0.95)

    def test_the_summary_names_a_stripped_program_and_the_remedy(self):
        run("strip", "-o", self.folder / "stripped", BUILT / "odd_code")
        summary = self.record_each(bare=(self.folder / "stripped", "part"))
        self.assertRegex(summary, r"no names for (\d+) of the \1 distinct frames in \S+/stripped\n")
        self.assertRegex(summary, "-dbgsym.*DEBUGINFOD_URLS")
        self.assertEqual(summary_count(summary, "broken"), 0)
