# SPDX-License-Identifier: GPL-2.0
"""Which suites have passed, so that a run of many hours can go on where it was cut off."""

import json
from pathlib import Path

from debian import TOP, capture, digest
from suites import Outcome, Show, Suite


def state_of_sources(top: Path) -> str:
    untracked = capture("git", "-C", top, "ls-files", "-z", "--others", "--exclude-standard")
    return digest(capture("git", "-C", top, "rev-parse", "HEAD^{tree}") +
                  capture("git", "-C", top, "diff", "--binary", "HEAD") + untracked +
                  capture("git", "-C", top, "hash-object", "--", *untracked.split("\0")[:-1]))


class Progress:
    """A result counts only for the very sources that gave it."""

    def __init__(self, folder: Path, top: Path = TOP) -> None:
        self.folder = folder / state_of_sources(top)

    def run(self, suite: Suite, show: Show) -> Outcome:
        record = self.folder / digest(suite.place)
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
