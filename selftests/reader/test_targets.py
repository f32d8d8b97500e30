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
}


class Mistakes(unittest.TestCase):
    def assert_refused(self, arguments, status, words):
        result = subprocess.run([os.environ["STACKWELL"], "stat", *arguments.split()],
                                capture_output=True, text=True, timeout=60)
        self.assertEqual((result.returncode, result.stdout, result.stderr.count("\n")),
                         (status, "", 1), f"{arguments}: {result.stderr}")
        self.assertIn(words, result.stderr)

    def test_options(self):
        for arguments, words in MISTAKES.items():
            self.assert_refused(arguments, 2, words)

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
