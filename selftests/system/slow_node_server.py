# SPDX-License-Identifier: GPL-2.0
# guest: icount=True memory="2G" timeout=3000
# fetch: conda nodejs=20
# fetch: conda nodejs=24
"""A node server on loopback, at default settings."""

import re
import subprocess

from interpreters import conda
from support import SOURCES, RecordTest, summary_count


class Server(RecordTest):
    def check(self, version):
        prefix = conda(f"nodejs={version}")
        # The guest's clock jumps while it waits for the host's files.
        for library in prefix.glob("lib/libnode.so.*"):
            library.read_bytes()
        node = self.start(prefix / "bin/node", SOURCES / "shop.js", stdout=subprocess.PIPE)
        self.assertEqual(node.stdout.readline(), "ready\n")
        summary = self.record(f"--duration 3 -p {node.pid}")
        node.kill()
        whole = sum(count for stack, count in self.folded()
                    if "[broken" not in stack and "[truncated" not in stack)
        named = unnamed = 0
        for stack, count in self.folded("--frames", "program"):
            named += count * len(re.findall(r"[^;] \([^;()]+\)(?=;|$)|;RegExp /", stack))
            unnamed += count * len(re.findall(r"\[(?:unknown|generated code)]", stack))
        print("#", version, summary.replace("\n", "\n# "), named, "named,", unnamed, "not")
        self.assertGreater(whole, 500)
        self.assertGreaterEqual(whole, 0.99 * summary_count(summary, "samples"))
        self.assertGreater(named, 99 * unnamed)
        self.assertRegex("".join(stack for stack, _ in self.folded()),
                         r";answer \(shop\.js\);render \(shop\.js\)")

    def test_node_20(self):
        self.check(20)

    def test_node_24(self):
        self.check(24)
