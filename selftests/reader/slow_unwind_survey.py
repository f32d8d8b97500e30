# SPDX-License-Identifier: GPL-2.0
"""Every program and library under /usr and /opt: its rows against libdw's, and their rules."""

import os
import unittest

from unwind.support import TOOLS, counted, counts_in, output

BATCH = 200
EM_MIPS = b"\x08\0"


def is_program_or_library(path):
    if os.path.islink(path) or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        header = file.read(18)
    return header[:4] == b"\x7fELF" and header[16:] in (b"\2\0", b"\3\0", b"\0\2", b"\0\3")


def is_known_to_libdw(path):
    """Debian 12's has no backend for mips, and refuses every row."""
    with open(path, "rb") as file:
        return file.read(20)[18:] != EM_MIPS


def batches_of_files():
    paths = [os.path.join(folder, name) for top in ("/usr", "/opt")
             for folder, _, names in os.walk(top) for name in names
             if not folder.startswith("/usr/lib/debug")]
    paths = list(filter(is_program_or_library, paths))
    return [paths[first:first + BATCH] for first in range(0, len(paths), BATCH)]


class Survey(unittest.TestCase):
    def test_every_row_agrees_with_libdw(self):
        results = [counted("cfi_rows", *filter(is_known_to_libdw, batch))
                   for batch in batches_of_files()]
        rows, refused = (sum(counts[name] for counts, _ in results) for name in ("rows", "refused"))
        print(f"# {rows} rows, of which libdw refuses {refused}")
        self.assertEqual("".join(text for counts, text in results if counts["different"]), "")
        self.assertGreater(rows, 1_000_000)
        # Such as those of a CIE that restores a register, which old assemblers wrote.
        self.assertLess(refused, rows / 1_000_000)

    def test_nearly_all_rows_are_covered(self):
        files = []
        for batch in batches_of_files():
            lines = output(TOOLS / "tables", "count", *batch).splitlines()
            files += [(counts_in(line), line) for line in lines]
        rows, unsupported, size = (sum(counts[name] for counts, _ in files)
                                   for name in ("rows", "unsupported", "bytes"))
        for counts, line in sorted(files, key=lambda file: -file[0]["unsupported"])[:10]:
            if counts["unsupported"]:
                print(f"# {line}")
        print(f"# {len(files)} files, {rows} rows, {unsupported} unsupported,"
              f" {1 - unsupported / rows:.5%} covered, {size / rows:.2f} bytes a row")
        self.assertGreater(rows, 1_000_000)
        self.assertLess(unsupported, rows / 10_000)
