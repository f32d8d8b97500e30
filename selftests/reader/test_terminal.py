# SPDX-License-Identifier: GPL-2.0
"""top, the pager and colours, in a real terminal."""

import os
import subprocess

from annotating import build, planted_recording
from terminal import Terminal
from viewing import ENVIRONMENT, HOSTILE, SERVER, STACKWELL, ViewTest, hostile_recording

RED = "\033\\[31m"


class TerminalTest(ViewTest):
    def setUp(self):
        super().setUp()
        self.terminal = Terminal(self.folder, ENVIRONMENT | {"S": STACKWELL})
        self.addCleanup(self.terminal.close)
        self.press, self.wait_for = self.terminal.press, self.terminal.wait_for
        self.record(SERVER)


class Top(TerminalTest):
    def browse(self, options=""):
        self.terminal.start(f"$S top -i stackwell.data {options}")
        self.wait_for(r"Samples: \d+ of")

    def watch(self, options=""):
        """Returns a function that adds samples to the running recording."""
        os.mkfifo(self.folder / "pipe")
        self.terminal.start(f"$S top -i pipe -s symbol -d 0.05 {options}")
        recorder = subprocess.Popen([f"{os.environ['STACKWELL_TOOLS']}/mkrecording", "pipe"],
                                    cwd=self.folder, stdin=subprocess.PIPE, text=True)
        self.addCleanup(recorder.communicate)
        return lambda options: print(f"sample {options}\nflush", file=recorder.stdin, flush=True)

    def test_sorting(self):
        self.browse("-s symbol")
        self.wait_for(r"\*Self  Symbol\n\+ +30.00% +30.00%  \[\.] number\n")
        self.press("s")
        self.wait_for(r"Children +Self  Symbol\n.*truncated.*\n.*clone\n.*entry\n")
        self.press("s")
        self.wait_for(r"\*Children +Self  Symbol\n\+ +90.00% +0.00%  \[\.] main\n")
        self.press("q")
        self.wait_for("^status 0")

    def test_callers_callees_and_recursion(self):
        self.browse()
        self.press("Down", "Enter")
        self.wait_for(r"30.00% <- strcmp\n.*20.00% <- \(expr > term\) x7-20\n.*<- sort x12\n")
        self.press("Down", "Down", "Right")
        self.wait_for(r"x7-20\n.*<- parse\n.*<- serve\n.*<- main\n")
        self.press("r")
        self.wait_for(r"<- strcmp\n.*20.00% <- term\n.*10.00% <- sort\n")
        self.press("/", "serve", "Enter", "e")
        self.wait_for(r"80.00% -> serve\n.*50.00% -> parse\n.*25.00% -> read\n")
        self.press("Left")
        self.wait_for("->", present=False)

    def test_annotating(self):
        build(self.folder, "gcc")
        self.record(planted_recording(self.folder))
        self.browse()
        self.press("a")
        self.wait_for(r"# Hottest instructions\n +90.00% .* div ")
        self.press("q", "Down", "a")
        self.wait_for(r"entry cannot be annotated.*\nname it with --vmlinux")
        self.press("q", "q")
        self.wait_for("^status 0")

    def test_searching(self):
        self.browse()
        self.press("/", "LIBCq", "BSpace")
        self.wait_for(r"Symbol\n.*strcmp\n.*read\n.*clone\n\n(.*\n)*/LIBC_")
        self.press("-l", "none")
        self.press("Enter", "Down", "Enter", "c")
        self.wait_for(r"Symbol\n\n(.*\n)*/LIBCnone  q quit")
        self.press("Escape")
        self.wait_for("number")

    def test_resizing_and_scrolling(self):
        self.browse()
        self.terminal.tmux("resize-window", "-x", "70", "-y", "6")
        self.wait_for(r"\A +Children.*\n(\+.*\n){4}q quit.*\n\Z")
        self.press("End")
        self.wait_for("number", present=False)
        for width, height in (("2", "1"), ("120", "40")):
            self.terminal.tmux("resize-window", "-x", width, "-y", height)
        self.wait_for(r"\ASamples.*\n(.*\n){38}q quit.*\n\Z")

    def test_new_samples_pausing_and_zeroing(self):
        add = self.watch("--cumulative")
        add("user=first count=3")
        self.wait_for(r"100.00%  \[\.] first")
        self.press("p")
        self.wait_for(r"\[paused]")
        add("user=second")
        self.press("s", "s")
        self.assertNotIn("second", self.wait_for(r"\*Children"))
        self.press("p")
        self.wait_for(r"75.00%  \[\.] first\n.*25.00%  \[\.] second")
        self.press("z")
        self.wait_for("Samples: 0 of")
        add("user=second")
        self.assertNotIn("first", self.wait_for(r"100.00%  \[\.] second"))

    def test_old_samples_fade(self):
        add = self.watch()
        add("user=old count=100")
        self.wait_for("old")
        for count in range(101, 190):
            add("user=new")
            if "new" in self.wait_for(f"Samples: {count} of").splitlines()[4]:
                return
        self.fail("fewer new samples never outweighed the old ones")

    def test_hostile_names(self):
        self.record(hostile_recording())
        self.browse("-s symbol")
        rows = [line.partition("[.] ")[2] for line in self.wait_for("main").splitlines()]
        self.assertEqual(sorted(filter(None, rows)), sorted([*HOSTILE.values(), "main"]))

    def test_the_terminal_is_given_back(self):
        self.terminal.start("stty -g >before; trap : INT; $S top -i stackwell.data")
        self.wait_for("number")
        self.press("C-c")
        self.wait_for("^status 0")
        self.terminal.start("$S top -i missing; stty -g | cmp - before")
        self.wait_for(r"\Astackwell: .*No such file(.*\n)*status 0")


class Text(TerminalTest):
    def test_colour_unless_it_is_refused(self):
        self.terminal.start("PAGER=cat $S report -g none")
        self.wait_for(RED + " +90.00%", with_colours=True)
        self.terminal.start("NO_COLOR=1 $S report --stdio -g none --no-children")
        self.assertNotRegex(self.wait_for(r"Overhead(.*\n)*status 0", with_colours=True), RED)
        self.terminal.start("NO_COLOR=1 $S top -i stackwell.data")
        self.assertNotRegex(self.wait_for(r"\*Self(.*\n)*.*strcmp", True), RED)

    def test_long_text_is_paged(self):
        self.record("ladder 100000 1000")
        self.terminal.start("$S dump")
        self.wait_for(r"\Aapp .*\n(.*\n){28}:")
        self.press("q")
        self.wait_for("^status 0")

    def test_ctrl_c_is_the_pagers(self):
        (self.folder / "pager").write_text("trap 'echo caught' INT; cat >/dev/null; echo paging\n"
                                           "until [ -e done ]; do sleep 0.05; done; echo ends")
        self.terminal.start("trap : INT; PAGER='sh pager' $S report")
        self.wait_for("^paging")
        self.press("C-c")
        self.wait_for("caught")
        (self.folder / "done").touch()
        self.wait_for("caught\nends\nstatus 0")

    def test_other_pagers(self):
        self.terminal.start("PAGER=more $S dump")
        self.wait_for("--More--")
        self.press("q")
        self.wait_for("^status 0")
        self.terminal.start("PAGER=no-such-pager $S report -g none")
        self.wait_for(r"no-such-pager.*not found\n# Samples: 100(.*\n)*status 0")

    def test_no_binary_format_is_written_to_it(self):
        self.terminal.start("$S export -f pprof")
        self.wait_for(r"not for a terminal.*\nstatus 2")
