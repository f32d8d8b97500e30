# SPDX-License-Identifier: GPL-2.0
"""The tables of real files, against readelf and against each other."""

import bisect
import random
import re
from pathlib import Path

from unwind.support import LIBRARIES, TOOLS, TestInFolder, counted, output

RULE_NONE, RULE_OFFSET, RULE_SIGNAL, RULE_UNSUPPORTED = 0, 1, 6, 11
SIMPLE_ROW = re.compile(r"^(\w+) (r\w+)\+(\d+) .*c-8 *$", re.M)
REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()


def rows_of(path):
    lines = output(TOOLS / "tables", "rows", path).splitlines()
    return [tuple(int(field, 0) for field in line.split()) for line in lines]


class Tables(TestInFolder):
    def test_frame_addresses_agree_with_readelf(self):
        library = LIBRARIES / "libc.so.6"  # its addresses are its offsets
        rows = rows_of(library)
        starts = [row[0] for row in rows]
        text = output("readelf", "--debug-dump=frames-interp,no-follow-links", library)
        expected = {}
        for end, body in re.findall(r" FDE .*\.\.(\w+)\n((?:.+\n)*)", text):
            for address, register, offset in SIMPLE_ROW.findall(body):
                if address < end:
                    expected[int(address, 16)] = (REGISTERS.index(register), int(offset))
        self.assertGreater(len(expected), 20_000)
        for address, rule in expected.items():
            found = rows[bisect.bisect_right(starts, address) - 1]
            self.assertEqual(found[1:], (RULE_OFFSET, *rule), hex(address))

    def test_common_libraries_lack_no_rules(self):
        for name in "libc.so.6", "ld-linux-x86-64.so.2", "libcrypto.so.3", "libstdc++.so.6":
            rows = [row for row in rows_of(LIBRARIES / name) if row[1] != RULE_NONE]
            self.assertGreater(len(rows), 1000, name)
            self.assertEqual([hex(row[0]) for row in rows if row[1] == RULE_UNSUPPORTED], [], name)

    def test_the_return_from_a_signal_lasts_beyond_its_system_call(self):
        """The thread is there while the kernel restores its registers."""
        code = bytes.fromhex("48c7c00f0000000f05")
        for library in LIBRARIES / "libc.so.6", Path("/usr/lib/x86_64-linux-musl/libc.so"):
            after = library.read_bytes().index(code) + len(code)
            rows = [row for row in rows_of(library) if row[0] <= after]
            self.assertEqual(rows[-1][1], RULE_SIGNAL, library)

    def test_tracing_instructions_finds_what_the_compiler_says(self):
        for path in LIBRARIES / "libc.so.6", LIBRARIES / "libstdc++.so.6", Path("/bin/bash"):
            hidden = self.folder / "hidden"
            hidden.write_bytes(path.read_bytes().replace(b".eh_frame\0", b".no_frame\0"))
            counts, text = counted("tables", "compare", path, hidden)
            print(f"# {path.name}: {text.splitlines()[-1]}")
            self.assertGreater(counts["found"], counts["described"] * 0.8, text)
            self.assertLess(counts["found"], counts["described"], text)
            self.assertLess(counts["wrong"], counts["found"] / 50_000, text)

    def rules_between_functions(self, between):
        """How many addresses well within those bytes begin a rule."""
        function = "push %rbx; call *%rsi; pop %rbx; ret\n"
        (self.folder / "between").write_bytes(between)
        (self.folder / "code.s").write_text(
            f'{function}.incbin "{self.folder}/between"; .balign 16; {function}')
        library = self.folder / "code.so"
        output("gcc", "-shared", "-nostdlib", "-o", library, self.folder / "code.s")
        code = bytes.fromhex("53ffd65bc3")
        first, last = library.read_bytes().index(code), library.read_bytes().rindex(code)
        ruled = {row[0]: row[3] for row in rows_of(library) if row[1] != RULE_NONE}
        self.assertEqual((ruled[first + 1], ruled[last + 1]), (16, 16))
        return sum(first + 1024 < at < last - 1024 for at in ruled)

    def test_random_bytes_are_not_taken_for_code(self):
        self.assertEqual(self.rules_between_functions(random.Random(1).randbytes(40_000)), 0)

    def test_code_of_uncommon_bytes_is_not_taken_for_data(self):
        """Each is: push %rbx; mov $N,%al; pop %rbx; ret"""
        functions = b"".join(bytes([0x53, 0xb0, n % 256, 0x5b, 0xc3]) for n in range(2000))
        self.assertGreater(self.rules_between_functions(b"\x90" * 11 + functions), 3000)

    def test_nothing_is_known_of_other_files(self):
        path = self.folder / "other"
        for contents in b"", b"#!/bin/sh\n", Path("/bin/true").read_bytes()[:70]:
            path.write_bytes(contents)
            self.assertEqual([row for row in rows_of(path) if row[1] != RULE_NONE], [])
