# SPDX-License-Identifier: GPL-2.0
"""A bad target, event or command gets one line that names the cause. Nothing is measured."""

import os
import subprocess
import threading
import unittest

MISTAKES = {
    "": "nothing to measure",
    "--nothing": "unknown option '--nothing'",
    "-p": "-p needs a value",
    "-p 1,x": "-p takes ids",
    "-p 0": "-p takes ids",
    "-p 2000000000": "no process 2000000000",
    "-t 2000000000": "no thread 2000000000",
    "-p 1 -a": "do not go with",
    "-C 3-1": "-C takes CPUs",
    "-C 8000": "no CPU 8000",
    "-G no/such/group": "cgroup",
    "-a --duration soon": "--duration takes a time",
    "-a --duration 0": "more than 0",
    "-a --user nobody": "there is no command",
    "-e nothing true": "no event 'nothing'",
    "-e cs, true": "name is missing",
    "-e no:thing true": "'no:thing'",
    "-e cycles:p true": ":p is not supported, because",
    "-e cycles:z true": "no modifier 'z'",
    "-e cs/period=0/ true": "more than 0",
    "-e cs/colour=1/ true": "no term 'colour'",
    "-e cs/period=1 true": "closing '/'",
    "-e nothing/event=1/ true": "no event 'nothing/event=1/'",
    "-e mem:here true": "a breakpoint is mem:ADDRESS",
    "-e mem:8:wx true": "either data",
    "-e mem:8/9 true": "from 1 to 8",
    "-e {cs,faults} true": "groups are not supported",
    "-e L1-dcache-loads-loads true": "no event 'L1-dcache-loads-loads'",
    "-e LLC- true": "no event 'LLC-'",
    "-e cs/name='a/ true": "closing '/'",
    "-p ,": "-p takes ids",
    "-u no-such-user": "-u: no user 'no-such-user'",
    "-u 2000000000 true": "has no process; --user runs the command",
    "-u root -a": "-u does not go with another target",
    "--descendants true": "--descendants goes with -p",
    "-a --no-inherit": "--no-inherit goes with",
    "--all-user --all-kernel true": "do not go together",
    "-D -1 true": "attach with -p",
    "-D soon true": "-D takes a time",
    "-A true": "-A goes with -a",
    "-aA -e cs/percore=1/": "no percore",
    "-a -r 2": "-r needs a command",
    "-I 0 true": "at least a millisecond",
}
MISTAKES_IN_SAMPLING = {
    "record --call-graph lbr true": "leave it out, for whole stacks",
    "record --call-graph dwarf,much true": "takes a size",
    "record --call-graph auto,1 true": "takes auto, dwarf or fp",
    "record --max-size much true": "--max-size takes a size",
    "record -e duration_time true": "`stackwell stat` shows it",
    "record -e cs:D true": "use `stackwell stat`",
    "lock record --all-user true": "need an event",
    "dump -i some.data -D 5": "does not go with -i",
}


class Mistakes(unittest.TestCase):
    def assert_refused(self, arguments, status, words, command="stat"):
        result = subprocess.run([os.environ["STACKWELL"], *f"{command} {arguments}".split()],
                                capture_output=True, text=True, timeout=60)
        self.assertEqual((result.returncode, result.stdout, result.stderr.count("\n")),
                         (status, "", 1), f"{arguments}: {result.stderr}")
        self.assertIn(words, result.stderr)

    def test_options(self):
        for arguments, words in MISTAKES.items():
            self.assert_refused(arguments, 2, words)
        for arguments, words in MISTAKES_IN_SAMPLING.items():
            self.assert_refused(arguments, 2, words, command="")

    def test_commands_have_a_shells_status(self):
        self.assert_refused("no-such-command", 127, "no such command on PATH")
        self.assert_refused("/etc/passwd", 126, "Permission denied")
        self.assert_refused("/etc", 126, "Is a directory")
        self.assert_refused("--user no-such-user true", 1, "no user 'no-such-user'")

    def test_a_thread_is_not_a_process(self):
        done = threading.Event()
        thread = threading.Thread(target=done.wait)
        thread.start()
        self.addCleanup(done.set)
        self.assert_refused(f"-p {thread.native_id}", 2, f"is a thread of process {os.getpid()}")

    def test_a_zombie_has_exited(self):
        with subprocess.Popen(["true"]) as child:
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            self.assert_refused(f"-p {child.pid}", 2, "has exited")
