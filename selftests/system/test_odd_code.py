# SPDX-License-Identifier: GPL-2.0
"""Code that has been moved, lies within another file, or is described by a jitdump."""

import shlex
import subprocess
import zipfile
from itertools import dropwhile, groupby, islice

from chains import PROCESS, user_stacks
from support import BUILT, SLOWNESS, STACKWELL, RecordTest, run

LIBRARY = BUILT / "odd_code.so"
IN_FILE = ["odd_entry", "odd_leaf"]


class OddCase(RecordTest):
    SECONDS = 0.25 * SLOWNESS

    def record_each(self, **runs):
        """Runs each command under its key as its name. Returns the summary."""
        for name, (program, *_) in runs.items():
            (self.folder / name).symlink_to(program)
        return self.record(f"-F {499 // SLOWNESS} -e cpu-clock:u", "sh", "-ec", ";".join(
            shlex.join(map(str, [f"./{name}", mode, self.SECONDS, *rest]))
            for name, (_, mode, *rest) in runs.items()), cwd=self.folder)

    def assert_whole(self, name, tip, share=1):
        """Of the samples that are in `tip`, or in code without a name."""
        stacks = [(frames, count) for thread, frames, count in user_stacks(self.file)
                  if thread == name and (frames[-1] == tip[-1] or frames[-1][0] == "[" or
                                         "+0x" in frames[-1]) and "[vdso]" not in frames[-1]]
        right = sum(count for frames, count in stacks if frames == PROCESS + ["run"] + tip)
        self.assertGreater(right, 10, (name, stacks))
        self.assertGreaterEqual(right, share * sum(count for _, count in stacks), (name, stacks))

    def archive(self):
        """Two libraries that share a table. Returns the offset of the second."""
        with zipfile.ZipFile(self.folder / "app.zip", "w") as archive:
            for name in "lib/first.so", "lib/second.so":
                member = zipfile.ZipInfo(name)
                padding = -(archive.fp.tell() + 30 + len(name) + 4) % 4096
                member.extra = b"\x35\xd9" + padding.to_bytes(2, "little") + bytes(padding)
                offset = archive.fp.tell() + 30 + len(name) + len(member.extra)
                archive.writestr(member, LIBRARY.read_bytes())
        return offset


class OddCode(OddCase):
    def test_moved_and_inner_code_is_walked_and_named(self):
        program = BUILT / "odd_code"
        runs = dict(whole=(program, "whole"), part=(program, "part"),
                    library=(program, "library", LIBRARY),
                    inner=(program, "inner", "app.zip", self.archive()))
        self.assertNotIn("generated code", self.record_each(**runs))
        for name in runs:
            self.assert_whole(name, IN_FILE)
        self.assertRegex(run(STACKWELL, "report", "--header", "-i", self.file).stdout,
                         r"# \w{40} +found +\S+/app.zip!/lib/second.so\n")

    def test_the_unwinding_records_of_a_jitdump(self):
        """A jitdump that was empty when it was first seen is read again only a second later."""
        dump = self.start(STACKWELL, "dump", "-F", 499 // SLOWNESS, "-e", "cpu-clock:u", "--",
                          BUILT / "odd_code", "jit", 30 * SLOWNESS, cwd=self.folder,
                          stdout=subprocess.PIPE)
        self.addCleanup(dump.stdout.read)
        self.addCleanup(dump.terminate)
        samples = ([line.split()[1].partition("+")[0] for line in reversed(list(lines)[1:])]
                   for is_text, lines in groupby(dump.stdout, lambda line: line != "\n") if is_text)
        inner = (frames for frames in samples if frames[-1] == "jit_inner")
        whole = PROCESS + ["run", "jit_outer", "jit_inner"]
        self.assertEqual(list(islice(dropwhile(whole.__ne__, inner), 20)), [whole] * 20)
