# SPDX-License-Identifier: GPL-2.0
# packages: check-all-views
"""perf and hotspot's parser read what export --format perf writes."""

import glob
import re
import struct
import subprocess
from collections import Counter
from pathlib import Path

from view_formats import read_folded, read_table
from viewing import HOSTILE, SERVER, ViewTest, hostile_recording

REAL = Path(__file__).resolve().parent / "data/version-1.data"
LOCATION, SYMBOL, STRING, SAMPLE = 3, 4, 5, 13
MIXED = SERVER + """object p file /srv/shop.py language=Python
sample user=main;checkout@p count=8 weight=500000
sample user=main;a count=3
sample user=main;b count=2
sample user=main;c
"""


class PerfData(ViewTest):
    def run_tool(self, *words):
        return subprocess.run(words, cwd=self.folder, check=True, capture_output=True, timeout=120)

    def perf_report(self, *options):
        result = self.run_tool("perf", "report", "--stdio", "-g", "none", "-s", "sym", *options)
        self.assertEqual(result.stderr, b"")
        rows = re.findall(r"(?m)^ +([\d.]+)%.*?  \[\.] (.*?) *$", result.stdout.decode())
        return {name: float(share) for share, name in rows}

    def hotspot_samples(self):
        """Each one's stack from the root, and its period. The layout is that of hotspot 1.3."""
        stream = self.run_tool(*glob.glob("/usr/lib/*/libexec/hotspot-perfparser"), "--input",
                               "perf.data").stdout
        strings, names, parents, at = {}, {}, {}, 16
        while at < len(stream):
            size, kind = struct.unpack_from("<IB", stream, at)
            event, at = stream[at + 5:at + 4 + size], at + 4 + size
            number = int.from_bytes(event[:4], "big")
            if kind == STRING:
                strings[number] = event[8:].decode()
            elif kind == SYMBOL:
                names[number] = strings[int.from_bytes(event[4:8], "big")]
            elif kind == LOCATION:
                parents[number] = int.from_bytes(event[-4:], "big")
            elif kind == SAMPLE:
                frames = struct.unpack_from(f">{int.from_bytes(event[20:24], 'big')}I", event, 24)
                yield (tuple(names.get(frame) or names[parents[frame]] for frame in frames[::-1]),
                       int.from_bytes(event[-8:], "big"))

    def test_the_hottest_functions_are_ours(self):
        self.record(MIXED)
        for options in ("-i stackwell.data", f"-i {REAL} --show cpu --kernel-only"):
            self.output(f"export -f perf -o perf.data {options}")
            ours = {name: share for (name,), (share,) in read_table(
                self.text(f"report -g none --no-children -s sym {options}")).items()}
            self.assertGreaterEqual(len(ours), 10)
            self.assertEqual(self.perf_report("--no-children"), ours)
            weights = Counter()
            for stack, period in self.hotspot_samples():
                weights[stack[-1]] += period
            self.assertEqual({name: round(100 * weight / weights.total(), 2)
                              for name, weight in weights.items()}, ours)

    def test_stacks_threads_and_times(self):
        self.record(SERVER)
        self.output("export -f perf -o perf.data")
        self.assertEqual(Counter(stack for stack, _ in self.hotspot_samples()),
                         {stack[1:]: count for stack, count
                          in read_folded(self.text("export -f folded")).items()})
        self.assertEqual(self.perf_report()["serve"], 80)
        self.assertRegex(self.run_tool("perf", "script", "-G").stdout.decode(),
                         r"worker +101 +1.099000: +1000000 cpu-clock: .* script.*\n\Z")

    def test_a_stack_over_the_limit_is_cut_and_marked(self):
        self.record("sample user=main;f*9000;leaf")
        self.output("export -f perf -o perf.data")
        self.assertEqual(set(self.perf_report("--max-stack", "9000")),
                         {"leaf", "f", "[truncated: perf.data]"})

    def test_hostile_names(self):
        self.record(hostile_recording() + "object up file /..\nsample user=main@up")
        self.output("export -f perf -o perf.data")
        self.assertEqual(set(self.perf_report()), {"main", *HOSTILE.values()})
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()),
                         ["perf.data", "perf.data.symbols", "stackwell.data"])
