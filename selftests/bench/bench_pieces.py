#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A report of one minute out of a week of pieces, beside a report of that one piece.

Times are by the wall clock, the worst of three runs. The files are in the page cache.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

import native

STACKWELL = os.environ["STACKWELL"]
MAX_SECONDS = 1
PIECES = 7 * 24 * 60
SAMPLES = 2280  # a minute of two CPUs at 19 Hz
SECOND = 10**9
START = int(datetime(2026, 12, 18, tzinfo=timezone.utc).timestamp())


def date(minute: int, form: str) -> str:
    return datetime.fromtimestamp(START + 60 * minute, timezone.utc).strftime(form)


def piece(minute: int) -> str:
    return f"stackwell.data.{date(minute + 1, '%Y%m%d%H%M%S')}00"


def make_week(folder: Path) -> None:
    tool = native.build("reader/tools/mkrecording.c")
    for minute in range(PIECES):
        uptime = (100 + 60 * minute) * SECOND
        subprocess.run([tool, folder / piece(minute)], text=True, check=True,
                       input=f"start {uptime} {(START + 60 * minute) * SECOND}\n"
                             f"random {SAMPLES} 500 32\nend {uptime + 60 * SECOND}")


def seconds(folder: Path, *words: str) -> float:
    worst = 0.0
    for _ in range(3):
        began = time.monotonic()
        text = subprocess.run([STACKWELL, "report", *words], cwd=folder, check=True, text=True,
                              stdout=subprocess.PIPE).stdout
        worst = max(worst, time.monotonic() - began)
        if not re.search(f"Samples: {SAMPLES:,} of", text):
            sys.exit(f"report {words[-1]} has the wrong samples: {text[:200]}")
    return worst


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_week(folder)
        alone = seconds(folder, "-i", piece(0))
        print(f"one piece alone: {alone:.3f} s")
        times = {}
        for which, minute in (("first", 0), ("middle", PIECES // 2), ("last", PIECES - 1)):
            when = date(minute, "%FT%RZ,+1m")
            times[f"the {which} minute"] = seconds(folder, "-i", ".", "--time", when)
        times["the last, of a shell's pattern"] = seconds(folder, "-i", *os.listdir(folder),
                                                          "--time", when)
        # Then each has to be opened.
        for minute in range(PIECES):
            (folder / piece(minute)).rename(folder / f"{minute}.data")
        times["the last, with all pieces renamed"] = seconds(folder, "-i", ".", "--time", when)
    for case, taken in times.items():
        print(f"{case}: {taken:.3f} s, {taken / alone:.1f} times that piece alone"
              + (f"; MISSED {MAX_SECONDS} s" if taken >= MAX_SECONDS else ""))
    return max(times.values()) >= MAX_SECONDS


if __name__ == "__main__":
    sys.exit(main())
