# SPDX-License-Identifier: GPL-2.0
"""The places where tests run, which tests belong to each, and what came of them."""

import ast
import dataclasses
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import builds
import kernels
from debian import TOP, Failure, capture
from guest import Guest

SELFTESTS = TOP / "selftests"
RUN_PROGRAMS = str(SELFTESTS / "run_programs.sh")
SANITIZED = builds.BUILD / "sanitized"

Show = Callable[[bytes], object]


@dataclass(frozen=True)
class Test:
    source: Path
    case: str = ""

    def program(self, built: Path) -> Path:
        return self.source if self.source.suffix == ".py" else built / self.source.stem

    def argument(self, built: Path) -> str:
        """How run_programs.sh takes it."""
        return f"{self.program(built)}:{self.case}"

    def needs(self, kind: str) -> list[str]:
        """What follows in each of its lines that begin with `# KIND:`, or in C with ` * KIND:`."""
        return re.findall(rf"^(?:#| \*) {kind}: (.*)", self.source.read_text(), re.M)

    def fetch_needs(self) -> None:
        """Guests have no network, and would take long to compile."""
        for lists in self.needs("packages"):
            capture(TOP / "scripts/install-packages.sh", *lists.split(), warnings=True)
        for words in self.needs("fetch"):
            capture(SELFTESTS / "guest/fetch", *words.split())
        for commit in self.needs("release"):
            builds.released_reader(commit)

    def adapt(self, guest: Guest) -> Guest:
        """The guest, with the fields that the test sets in a line of `# guest: NAME=VALUE...`."""
        settings = (word.split("=") for line in self.needs("guest") for word in line.split())
        return dataclasses.replace(
            guest, **{name: ast.literal_eval(value) for name, value in settings})


def find(*patterns: str) -> list[Test]:
    """The tests that match patterns under selftests/, in the patterns' order."""
    paths = (path for pattern in patterns for path in sorted(SELFTESTS.glob(pattern)))
    return [Test(path) for path in dict.fromkeys(paths)]


def choose(tests: Iterable[Test], names: list[str]) -> list[Test]:
    """Those with one of the names, which are NAME or NAME:CASE."""
    return [Test(test.source, case) for test in tests
            for name, _, case in (name.partition(":") for name in names)
            if name in (test.source.stem, test.source.name) or Path(name).resolve() == test.source]


@dataclass
class Outcome:
    passed: int
    failures: list[str]


@dataclass
class Suite:
    place: str
    tests: list[Test]

    def fetch_needs(self) -> None:
        for test in self.tests:
            test.fetch_needs()

    def execute(self, show: Show) -> int:
        raise NotImplementedError

    def run(self, show: Show) -> Outcome:
        output = bytearray()

        def keep_and_show(data: bytes) -> None:
            output.extend(data)
            show(data)

        show(f"# ---- {self.place}\n".encode())
        started = time.monotonic()
        faults = []
        try:
            self.fetch_needs()
            status = self.execute(keep_and_show)
            if status and not re.search(b"^not ok", output, re.M):
                faults.append(f"ended with status {status}")
        except Failure as failure:
            show(f"{failure}\n".encode())
            faults.append(str(failure).splitlines()[0][:200])
        show(f"# ---- {self.place} took {time.monotonic() - started:.0f} s\n".encode())

        text = output.decode(errors="replace")
        failed = re.findall(r"^not ok (?:\d+ )?(.*)", text, re.M) + faults
        return Outcome(len(re.findall(r"^ok \d(?!.*# SKIP)", text, re.M)),
                       [f"{self.place}: {name}" for name in failed])


def run_here(arguments: list[str], settings: dict[str, str], show: Show) -> int:
    environment = os.environ | {"STACKWELL_WORKLOADS": str(builds.BUILD / "selftests")} | settings
    with subprocess.Popen([RUN_PROGRAMS, *arguments], cwd=TOP, env=environment,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        for line in process.stdout or ():
            show(line)
    return process.returncode


class NativeSuite(Suite):
    """The reader's tests, under ASan and UBSan."""

    def execute(self, show: Show) -> int:
        built = SANITIZED / "tests"
        goals = {"tools" if test.source.suffix == ".py" else str(test.program(built))
                 for test in self.tests}
        builds.make([], "reader-tests", "workloads", f"GOALS={' '.join(sorted(goals))}",
                    f"KSELFTEST_DIR={kernels.kselftest_headers()}")
        return run_here([test.argument(built) for test in self.tests], {
            "STACKWELL": str(SANITIZED / "stackwell"), "STACKWELL_TOOLS": str(SANITIZED / "tools"),
            "UBSAN_OPTIONS": "print_stacktrace=1"}, show)


class HostSuite(Suite):
    """Tests that boot guests of their own."""

    def execute(self, show: Show) -> int:
        builds.make([], "reader")
        return run_here([test.argument(builds.BUILD) for test in self.tests], {
            "STACKWELL": str(builds.BUILD / "reader/stackwell"),
            "PYTHONPATH": str(SELFTESTS / "guest")}, show)


@dataclass
class GuestSuite(Suite):
    guest: Guest = dataclasses.field(default_factory=Guest)

    def execute(self, show: Show) -> int:
        built = builds.programs_folder(self.guest.machine) / "selftests"
        return self.guest.run([RUN_PROGRAMS, *(test.argument(built) for test in self.tests)], show)
