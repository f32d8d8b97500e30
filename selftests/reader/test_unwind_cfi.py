# SPDX-License-Identifier: GPL-2.0
"""The interpreter of call frame instructions, against libdw and on entries that are damaged."""

from unwind.support import LIBRARIES, SOURCES, TOOLS, TestInFolder, counted, output

RULE_OFFSET, RULE_UNSUPPORTED = 1, 11
FOREIGN = "aarch64", "riscv64", "powerpc64le", "s390x"
# What compilers seldom write, with the code of each instruction that the assembler has no name for.
RARE = """
    .cfi_escape 0x12, 6, 0x7e           # def_cfa_sf
    .cfi_escape 0x13, 0x7c              # def_cfa_offset_sf
    .cfi_escape 0x05, 3, 4              # offset_extended
    .cfi_escape 0x06, 3                 # restore_extended
    .cfi_escape 0x11, 6, 0x7f           # offset_extended_sf
    .cfi_escape 0x14, 3, 1              # val_offset
    .cfi_escape 0x15, 6, 0x7f           # val_offset_sf
    .cfi_escape 0x16, 3, 2, 0x77, 8     # val_expression
    .cfi_escape 0x10, 6, 3, 0x92, 6, 8  # expression
    .cfi_escape 0x2e, 16                # GNU_args_size
    .cfi_escape 0x0f, 3, 0x77, 8, 0x06  # def_cfa_expression
    .cfi_def_cfa_register %rsp
    .cfi_def_cfa %rsp, 24
    .cfi_register %rbx, %rax
    .cfi_same_value %rbx
    .cfi_undefined %rip
    .skip 300; .cfi_restore %rip
    .skip 70000; .cfi_def_cfa %rsp, 100000
""".strip().splitlines()


class Interpreter(TestInFolder):
    def assert_agrees(self, path, least_rows):
        counts, text = counted("cfi_rows", path)
        self.assertEqual((counts["different"], counts["refused"]), (0, 0), text)
        self.assertGreaterEqual(counts["rows"], least_rows, path)

    def library_of(self, lines):
        """Its one function has a byte of code before and after each line."""
        library = self.folder / "function.so"
        source = "\nnop\n".join(["function: .cfi_startproc", *lines, ".cfi_endproc\n"])
        output("gcc", "-shared", "-nostdlib", "-o", library, "-xassembler", "-", input=source)
        return library

    def test_c_libraries_agree_with_libdw(self):
        self.assert_agrees(LIBRARIES / "libc.so.6", 20_000)
        self.assert_agrees(LIBRARIES / "libcrypto.so.3", 50_000)
        self.assert_agrees("/usr/lib32/libc.so.6", 20_000)
        for machine in FOREIGN:
            self.assert_agrees(f"/usr/{machine}-linux-gnu/lib/libc.so.6", 4000)

    def test_debug_frames_agree_with_libdw(self):
        program = self.folder / "cases"
        for flags in [], ["-gz"], ["-gz=zlib-gnu"], ["-gdwarf64", "-fno-dwarf2-cfi-asm"]:
            with self.subTest(flags):
                output("gcc", "-O2", "-g", "-fno-asynchronous-unwind-tables", *flags,
                       SOURCES / "cases.c", "-o", program)
                self.assert_agrees(program, 50)

    def test_rare_instructions_agree_with_libdw(self):
        self.assert_agrees(self.library_of(RARE), len(RARE) + 1)

    def test_rules_end_at_an_instruction_that_makes_no_sense(self):
        for name, codes in {"unknown": "0x3f", "nothing remembered": "0x0b",
                            "too much remembered": ", ".join(["0x0a"] * 1000),
                            "expression too long": "0x0f, 0x7f",
                            "endless number": "0x0e" + ", 0x80" * 20}.items():
            with self.subTest(name):
                library = self.library_of([".cfi_def_cfa_offset 16", f".cfi_escape {codes}"])
                rows = output(TOOLS / "tables", "rows", library).splitlines()
                kinds = [int(row.split()[1]) for row in rows]
                self.assertEqual(kinds[1:-1], [RULE_OFFSET, RULE_OFFSET, RULE_UNSUPPORTED], rows)

    def test_tables_are_the_same_without_an_index(self):
        library, hidden = LIBRARIES / "libstdc++.so.6", self.folder / "hidden"
        contents = library.read_bytes()
        segment_type = (0x6474e550).to_bytes(4, "little")  # PT_GNU_EH_FRAME
        self.assertLess(contents.index(segment_type), 1024)
        hidden.write_bytes(contents.replace(segment_type, bytes(4), 1))
        rows = output(TOOLS / "tables", "rows", library)
        self.assertGreater(rows.count("\n"), 10_000)
        self.assertTrue(rows == output(TOOLS / "tables", "rows", hidden))

    def test_a_return_address_in_another_register_is_no_root(self):
        library = self.folder / "arm64.so"
        output("clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-shared",
               "-o", library, "-xassembler", "-",
               input=".cfi_startproc; .cfi_return_column x15; nop; ret x15; .cfi_endproc\n")
        rows = output(TOOLS / "tables", "rows", library).splitlines()
        self.assertEqual([int(row.split()[1]) for row in rows][1:-1], [RULE_OFFSET], rows)
