# SPDX-License-Identifier: GPL-2.0
"""Which suites have passed, so that a run of many hours can go on where it was cut off."""

import hashlib
import json
import re
from pathlib import Path

from debian import TOP, capture
from suites import Outcome, Show, Suite

READ_BY_NO_TEST = re.compile(r".*\.md|selftests/bench/bench_.*")
TEST = re.compile(r"selftests/(\w+/(slow|test)_\w+\.\w+|\w+_test\.c)")


def read_sources(top: Path) -> dict[Path, bytes]:
    names = capture("git", "-C", top, "ls-files", "-z", "--cached", "--others",
                    "--exclude-standard").split("\0")
    return {Path(name): (top / name).read_bytes() for name in sorted(names)
            if (top / name).is_file() and not READ_BY_NO_TEST.fullmatch(name)}


class Progress:
    """A result counts only for the very sources that gave it.

    Those are all but the manual, the benchmarks, and other suites' tests that none of them names.
    So a mended test runs again without the hours before it."""

    def __init__(self, folder: Path, top: Path = TOP) -> None:
        self.folder, self.top = folder, top
        self.sources = read_sources(top)
        tests = {path.stem.encode(): path for path in self.sources if TEST.fullmatch(str(path))}
        self.shared = self.sources.keys() - tests.values()
        self.named_by = {
            path: {tests[word] for word in re.findall(rb"\w+", text) if word in tests}
            for path, text in self.sources.items()}
        self.named_by[Path("selftests/check")] = set()  # It only sorts them into suites.

    def record_of(self, suite: Suite) -> Path:
        own = {path for path in self.sources for test in suite.tests
               if self.top / path == test.source}
        used, added = set[Path](), self.shared | own
        while added:
            used |= added
            added = {test for path in added for test in self.named_by[path]} - used
        state = hashlib.sha256(suite.place.encode())
        for path in sorted(used):
            state.update(bytes(path) + hashlib.sha256(self.sources[path]).digest())
        return self.folder / state.hexdigest()

    def has_passed(self, suite: Suite) -> bool:
        return self.record_of(suite).exists()

    def run(self, suite: Suite, show: Show) -> Outcome:
        record = self.record_of(suite)
        if record.exists():
            show(f"# ---- {suite.place} has passed with these sources\n".encode())
            return Outcome(json.loads(record.read_text()), [])
        outcome = suite.run(show)
        if outcome.passed and not outcome.failures:
            self.folder.mkdir(parents=True, exist_ok=True)
            unfinished = record.with_suffix(".new")
            unfinished.write_text(json.dumps(outcome.passed))
            unfinished.rename(record)
        return outcome
