# SPDX-License-Identifier: GPL-2.0
"""GCC's code for 32-bit arm, in both encodings, against its own call frame information."""

import sys
import tempfile
import unittest
from pathlib import Path

from unwind.arm_oracle import FLAGS, SOURCES, TOP, compare
from unwind.support import output

sys.path.insert(0, str(TOP / "selftests/guest"))
from debian import CACHE  # noqa: E402
from machines import MACHINES  # noqa: E402


def follows_release(code, address, encoding):
    """Where a frame is given up by two additions to sp, GCC leaves out the first."""
    if encoding == "-marm":
        return code[address // 4 * 4 - 2:][:2] == b"\x8d\xe2"
    return code[address - 4] == 0x0d and code[address - 3] & 0xf8 == 0xf0


class Gcc(unittest.TestCase):
    def test_each_instruction_at_each_level(self):
        # The cross compilers see the cache, but not /tmp.
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir=CACHE)))
        described, stripped = folder / "described.so", folder / "stripped.so"
        tools, triplet = MACHINES["arm64"].toolchain(), MACHINES["arm"].triplet
        for encoding in "-mthumb", "-marm":
            for level in "-O0", "-Os", "-O3":
                with self.subTest(encoding, level=level):
                    output(*tools, f"{triplet}-gcc", encoding, level, *FLAGS, "-o", described,
                           *SOURCES)
                    output(*tools, f"{triplet}-strip", "-o", stripped, described)
                    counts, wrong = compare(described, stripped)
                    print(f"# {encoding} {level}: {dict(counts)}")
                    self.assertGreater(counts["described"], 5000)
                    self.assertGreater(counts["found"], counts["described"] * 0.98)
                    code = stripped.read_bytes()
                    self.assertEqual([address for address in wrong if not
                                      follows_release(code, int(address, 16), encoding)], [])
