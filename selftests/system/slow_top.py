# SPDX-License-Identifier: GPL-2.0
"""top on running programs, in a real terminal."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "reader"))
from terminal import Terminal  # noqa: E402

TOP = f"{os.environ['STACKWELL']} top -F 49 -s comm,symbol"
LADDER = [f"{os.environ['STACKWELL_WORKLOADS']}/ladder", "300", "1000000000"]


class Top(unittest.TestCase):
    def setUp(self):
        subprocess.run(["modprobe", "stackwell"], check=True)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.terminal = Terminal(Path(folder.name), os.environ | {"LANG": "C.UTF-8"})
        self.addCleanup(self.terminal.close)

    def start(self, *command):
        process = subprocess.Popen(command)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_the_whole_machine_with_callees(self):
        self.start(*LADDER)
        self.terminal.start(TOP)
        self.terminal.wait_for(r"ladder +\[\.] spin")
        self.terminal.press("/", "rung_b", "Enter")
        self.terminal.wait_for(r"Symbol\n.*rung_b")
        self.terminal.press("e")
        self.terminal.wait_for(r"-> \(rung_a > rung_b > rung_c\) x100\n.*-> work")
        self.terminal.press("q")
        self.terminal.wait_for("^status 0")

    def test_ctrl_c_ends_it_and_leaves_a_process_running(self):
        ladder = self.start(*LADDER)
        self.terminal.start(f"trap : INT; {TOP} -p {ladder.pid}")
        self.terminal.wait_for(r"Symbol\n.*spin")
        self.terminal.press("C-c")
        self.terminal.wait_for("^status 0")
        self.assertIsNone(ladder.poll())

    def test_the_waits_of_a_command_stay_after_its_end(self):
        self.terminal.start(f"{TOP} --show off-cpu -- sh -c 'sleep 0.5; exit 3'")
        self.terminal.wait_for(r"\[ended]")
        self.terminal.press("/", "sleeping", "Enter")
        self.terminal.wait_for(r"sleep +\[sleeping]")
        self.terminal.press("q")
        self.terminal.wait_for("^status 3")
