# SPDX-License-Identifier: GPL-2.0
# packages: check-all-views
"""annotate, on programs of other layouts and of another machine."""

from annotating import build, planted_recording
from viewing import ViewTest


class Annotate(ViewTest):
    def test_the_planted_instruction_comes_first(self):
        for compiler, objdump in (
                ("gcc -no-pie", "objdump"), ("clang -fuse-ld=lld", "objdump"),
                ("clang -fuse-ld=lld --target=aarch64-linux-gnu", "aarch64-linux-gnu-objdump")):
            build(self.folder, compiler)
            self.record(planted_recording(self.folder, objdump))
            self.assertRegex(self.text("annotate crunch"),
                             r"# Hottest instructions\n +90.00% .* u?div .* app.c:4\n", compiler)
