#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The unwinder's chain before every instruction, against the calls that were really made."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "unwind"
TOOLS = Path(os.environ["STACKWELL_TOOLS"])
M32 = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]
NO_EH_FRAME = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
COMPILED = ["prologues", "lazy_binding", "large_frame", "realigned", "never_returns"]


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def shadow(*command, start="signal", steps=10**6):
    """The counts, and the text that explains them."""
    text = output(TOOLS / "shadow", start, str(steps), *command, stderr=subprocess.DEVNULL)
    counts = dict(field.split("=") for field in text.splitlines()[-1].split())
    return {name: int(count) for name, count in counts.items()}, text


class Cases(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def build(self, *flags, compiler="gcc"):
        program = self.folder / "cases"
        output(compiler, "-O2", "-pthread", "-Wl,-z,lazy", *flags, SOURCES / "cases.c",
               "-o", program)
        return program

    def assert_exact(self, program, *cases, **options):
        counts, text = shadow(program, *cases, **options)
        self.assertGreater(counts["steps"], 300)
        self.assertEqual((counts["differing"], counts["shorter"]), (0, 0), text)
        return counts

    def assert_all_kinds_exact(self, *flags):
        program = self.build(*flags)
        for case in [*COMPILED, "vdso", "vfork"]:
            with self.subTest(case):
                self.assert_exact(program, case)
        self.assertEqual(self.assert_exact(program, "signals")["signals"], 6)
        self.assertEqual(self.assert_exact(program, "threads")["threads"], 2)

    def test_64_bit(self):
        self.assert_all_kinds_exact()

    def test_32_bit(self):
        self.assert_all_kinds_exact(*M32)

    def test_static(self):
        self.assert_all_kinds_exact("-static")

    def test_frame_address_in_other_places(self):
        self.assert_exact(self.build(SOURCES / "assembly.S"), "assembly")

    def test_stubs_without_call_frame_information(self):
        for flags in [], M32, ["-fcf-protection", "-Wl,-z,force-ibt,--no-warnings"]:
            with self.subTest(flags):
                self.assert_exact(self.build("-fuse-ld=lld", *flags, compiler="clang"), *COMPILED)

    def test_no_eh_frame_header(self):
        self.assert_exact(self.build("-Wl,--no-eh-frame-hdr"), *COMPILED)

    def test_no_section_headers(self):
        program = self.build()
        image = bytearray(program.read_bytes())
        image[0x28:0x30] = bytes(8)  # e_shoff
        image[0x3c:0x40] = bytes(4)  # e_shnum, e_shstrndx
        program.write_bytes(image)
        self.assert_exact(program, *COMPILED)

    # Tracing instructions cannot follow "realigned", so these pass only by the section.
    def test_debug_frame(self):
        self.assert_exact(self.build("-g", "-gz", *NO_EH_FRAME), *COMPILED)

    def test_debug_frame_in_a_split_file(self):
        program = self.build("-g", *NO_EH_FRAME)
        output("objcopy", "--only-keep-debug", program, f"{program}.debug")
        output("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
        self.assert_exact(program, *COMPILED)

    def test_no_call_frame_information(self):
        for flags in ["-O0"], ["-Os"], ["-O2"], ["-fno-omit-frame-pointer"], M32:
            with self.subTest(flags):
                program = self.build("-s", *NO_EH_FRAME, *flags)
                counts, text = shadow(program, *COMPILED)
                self.assertEqual(counts["differing"], 0, text)
                if flags != M32:  # its main() is realigned
                    self.assert_exact(program, "prologues", "large_frame")

    def test_a_coroutine_is_whole_at_its_first_function(self):
        for flags in [], M32:
            with self.subTest(flags):
                program = self.build(*flags)
                end, *frames = output(TOOLS / "chains", program, "coroutine").splitlines()[1].split()
                path, _, offset = frames[-2].partition("+")
                self.assertEqual((end, path), ("whole", str(program)))
                self.assertEqual(output("addr2line", "-fe", program, offset).split()[0],
                                 "coroutine_body")
                self.assertIn("libc.so", frames[-1])


class RealPrograms(unittest.TestCase):
    def assert_true(self, *command, **options):
        counts, text = shadow(*command, **options)
        print(f"# {command[0]}: {text.splitlines()[-1]}")
        self.assertGreaterEqual(counts["steps"], options["steps"] // 2)
        self.assertEqual(counts["differing"], 0, text)
        self.assertLess(counts["shorter"], counts["steps"] / 1000, text)

    def test_from_the_first_instruction_to_the_last(self):
        self.assert_true("/bin/true", start="start", steps=150_000)

    def test_python(self):
        script = ("import json, os, signal, zlib; os.kill(os.getpid(), signal.SIGWINCH);"
                  "zlib.compress(json.dumps([[[[1.5, 'a']]]] * 20).encode())")
        self.assert_true("/usr/bin/python3", "-c", script, steps=100_000)


if __name__ == "__main__":
    unittest.main()
