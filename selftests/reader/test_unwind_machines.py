# SPDX-License-Identifier: GPL-2.0
"""The C libraries of the other architectures: their tables, and the step for code without any."""

import re
from pathlib import Path

from unwind.support import TOOLS, TestInFolder, counted, output

ISAS = {"aarch64": 3, "riscv64": 5, "powerpc64le": 6, "s390x": 7}
# Rows of longjmp() and setcontext() whose frame address is a buffer of registers.
STACK_SWITCHES = {"aarch64": 2, "riscv64": 1}
# The shares of instructions at which reading ahead, by itself, may skip a caller or give a stale
# one, and not know it. Most are in hand-written code.
LOOKAHEAD_ERRORS = {"aarch64": (0.0002, 0.00002), "riscv64": (0, 0),
                    "powerpc64le": (0.0005, 0.00005), "s390x": (0.0003, 0.0007)}
RULE_OFFSET, RULE_CLONE, RULE_OUTERMOST, RULE_COROUTINE = "1", "5", "9", "10"
MIPS_LIBC = "/usr/mips64el-linux-gnuabi64/lib/libc.so.6"


def libc(machine):
    return f"/usr/{machine}-linux-gnu/lib/libc.so.6"


class Machines(TestInFolder):
    def test_all_but_switches_of_stack_are_supported_and_few_are_roots(self):
        for machine in ISAS:
            with self.subTest(machine):
                counts, text = counted("tables", "count", libc(machine))
                self.assertGreater(counts["rows"], 4000, text)
                self.assertEqual(counts["unsupported"], STACK_SWITCHES.get(machine, 0), text)
                rows = output(TOOLS / "tables", "rows", libc(machine)).splitlines()
                kinds = [row.split()[1] for row in rows]
                self.assertIn(kinds.count(RULE_OUTERMOST), range(6))
                self.assertIn(RULE_CLONE, kinds)

    def test_reading_ahead_agrees_with_the_compiler(self):
        for machine, isa in ISAS.items():
            with self.subTest(machine):
                counts, text = counted("lookahead", str(isa), libc(machine))
                print(f"# {machine}: {text.splitlines()[-1]}")
                skipped, stale = LOOKAHEAD_ERRORS[machine]
                self.assertGreater(counts["compared"], 50_000)
                self.assertEqual(counts["unmarked"], 0, text)
                self.assertLess(counts["guessed"], counts["compared"] * 0.015, text)
                self.assertLess(counts["doubted"], counts["compared"] * 0.025, text)
                self.assertLessEqual(counts["skipped"], counts["compared"] * skipped, text)
                self.assertLessEqual(counts["stale"], counts["compared"] * stale, text)

    def test_tracing_riscv64_code_finds_what_the_compiler_says(self):
        """The compiler describes a third of this libc. The rest is traced on both sides."""
        hidden = self.folder / "hidden"
        hidden.write_bytes(Path(libc("riscv64")).read_bytes()
                           .replace(b".eh_frame\0", b".no_frame\0"))
        counts, text = counted("tables", "compare", libc("riscv64"), hidden)
        print(f"# {text.splitlines()[-1]}")
        self.assertGreater(counts["found"], counts["described"] * 0.98, text)
        self.assertLess(counts["wrong"], counts["found"] / 30_000, text)

    def test_tracing_mips64_code_finds_what_the_compiler_says(self):
        """They differ in the delay slots of five hand-written epilogues, where no thread stops."""
        hidden = self.folder / "hidden"
        hidden.write_bytes(Path(MIPS_LIBC).read_bytes().replace(b".eh_frame\0", b".no_frame\0"))
        counts, text = counted("tables", "compare", MIPS_LIBC, hidden)
        print(f"# {text.splitlines()[-1]}")
        self.assertGreater(counts["found"], counts["described"] * 0.99, text)
        self.assertLessEqual(counts["wrong"], 5 * 4, text)
        rows = output(TOOLS / "tables", "rows", MIPS_LIBC).splitlines()
        self.assertLessEqual({RULE_CLONE, RULE_COROUTINE}, {row.split()[1] for row in rows})

    def test_the_modules_search_of_mips64_code_finds_what_the_compiler_says(self):
        """One of clone()'s entries begins in the middle of its frame."""
        counts, text = counted("mips_frames", MIPS_LIBC)
        print(f"# {text.splitlines()[-1]}")
        self.assertGreater(counts["tried"], 50_000)
        self.assertGreater(counts["found"], counts["tried"] * 0.94, text)
        self.assertEqual(counts["wrong"], 0, text)
        self.assertGreater(counts["entry_found"], counts["entry_tried"] * 0.7, text)
        self.assertLessEqual(counts["entry_wrong"], 2, text)

    def test_signing_the_return_address_on_arm64_changes_no_rule(self):
        """0x2d is DW_CFA_AARCH64_negate_ra_state, and 0x2c the same with the pc."""
        source, library = self.folder / "signed.s", self.folder / "signed.so"
        tables = []
        for signing in ("", ".cfi_escape 0x2d", ".cfi_escape 0x2c"):
            source.write_text(f"""f: .cfi_startproc; nop; {signing}
                str x30, [sp, -48]!; .cfi_def_cfa_offset 48; .cfi_offset 30, -48; blr x0
                ldr x30, [sp], 48; .cfi_def_cfa_offset 0; .cfi_restore 30; nop; {signing}
                ret; .cfi_endproc\n""")
            output("clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-shared",
                   "-Wl,--no-rosegment,-Ttext=0x1000", "-o", library, source)
            tables.append(output(TOOLS / "tables", "rows", library))
        self.assertRegex(tables[0], rf"(?m)^\w+ {RULE_OFFSET} 31 48$")
        self.assertEqual(tables[1:], tables[:1] * 2)

    def assert_riscv64_frames(self, march, code):
        """Beside each instruction is the size of its frame, or the register that it ends at."""
        source, library = self.folder / "frames.s", self.folder / "frames.so"
        source.write_text("".join(f"at{i}: {line}\n" for i, (line, _) in enumerate(code)))
        output("clang", "--target=riscv64-linux-gnu", f"-march={march}", "-mno-relax",
               "-fuse-ld=lld", "-nostdlib", "-shared", "-Wl,--no-rosegment", "-o", library, source)
        rows = [row.split() for row in output(TOOLS / "tables", "rows", library).splitlines()]
        found = []
        for address in re.findall(r"(\w+) t at", output("nm", "-n", library)):
            _, kind, base, offset = [row for row in rows if int(row[0], 16) <= int(address, 16)][-1]
            self.assertEqual(kind, RULE_OFFSET, (march, code[len(found)]))
            found.append({("8", "0"): "s0", ("2", offset): int(offset)}.get((base, offset)))
        self.assertEqual(found, [frame for _, frame in code], march)

    def test_riscv64_frames_as_in_the_vdso_and_the_start_up_code(self):
        for march, size in (("rv64gc", 16), ("rv64gc", 416), ("rv64g", 2000)):
            prologue = [(f"addi sp, sp, -{size}", 0), (f"sd s0, {size - 16}(sp)", size),
                        (f"sd ra, {size - 8}(sp)", size), (f"addi s0, sp, {size}", size)]
            epilogue = [(f"ld ra, {size - 8}(sp)", size), (f"ld s0, {size - 16}(sp)", size),
                        ("li a0, 0", size), (f"addi sp, sp, {size}", size), ("ret", 0)]
            leaf = [("auipc gp, 3", 0), ("beqz a0, 1f", 0), ("jr a5", 0), ("1: ret", 0)]
            never_returns = [*prologue, ("jalr a0", size)]
            grows = [*prologue, ("sub sp, sp, a0", "s0"), (f"addi sp, s0, -{size}", "s0"),
                     (epilogue[0][0], "s0"), (epilogue[1][0], "s0"), *epilogue[2:]]
            self.assert_riscv64_frames(march, [
                *never_returns, *prologue, ("jalr a0", size), *epilogue,
                *never_returns, *leaf, *grows])
