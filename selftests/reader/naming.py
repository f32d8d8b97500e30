# SPDX-License-Identifier: GPL-2.0
"""Builds programs, records chosen addresses in them, and reads back the names."""

import os
import re
import subprocess
import tempfile
import unittest
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

FETCH = Path(__file__).resolve().parents[1] / "guest" / "fetch"
LIBC = Path("/usr/lib/x86_64-linux-gnu/libc.so.6")
FRAME = re.compile(r"\s*([0-9a-f]+) (.*?)(?:\+0x([0-9a-f]+))? \(([^()]*)\)")
Word = str | Path | int

# No test may ask a server that it did not start.
os.environ.pop("DEBUGINFOD_URLS", None)

C_PROGRAM = """\
#include <stdio.h>
volatile int sink;
static inline __attribute__((always_inline)) void innermost(int n)
{
    __asm__ volatile("mark: nop" : : "r"(n));
}
static inline __attribute__((always_inline)) void middle(int n)
{
    innermost(n);
    sink++;
}
static __attribute__((noipa)) void private_work(int n)
{
    sink += n;
    middle(n);
}
__attribute__((noipa)) void public_work(int n)
{
    private_work(n);
    sink = n;
}
int main(int argc, char **argv)
{
    public_work(argc);
    return puts(argv[0]) < 0;
}
"""
# What stands at the label "mark" in C_PROGRAM.
AT_MARK = [("innermost", "app.c:5"), ("middle", "app.c:9"), ("private_work", "app.c:15")]

GO_PROGRAM = """\
package main

import "os"

type Tree struct{ size int }

//go:noinline
func (t *Tree) Grow(n int) { t.size += n }

func main() { t := &Tree{}; t.Grow(len(os.Args)); os.Exit(t.size) }
"""
GO_FUNCTIONS = ["main.main", "main.(*Tree).Grow", "runtime.mallocgc"]


@dataclass
class Frame:
    name: str
    path: str
    source: str = ""


@dataclass
class Dump:
    stacks: list[list[Frame]] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """Of the function at the root of each sample."""
        return [stack[-1].name if stack else "" for stack in self.stacks]

    def places(self, sample: int = 0) -> list[tuple[str, str]]:
        return [(frame.name, os.path.basename(frame.source)) for frame in self.stacks[sample]]


def run(*command: Word, text: str | None = None, **environment: str) -> str:
    result = subprocess.run([str(word) for word in command], input=text, text=True,
                            capture_output=True, env=os.environ | environment, timeout=900)
    if result.returncode:
        raise AssertionError(f"{command} ended with {result.returncode}:\n{result.stderr}")
    return result.stdout


def dump(recording: Path, *options: Word, **environment: str) -> Dump:
    result = subprocess.run([os.environ["STACKWELL"], "dump", "-i", recording, *map(str, options)],
                            capture_output=True, text=True, env=os.environ | environment,
                            timeout=600)
    if result.returncode:
        raise AssertionError(f"dump ended with {result.returncode}:\n{result.stderr}")
    parsed = Dump(messages=result.stderr.splitlines())
    for line in filter(None, result.stdout.split("\n")):
        if line.startswith("\t") and (match := FRAME.fullmatch(line)):
            # A stand-in such as "app+0x1130" ends in its own number.
            is_file = match[3] and match[2] == os.path.basename(match[4])
            name = f"{match[2]}+0x{match[3]}" if is_file else match[2]
            parsed.stacks[-1].append(Frame(name, match[4]))
        elif line.startswith("  "):
            parsed.stacks[-1][-1].source = line.strip().removeprefix("??:0")
        else:
            parsed.stacks.append([])
    return parsed


class Program:
    """What binutils says of an ELF file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.symbols: dict[str, tuple[int, int]] = {}
        for line in run("readelf", "-sW", path).splitlines():
            words = re.sub(r"\[.*?\]", "", line).split()
            if len(words) > 7 and words[0][:-1].isdigit() and words[6] != "UND":
                self.symbols[words[7]] = int(words[1], 16), int(words[2], 0)
        self.segments = [tuple(int(word, 16) for word in match) for match in re.findall(
            r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R.E", run("readelf", "-lW", path))]

    def __getitem__(self, name: str) -> int:
        return self.symbols[name][0]

    def end(self, name: str) -> int:
        return sum(self.symbols[name])

    def offset(self, address: int) -> int:
        return next(offset + address - start for offset, start, size in self.segments
                    if start <= address <= start + size)

    def section(self, name: str) -> tuple[int, int]:
        """Its offset and its size."""
        match = re.search(rf"\] {re.escape(name)} +\w+ +\w+ (\w+) (\w+)",
                          run("readelf", "-SW", self.path))
        assert match, name
        return int(match[1], 16), int(match[2], 16)

    @property
    def build_id(self) -> str:
        return run("readelf", "-n", self.path).partition("Build ID: ")[2].split()[0]


class Recorder:
    """Drives tools/name_addresses."""

    def __init__(self, recording: Path) -> None:
        self.recording = recording
        self.process = subprocess.Popen(
            [f"{os.environ['STACKWELL_TOOLS']}/name_addresses", recording],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def tell(self, *commands: str) -> int:
        """Waits until they are done, and returns the KiB of memory in use."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write("\n".join([*commands, "sync\n"]))
        self.process.stdin.flush()
        return int(self.process.stdout.readline() or self.finish()[0])

    def finish(self) -> list[str]:
        """Returns its messages."""
        messages = self.process.communicate(timeout=600)[1]
        if self.process.returncode:
            raise AssertionError(f"ended with {self.process.returncode}:\n{messages}")
        return messages.splitlines()


def samples(source: int, offsets: Iterable[int], is_return: bool = False,
            time: int = 0) -> list[str]:
    return [f"sample {source} {offset} {is_return:d} {time}" for offset in offsets]


class NamingCase(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.recording = self.dir / "stackwell.data"
        self.messages: list[str] = []

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def build(self, *flags: Word, source: str = C_PROGRAM, name: str = "app", suffix: str = ".c",
              compiler: Word = "gcc") -> Program:
        run(compiler, "-O2", "-g", "-o", self.dir / name, self.write(name + suffix, source), *flags)
        return Program(self.dir / name)

    def recorder(self) -> Recorder:
        recorder = Recorder(self.recording)
        self.addCleanup(recorder.process.kill)
        return recorder

    def record(self, program: Program, addresses: Iterable[int], is_return: bool = False) -> None:
        recorder = self.recorder()
        recorder.tell(f"file 0 {program.path}",
                      *samples(0, map(program.offset, addresses), is_return))
        self.messages = recorder.finish()

    def names(self, program: Program, addresses: Iterable[int], *options: Word) -> list[str]:
        self.record(program, addresses)
        return dump(self.recording, *options).names

    def assert_one_warning(self, messages: list[str], pattern: str) -> None:
        warnings = [message for message in messages if "warning:" in message]
        self.assertEqual(len(warnings), 1, messages)
        self.assertRegex(warnings[0], pattern)
