# SPDX-License-Identifier: GPL-2.0
# release: 1208025
"""What the reader of version 0.1.0 wrote for programs, today's writes too."""

import shutil
import subprocess
from pathlib import Path

from view_formats import Pprof, message, number, read_firefox
from viewing import ENVIRONMENT, SERVER, ViewTest, hostile_recording

HERE = Path(__file__).resolve().parent
RELEASED = HERE.parents[1] / "build/release-1208025/stackwell"
WAITS = """purpose lock
thread 1 1 first
sample user=main;work count=3
sample kind=futex user=main;a,b*9;save address=0x1000 weight=900 count=2
thread 1 2 second,one
sample kind=lock detail=32 kernel=open+28;!mutex_lock user=main address=0x2000 weight=70
sample kind=sleep user=main;rest weight=5000
"""
SELECTIONS = ("", "--show cpu", "--show wall", "--show wall --time 10%-50%", "--max-stack 3",
              "--user-only", "--kernel-only", "--no-demangle --focus main")


class ReleasedPprof(Pprof):
    @staticmethod
    def by_id(encoded):
        """Its ids had gaps."""
        return {number(fields, 1): fields for fields in map(message, encoded)}


class ReleasedViews(ViewTest):
    def pairs(self, *commands):
        """The outputs of both readers, for each command on each recording."""
        for description in (None, SERVER, WAITS, hostile_recording()):
            if description:
                self.record(description)
            else:
                shutil.copy(HERE / "data/version-1.data", self.folder / "stackwell.data")
            for command in commands:
                old = subprocess.run([RELEASED, *command.split()], cwd=self.folder, check=True,
                                     env=ENVIRONMENT, capture_output=True)
                new = self.attempt(command)
                self.assertEqual(new.returncode, 0, new)
                yield f"{command}: {description}", old.stdout, new.stdout

    def test_the_same_bytes(self):
        for case, old, new in self.pairs(
                *(f"export -f folded {options}"
                  for options in (*SELECTIONS, "--fold-recursion", "--lines --inline")),
                *(f"lock report -x, {options}" for options in
                  ("", "-t", "-l --idle", "-k max -E1")),
                "dump --show cpu"):
            self.assertEqual(old, new, case)

    def test_a_dump_differs_only_where_its_readers_went_wrong(self):
        """They need waits in order of time, a line after every frame, and no '(' before a name."""
        def samples(text):
            text = text.replace(b"  ??:0\n", b"").translate(bytes.maketrans(b"{}", b"()"))
            return sorted(text.split(b"\n\n"))

        for case, old, new in self.pairs(*(f"dump {options}" for options in
                                           (*SELECTIONS, "--lines", "--fold-recursion"))):
            self.assertEqual(samples(old), samples(new), case)

    def test_pprof_has_the_same_values_and_labels(self):
        for case, *files in self.pairs("export -f pprof", "export -f pprof --show wall"):
            old, new = ReleasedPprof(files[0]), Pprof(files[1])
            self.assertEqual(old.types, new.types, case)
            for value in range(len(old.types)):
                self.assertEqual(old.stacks(value), new.stacks(value), case)
            labels = [{label for sample in profile.samples for label in
                       profile.labels(sample).items()} for profile in (old, new)]
            self.assertLessEqual(*labels, case)

    def test_firefox_has_the_same_stacks(self):
        for case, old, new in self.pairs("export -f firefox", "export -f firefox --show wall"):
            self.assertEqual(read_firefox(old.decode()), read_firefox(new.decode()), case)
