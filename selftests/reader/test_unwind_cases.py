# SPDX-License-Identifier: GPL-2.0
"""The unwinder's chain before every instruction, against the calls that were really made."""

import re
import subprocess
import unittest

from unwind.support import SOURCES, TOOLS, TestInFolder, output, shadow

M32 = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]
NO_EH_FRAME = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
BAD_ADDRESS = "7"  # of enum stackwell_end
COMPILED = ["prologues", "lazy_binding", "large_frame", "never_returns"]


class Cases(TestInFolder):
    def build(self, *flags, compiler="gcc"):
        program = self.folder / "cases"
        output(compiler, "-O2", "-pthread", "-Wl,-z,lazy", *flags, SOURCES / "cases.c",
               "-o", program, stderr=subprocess.STDOUT)
        return program

    def assert_exact(self, program, *cases, **options):
        counts, text = shadow(program, *cases, **options)
        self.assertGreater(counts["steps"], 300)
        self.assertEqual((counts["differing"], counts["shorter"]), (0, 0), text)
        return counts

    def assert_realigned(self, program):
        """GCC's rule for rbp is not trusted in the prologue or epilogue: a few instructions."""
        counts, text = shadow(program, "realigned")
        self.assertEqual(counts["differing"], 0, text)
        self.assertLessEqual(counts["shorter"], 4, text)

    def assert_all_kinds_exact(self, *flags):
        program = self.build(*flags)
        for case in [*COMPILED, "vdso", "vfork"]:
            with self.subTest(case):
                self.assert_exact(program, case)
        self.assert_realigned(program)
        self.assertEqual(self.assert_exact(program, "signals")["signals"], 6)
        self.assertEqual(self.assert_exact(program, "threads")["threads"], 2)

    def test_64_bit(self):
        self.assert_all_kinds_exact()

    def test_32_bit(self):
        self.assert_all_kinds_exact(*M32)

    def test_32_bit_dynamic_linker(self):
        counts, text = shadow(self.build(*M32), start="start")
        self.assertGreater(counts["steps"], 50_000)
        self.assertEqual(counts["differing"], 0, text)
        self.assertLess(counts["shorter"], counts["steps"] / 1000, text)

    def test_static(self):
        self.assert_all_kinds_exact("-static")

    def test_frame_address_in_other_places(self):
        self.assert_exact(self.build(SOURCES / "assembly.S"), "assembly")

    def test_long_jumps(self):
        for flags in [], M32, ["-D_FORTIFY_SOURCE=2", "-fno-omit-frame-pointer"]:
            with self.subTest(flags):
                self.assert_exact(self.build(*flags), "long_jump")

    def test_switches_of_coroutines(self):
        self.assert_exact(self.build(), "coroutine")
        # The byte before the root of 32-bit coroutines is the last instruction of makecontext().
        counts, text = shadow(self.build(*M32), "coroutine")
        self.assertEqual((counts["differing"], counts["shorter"]), (1, 0), text)

    def test_stubs_without_call_frame_information(self):
        for flags in [], M32, ["-fcf-protection", "-Wl,-z,force-ibt"]:
            with self.subTest(flags):
                self.assert_exact(self.build("-fuse-ld=lld", *flags, compiler="clang"), *COMPILED)

    # Tracing instructions cannot follow a frame that GCC has realigned, so these need the section.
    def test_no_eh_frame_header(self):
        self.assert_realigned(self.build("-Wl,--no-eh-frame-hdr"))

    def test_no_section_headers(self):
        program = self.build()
        image = bytearray(program.read_bytes())
        image[0x28:0x30] = bytes(8)  # e_shoff
        image[0x3c:0x40] = bytes(4)  # e_shnum, e_shstrndx
        program.write_bytes(image)
        self.assert_realigned(program)

    def test_debug_frame(self):
        self.assert_realigned(self.build("-g", "-gz", *NO_EH_FRAME))

    def test_debug_frame_compressed_by_zstd(self):
        program = self.build("-g", *NO_EH_FRAME)
        output("objcopy", "--compress-debug-sections=zstd", program)
        self.assertRegex(output("readelf", "-t", program), r"debug_frame\n(.*\n){3} +ZSTD")
        self.assert_realigned(program)

    def test_debug_frame_in_a_split_file(self):
        program = self.build("-g", *NO_EH_FRAME)
        output("objcopy", "--only-keep-debug", program, f"{program}.debug")
        output("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
        self.assert_realigned(program)

    def test_no_call_frame_information(self):
        for flags in ["-O0"], ["-Os"], ["-O2"], ["-fno-omit-frame-pointer"], M32:
            with self.subTest(flags):
                program = self.build("-s", *NO_EH_FRAME, *flags)
                counts, text = shadow(program, "realigned", *COMPILED)
                self.assertEqual(counts["differing"], 0, text)
                if flags != M32:  # its main() is realigned
                    self.assert_exact(program, "prologues", "large_frame")

    def test_hand_written_code_without_call_frame_information(self):
        program = self.folder / "hand_written"
        output("gcc", "-O2", SOURCES / "hand_written.c", SOURCES / "hand_written.S", "-o", program)
        self.assert_exact(program)

    def test_musl(self):
        """What is left is _Exit(), which shows nothing of its frame."""
        for flags in [], ["-static"], ["-static", "-s"]:
            with self.subTest(flags):
                program = self.folder / "musl"
                output("musl-gcc", "-O2", "-fno-omit-frame-pointer", *flags, SOURCES / "musl.c",
                       "-o", program)
                counts, text = shadow(program, start="start")
                self.assertEqual((counts["differing"], counts["signals"], counts["threads"]),
                                 (0, 2, 2), text)
                self.assertLessEqual(counts["shorter"], 3, text)

    def test_fibers_of_boost(self):
        program, library = self.folder / "fibers", "libboost_context.so.1.74.0"
        output("g++", "-O2", SOURCES / "fibers.cc", f"-l:{library}", "-Wl,-z,now", "-o", program)
        self.assertGreater(self.assert_exact(program, steps=5000)["landings"], 100)

    def test_retpolines(self):
        """A thunk's call of itself is no frame, though the shadow stack takes it for one."""
        for compiler, *flags in (["clang", "-mretpoline"],
                                 ["gcc", "-mindirect-branch=thunk", "-mfunction-return=thunk"]):
            with self.subTest(compiler):
                program = self.folder / "musl"
                output(compiler, "-O2", *flags, SOURCES / "musl.c", "-o", program)
                self.assertRegex(output("nm", program), "retpoline|thunk")
                _, text = shadow(program)
                ends = set(re.findall(r"^(?:differs|shorter): (\S+)", text, re.MULTILINE))
                self.assertEqual(ends, {"whole"}, text)

    def test_null_is_a_root_only_for_a_function_that_cannot_return(self):
        program = self.build()
        for case, end in ("null_root", "whole"), ("null_caller", BAD_ADDRESS):
            chains = output(TOOLS / "chains", program, case).splitlines()
            self.assertEqual(chains[1].split()[0], end, chains)

    def test_a_coroutine_is_whole_at_its_first_function(self):
        for flags in [], M32:
            with self.subTest(flags):
                program = self.build(*flags)
                chains = output(TOOLS / "chains", program, "coroutine").splitlines()
                end, *frames = chains[1].split()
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
