# SPDX-License-Identifier: GPL-2.0
"""unittest_tap.py FILE [PATTERN]: runs a file's unittest cases and reports them as TAP."""

import sys
import time
import unittest
from pathlib import Path


class TapResult(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.started = time.monotonic()
        self.faults_shown = [0, 0]
        self.skips_shown = 0
        self.count = 0

    def report(self, verdict: str, text: str) -> None:
        self.count += 1
        print(f"{verdict} {self.count} {text}", flush=True)

    def report_faults(self) -> bool:
        """Reports the failures and skips since the last call, those of fixtures included."""
        faults = self.errors[self.faults_shown[0]:] + self.failures[self.faults_shown[1]:]
        skips = self.skipped[self.skips_shown:]
        self.faults_shown = [len(self.errors), len(self.failures)]
        self.skips_shown = len(self.skipped)
        for test, trace in faults:
            print("".join(f"# {line}\n" for line in trace.splitlines()), end="")
            self.report("not ok", test.id())
        for test, reason in skips:
            self.report("ok", f"{test.id()} # SKIP {reason}")
        return bool(faults or skips)

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.report_faults()
        self.started = time.monotonic()

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        if not self.report_faults():
            self.report("ok", f"{test.id()} # {time.monotonic() - self.started:.1f} s")


def main() -> int:
    path = Path(sys.argv[1]).resolve()
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in sys.argv[2:]] or None
    result = TapResult()
    print("TAP version 13", flush=True)
    loader.discover(str(path.parent), path.name).run(result)
    result.report_faults()
    print(f"1..{result.count}")
    return 0 if result.wasSuccessful() and not result.expectedFailures else 1


if __name__ == "__main__":
    sys.exit(main())
