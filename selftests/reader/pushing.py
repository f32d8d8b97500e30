# SPDX-License-Identifier: GPL-2.0
"""What the tests of push share: a folder of pieces, an ordinary user, and a receiver of faults."""

import gzip
import os
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from otlp_format import Profile, read_otlp
from recording_format import make_recording
from view_formats import Stacks, read_dump
from viewing import ENVIRONMENT, STACKWELL, ViewTest

NOBODY = 65534
CONTAINER = "0123456789abcdef" * 4
POD = "0a1b2c3d-1111-2222-3333-444455556666"
IN_POD = (f"/kubepods.slice/kubepods-pod{POD.replace('-', '_')}.slice"
          f"/cri-containerd-{CONTAINER}.scope")
SERVICES = f"""
property host web7
property kernel 6.12.0
property architecture aarch64
object c file /lib/libc.so.6 build_id=aabbccdd
object py file /srv/shop.py language=Python
cgroup /system.slice/shop.service
sample user=main;serve;read@c kernel=entry;vfs_read count=25
sample user=main;order@py+12 count=5
thread 200 201 app
cgroup /system.slice/cart.service
sample user=main;serve count=7
thread 0 0 swapper
sample kernel=do_idle count=2
sample kernel=do_idle;handle_softirqs;net_rx_action count=4
thread 300 300 app
cgroup {IN_POD}
sample user=lonely user_end=6 count=3
losses lost0=3 lost1=4 throttled=2
"""


@dataclass
class Answer:
    status: int = 200  # or 0, to hang up
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    body: bytes
    time: float
    status: int = 0


def text_field(field_number: int, text: bytes) -> bytes:
    assert len(text) < 128
    return bytes([field_number << 3 | 2, len(text)]) + text


def refusal(status: int, text: bytes) -> Answer:
    """With a google.rpc.Status."""
    return Answer(status, b"\10\3" + text_field(2, text))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    server: "FaultyReceiver"

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            return
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        request = Request(self.path, dict(self.headers), body, time.monotonic())
        answer = self.server.script.pop(0) if self.server.script else self.server.rule(request)
        request.status = answer.status
        self.server.requests.append(request)
        time.sleep(answer.delay)
        if not answer.status:
            self.close_connection = True
            return
        self.send_response(answer.status)
        for name, value in ({"Content-Type": "application/x-protobuf",
                             "Content-Length": str(len(answer.body))} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *_: Any) -> None:
        pass


class FaultyReceiver(ThreadingHTTPServer):
    """Gives the answers of its script, and after those what its rule says."""

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Answer] = []
        self.rule: Callable[[Request], Answer] = lambda _: Answer()
        self.requests: list[Request] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_: Any) -> None:
        """A sender that is killed, or out of patience, leaves its connection."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def taken(self) -> list[Profile]:
        return [profile for request in self.requests if request.status == 200
                for profile in read_otlp(request.body)]


def wait_until(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class PushTest(ViewTest):
    """Push cannot write in its folder, day/."""

    def setUp(self) -> None:
        super().setUp()
        self.folder.chmod(0o755)
        (self.folder / "day").mkdir(mode=0o755)
        (self.folder / "home").mkdir()
        (self.folder / "home").chmod(0o777)
        self.mock = self.faulty_receiver()

    def faulty_receiver(self, port: int = 0) -> FaultyReceiver:
        receiver = FaultyReceiver(port)
        self.addCleanup(receiver.close)
        return receiver

    def piece(self, serial: int, description: str = "", stamp: int = 0) -> Path:
        """By default it has one sample, in a function that is named after it."""
        draft = self.folder / "day/stackwell.data"
        draft.write_bytes(make_recording(
            f"property piece {serial}\n{description or f'sample user=main;piece_{serial}'}"))
        draft.chmod(0o644)
        minute, second = divmod(stamp or serial, 60)
        return draft.rename(f"{draft}.2027010100{minute:02}{second:02}00")

    def recorded(self, *pieces: Path) -> Stacks:
        """The weights of their stacks, by another view."""
        stacks: Stacks = Counter()
        for sample in read_dump(self.text("dump", *(f"-i{piece}" for piece in pieces))):
            stacks[sample.stack] += sample.weight
        return stacks

    def start(self, words: str, *more: str, **variables: str) -> "subprocess.Popen[str]":
        """The program is run by its descriptor, since nobody may not reach the checkout."""
        user: Any = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        with open(STACKWELL, "rb") as program:
            process = subprocess.Popen(
                ["stackwell", "push", *words.split(), *more], cwd=self.folder, text=True,
                executable=f"/proc/self/fd/{program.fileno()}", pass_fds=[program.fileno()],
                env=ENVIRONMENT | {"HOME": str(self.folder / "home")} | variables,
                stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **user)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: "subprocess.Popen[str]", status: int = 0) -> str:
        said = process.communicate(timeout=300)[1]
        self.assertEqual(process.returncode, status, said)
        self.assertRegex(said, r"\A(stackwell: .*\n)*\Z")
        return said

    def push(self, words: str = "", status: int = 0, **variables: str) -> str:
        return self.finish(self.start(f"--otlp {self.mock.url} {words} day", **variables), status)

    def state(self, pattern: str) -> list[Path]:
        return sorted(self.folder.glob(f"home/.local/state/stackwell/push/day-*/{pattern}"))

    def counts(self) -> dict[str, int]:
        """The totals of pieces that are not 0."""
        lines = map(str.split, self.state("stackwell.data.progress")[0].read_text().splitlines())
        return {name: int(count) for name, count in lines if "_" not in name and int(count)}
