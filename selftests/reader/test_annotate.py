# SPDX-License-Identifier: GPL-2.0
"""annotate, on a program whose hot instruction is known."""

from annotating import build, planted_recording
from viewing import ViewTest


class Annotate(ViewTest):
    def setUp(self):
        super().setUp()
        build(self.folder, "gcc")
        self.record(planted_recording(self.folder))

    def test_the_planted_instruction_and_its_line_come_first(self):
        text = self.text("annotate crunch")
        self.assertRegex(text, r"crunch in .*/app: Self 66.67%, samples 10\n")
        self.assertRegex(text, r"# Hottest instructions\n +90.00% .* div .* app.c:4\n +10.00% ")
        self.assertRegex(text, r"# Hottest lines\n +90.00%  app.c:4  return sum / b; /\* \\x1b ")
        self.assertRegex(text, r"(?s)# All instructions\n.*app.c:4  return.*90.00% .* div .* ret")
        self.assertEqual(self.text("annotate"), text)

    def test_options(self):
        text = self.text("annotate -s crunch -n -M intel --no-source")
        self.assertRegex(text, r"90.00% +9 .* div +rsi  app.c:4\n")
        self.assertNotIn("return", text)

    def test_another_build_is_refused_and_the_right_one_is_found(self):
        (self.folder / "kept").mkdir()
        (self.folder / "app").rename(self.folder / "kept/app")
        build(self.folder, "gcc", "fedcba9876543210")
        self.assert_refused("annotate crunch", "missing here, or is another build", 1)
        self.assertIn("90.00%", self.text("annotate crunch --debug-dir kept"))

    def test_what_cannot_be_annotated_says_why(self):
        for words, cause in {"main2": "no sample ends in", "entry": "--vmlinux",
                             "--objdump ./none": "cannot run ./none",
                             "--objdump false": "did not disassemble"}.items():
            self.assert_refused(f"annotate {words}", cause, 1)
        self.assert_refused("annotate a b", "one function")
        self.assert_refused("annotate --show off-cpu", "samples on a CPU")
