# SPDX-License-Identifier: GPL-2.0
"""What the tests of the views share."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from recording_format import make_recording

STACKWELL = os.environ["STACKWELL"]
# The rest of the environment could choose a pager, colours or a server of debug files.
ENVIRONMENT = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "UBSAN_OPTIONS": "print_stacktrace=1"}

SERVER = """
property command ./server%20--port%2080
object c file /lib/libc.so.6 build_id=aabbccdd
object j jit /tmp/perf-100.map base=1
jit 1 4096 4096 0 script
sample user=main;serve;parse;expr,term*20;number count=30
sample user=main;serve;parse;expr,term*7;strcmp@c count=20
sample user=main;serve;read@c kernel=entry;vfs_read count=25
sample user=main;serve count=5
sample user=main;sort*12;strcmp@c count=10 cpu=1
thread 100 101 worker
sample user=walk*100;visit user_end=2 count=6
sample user=clone@c;run;?@j=4200 count=4
losses lost0=3
"""

# Each name, and how the views show it.
HOSTILE = {
    b"a;b": "a;b",
    b"two words": "two words",
    b"line\nbreak\r": r"line\x0abreak\x0d",
    b"\"q'\\": "\"q'\\",
    b"</script><b>": "</script><b>",
    b"<!--<script>": "<!--<script>",
    b"\033[2J\033]0;x\a": r"\x1b[2J\x1b]0;x\x07",
    b"\xff\xc0\xaf\xe2\x82": r"\xff\xc0\xaf\xe2\x82",
    b"\xc2\x9b2J": r"\xc2\x9b2J",
    b"\xed\xa0\x80": r"\xed\xa0\x80",
    "\u202eback\u2028".encode(): r"\xe2\x80\xaeback\xe2\x80\xa8",
    b"%s%n\t": r"%s%n\x09",
    b"#pool 12": "#pool 12",
    "\u95a2\u6570\u00e9".encode(): "\u95a2\u6570\u00e9",
}


def quoted(name: bytes) -> str:
    return "".join(f"%{byte:02x}" for byte in name)


def hostile_recording() -> str:
    """Each name is that of a thread, a file and a function, with one sample."""
    return f"property command {quoted(b''.join(HOSTILE))}\n" + "".join(
        f"object o{n} file /lib/{name}\nthread {n} {n} {name}\nsample user=main;{name}@o{n}\n"
        for n, name in enumerate(map(quoted, HOSTILE), 1))


class ViewTest(unittest.TestCase):
    """Runs in a folder of its own, where the latest recording is the default one."""

    maxDiff = None

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def record(self, description: str, name: str = "stackwell.data") -> None:
        (self.folder / name).write_bytes(make_recording(description))

    def attempt(self, words: str, *more: str) -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run([STACKWELL, *words.split(), *more], cwd=self.folder, timeout=300,
                              env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True)

    def output(self, words: str, *more: str) -> bytes:
        result = self.attempt(words, *more)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return result.stdout

    def text(self, words: str, *more: str) -> str:
        return self.output(words, *more).decode()

    def assert_refused(self, words: str, cause: str, status: int = 2) -> None:
        result = self.attempt(words)
        self.assertEqual((result.returncode, result.stdout), (status, b""), result)
        self.assertRegex(result.stderr.decode(), rf"\Astackwell: .*{cause}.*\n\Z")
