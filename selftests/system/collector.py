# SPDX-License-Identifier: GPL-2.0
"""The OTLP receiver of OpenTelemetry's collector, on 127.0.0.1, and what it has decoded.

A test that uses it has the line `# fetch: collector`.

    with Collector() as collector:      # or Collector(port=4318)
        ...                             # OTEL_EXPORTER_OTLP_ENDPOINT=collector.url
        collector.totals()              # {"nginx": NANOSECONDS, "unknown_service": ...}
        collector.samples()             # {"nginx": COUNT, ...}
        collector.totals("idle")        # which is not in the others; or "lost_samples"

A request's profiles are there before it is answered.
"""

import json
import socket
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any


def receiver_program() -> str:
    """It is static, so it runs in any x86-64 root."""
    fetch = Path(__file__).resolve().parents[1] / "guest/fetch"
    return subprocess.check_output([fetch, "collector"], text=True).strip()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Collector:
    def __init__(self, port: int = 0, **settings: Any) -> None:
        """SETTINGS are those of the receiver's `http`, such as max_request_body_size and tls."""
        address = f"127.0.0.1:{port or free_port()}"
        self.url = f"{'https' if 'tls' in settings else 'http'}://{address}"
        self.log = tempfile.NamedTemporaryFile("ab")
        self.process = subprocess.Popen(
            [receiver_program(), json.dumps({"endpoint": address} | settings)], stdout=self.log)
        while not self.lines():
            if self.process.poll() is not None:
                raise RuntimeError(f"the receiver ended with status {self.process.returncode}")
            time.sleep(0.02)

    def __enter__(self) -> "Collector":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.log.close()

    def lines(self) -> list[bytes]:
        return Path(self.log.name).read_bytes().split(b"\n")[:-1]

    def profiles(self) -> list[dict[str, Any]]:
        """As guest/receiver.go prints them, those that came twice too."""
        return [json.loads(line) for line in self.lines()[1:]]

    def distinct(self, kind: str) -> list[dict[str, Any]]:
        return list({each["id"]: each for each in self.profiles() if each["type"] == kind}.values())

    def totals(self, kind: str = "cpu") -> Counter[str]:
        """The weights of a type, by service.name. A profile that came twice counts once."""
        totals: Counter[str] = Counter()
        for profile in self.distinct(kind):
            totals[profile["resource"]["service.name"]] += sum(
                sum(sample["values"]) for sample in profile["samples"])
        return totals

    def samples(self, kind: str = "cpu") -> Counter[str]:
        """Likewise, the numbers of recorded samples."""
        counts: Counter[str] = Counter()
        for profile in self.distinct(kind):
            counts[profile["resource"]["service.name"]] += (
                profile["attributes"]["stackwell.samples"])
        return counts
