# SPDX-License-Identifier: GPL-2.0
"""For the tests under a server's loads, which leave the module's brake at its default."""

import re
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

from chains import Chain, Verdict, user_stacks
from support import BUILT, STACKWELL, RecordTest, run, summary_count

SERVER = BUILT / "server"
THREAD = ["clone3", "start_thread", "run_thread"]
TIPS = {"compute": ["spin"], "allocate": ["use_a_buffer"], "block": [],
        "compile": ["[generated code]", "spin"]}


def kernel_count(name):
    return int(re.search(rf"^{name} (\d+)", Path("/proc/vmstat").read_text(), re.M)[1])


class LoadTest(RecordTest):
    def start_server(self, options):
        """Returns once all its threads are in their roles."""
        server = self.start(SERVER, *options.split(), stdout=subprocess.PIPE)
        self.assertEqual(server.stdout.readline(), "ready\n")
        return server

    def record_running(self, how):
        """Returns the summary of a recording that has no command."""
        return run(STACKWELL, *how.split(), "-o", self.file).stderr

    def start_recorder(self, options):
        """Returns once it samples, which is when it starts its command."""
        recorder = self.start(STACKWELL, "record", "-o", self.file, *options.split(), "--", "sh",
                              "-c", "echo; read end || true", stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertEqual(recorder.stdout.readline(), "\n")
        return recorder

    def finish(self, recorder):
        """Returns the summary."""
        recorder.send_signal(signal.SIGCONT)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        summary = recorder.stderr.read()
        self.assertEqual(recorder.wait(), 0, summary)
        return summary

    def assert_server_is_whole(self, summary, roles, depth=20):
        """99% of all stacks are whole, and of each role's. None of a role's is wrong."""
        chains = {role: Chain(THREAD + depth * ["descend"] + [role], TIPS[role]) for role in roles}
        verdicts = defaultdict(Verdict)
        for thread, frames, weight in user_stacks(self.file):
            if thread in chains:
                verdicts[thread].add(chains[thread], frames, weight)
        print("".join(f"# {line}\n" for line in summary.splitlines()), end="")
        for role in roles:
            print(f"# {role}: {verdicts[role]}")
        for role in roles:
            verdict = verdicts[role]
            self.assertFalse(verdict.wrong, role)
            self.assertGreaterEqual(verdict.total, 100, role)
            self.assertGreaterEqual(verdict.whole / verdict.total, 0.99, role)
            self.assertTrue(verdict.in_tip or role == "block", role)
        samples, lost = summary_count(summary, "samples"), summary_count(summary, "lost")
        whole = float(re.search(r"([\d.]+)% whole", summary)[1])
        self.assertGreaterEqual(whole * samples / (samples + lost), 99)
