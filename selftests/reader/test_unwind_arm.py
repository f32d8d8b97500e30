# SPDX-License-Identifier: GPL-2.0
# fetch: -a arm debian libc6-dbg libc6-dev
"""The tables of 32-bit arm, which come from its instructions and from .ARM.exidx."""

import re
from pathlib import Path

from unwind import arm_oracle
from unwind.arm_oracle import AT_CFA, UNCHANGED, Rules, compare, readelf
from unwind.support import SOURCES, TOOLS, TestInFolder, output

ROOT = Path(output(arm_oracle.TOP / "selftests/guest/fetch", "-a", "arm", "debian", "libc6-dbg",
                   "libc6-dev").strip())
LIBRARIES = ROOT / "usr/lib/arm-linux-gnueabihf"
CLANG = ["clang", "--target=armv7-linux-gnueabihf", "-fuse-ld=lld", "-nostdlib", "-shared",
         "-Wl,--no-rosegment"]
BASES = {"sp": 13, "r7": 7, "fp": 11}


def debug_file(path):
    build_id = re.search(r"Build ID: (\w+)", readelf("-n", path))[1]
    return ROOT / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"


def frame_in_words(text):
    """What tools/arm_index should print for an entry, from readelf's words for its opcodes."""
    base, size, saved = 13, 0, {}
    for opcode, words in re.findall(r"(?m)^  (0x\w\w)(?: 0x\w\w)* +(.*)", text):
        if found := re.fullmatch(r"vsp = vsp ([-+]) (\d+)", words):
            size += int(found[1] + found[2])
        elif found := re.fullmatch(r"vsp = r(\d+)", words):
            base, size = int(found[1]), 0
        elif found := re.fullmatch(r"pop {D(\d+)(?:-D(\d+))?}", words):
            size += 8 * (int(found[2] or found[1]) - int(found[1]) + 1)
            size += 4 * opcode.startswith("0xb")
        elif words.startswith("pop {r") and "r13" not in words:
            for number in re.findall(r"\d+", words):
                saved[int(number)], size = size, size + 4
        elif words != "finish":
            return "none"
    if "cantunwind" in text:
        return "none"
    return " ".join([f"{base} {size}", *(f"{n}:{at - size}" for n, at in sorted(saved.items()))])


class Arm(TestInFolder):
    def assemble(self):
        output(*CLANG, "-Wa,--no-warn", "-o", self.folder / "arm.so", SOURCES / "arm.S")
        return self.folder / "arm.so"

    def test_each_instruction_of_the_hard_cases(self):
        library = self.assemble()
        rules = Rules(library)
        labels = re.findall(r"(\w+) t at (\w+) (\d+) (\d+)", output("nm", "-n", library))
        self.assertEqual(len(labels), (SOURCES / "arm.S").read_text().count("\tat "))
        found, expected = [], []
        for address, base, size, link in labels:
            rule = rules.at(int(address, 16))
            place = (AT_CFA, -int(link)) if int(link) else (UNCHANGED, 0)
            found.append((address, rule and (rule[0], rule[1], rule[2][0])))
            expected.append((address, (BASES[base], int(size), place) if base in BASES else None))
        self.assertEqual([pair for pair in zip(found, expected) if pair[0] != pair[1]], [])

    def test_debians_stripped_libraries_get_what_the_compiler_says(self):
        """The differences are its own errors, in large epilogues, and those of assembly."""
        for name in "libc.so.6", "libm.so.6", "ld-linux-armhf.so.3":
            with self.subTest(name):
                counts, wrong = compare(debug_file(LIBRARIES / name), LIBRARIES / name)
                print(f"# {name}: {dict(counts)}")
                self.assertGreater(counts["described"], 50_000)
                self.assertGreater(counts["found"], counts["described"] * 0.98)
                self.assertLess(counts["wrong"], counts["found"] / 10_000, wrong)

    def test_clangs_code_at_its_calls_and_in_its_epilogues(self):
        """Its call frame information is true only at the first, so it must not decide."""
        described, stripped = self.folder / "described.so", self.folder / "stripped.so"
        for flags in "-mthumb -O2", "-marm -O2", "-mthumb -O0":
            with self.subTest(flags):
                output(*CLANG, *flags.split(), *arm_oracle.FLAGS, f"--sysroot={ROOT}",
                       "-Wl,--emit-relocs", "-o", described, *arm_oracle.SOURCES)
                stripped.write_bytes(described.read_bytes().replace(b"debug_frame", b"debug_xxxxx"))
                calls = {int(address, 16) for address in
                         re.findall(r"(?m)^(\w+) +\w+ R_ARM_(?:THM_)?CALL",
                                    readelf("-r", described))}
                counts, wrong = compare(described, stripped, calls.__contains__)
                self.assertGreater(counts["described"], 200)
                self.assertEqual(wrong, [])
                # A function that never returns may not have saved its return address.
                self.assertGreater(counts["found"], counts["described"] * 0.97)
                _, epilogues = compare(described, stripped)
                self.assertGreater(len(epilogues), 10)
                self.assertEqual(compare(described, described)[1], epilogues)

    def test_the_index_reads_as_in_readelf(self):
        for path, least in (LIBRARIES / "libc.so.6", 500), (self.assemble(), 7):
            # Of a personality routine that it does not know by name, readelf shows no opcodes.
            entries = [(address, text) for address, text in
                       re.findall(r"(?m)^(0x\w+)(.*\n(?:.+\n)*)", readelf("-u", path))
                       if "Personality" not in text]
            self.assertGreaterEqual(len(entries), least)
            found = output(TOOLS / "arm_index", path, *(address for address, _ in entries))
            self.assertEqual(found.splitlines(), [frame_in_words(text) for _, text in entries])
