# SPDX-License-Identifier: GPL-2.0
"""Headless Firefox, driven through Marionette. It has the methods of browser.py that act a user."""

import json
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

from browser import PATIENCE

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}
# WebDriver's codes for the keys that have names.
KEYS = {"Shift": "\ue008",
        "Enter": "\ue006", "Control": "\ue009", "Escape": "\ue00c", "End": "\ue010",
        "Home": "\ue011", "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014",
        "ArrowDown": "\ue015", "Tab": "\ue004"}
# Only a script of the page's own sees its constants.
IN_PAGE = """
    const script = document.createElement("script");
    script.textContent = `window.answer = { value: (${arguments[0]}) }`;
    window.answer = null;
    document.head.append(script);
    return window.answer.value;"""


class Firefox:
    def __init__(self, folder: Path) -> None:
        (folder / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder],
            env={"HOME": str(folder), "PATH": "/usr/bin:/bin"}, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL)
        port = folder / "MarionetteActivePort"
        deadline = time.monotonic() + PATIENCE
        while not (port.exists() and port.read_text()):
            assert time.monotonic() < deadline and self.process.poll() is None
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE) as server:
            self.stream = server.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession")
        self.call("WebDriver:SetWindowRect", width=1200, height=800)

    def close(self) -> None:
        self.stream.close()
        self.process.terminate()
        self.process.wait()

    def receive(self) -> Any:
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has ended"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, command: str, **parameters: Any) -> Any:
        request = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(request), request))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result and result.get("value")

    def evaluate(self, script: str) -> Any:
        return self.call("WebDriver:ExecuteScript", script=IN_PAGE, args=[script])

    def settle(self) -> None:
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def open(self, url: str) -> None:
        for each in ("about:blank", url):
            self.call("WebDriver:Navigate", url=each)
        self.settle()

    def act(self, kind: str, actions: list[dict[str, Any]]) -> None:
        self.call("WebDriver:PerformActions", actions=[{"type": kind, "id": kind,
                                                        "actions": actions}])
        self.settle()

    def press(self, *keys: str) -> None:
        self.act("key", [{"type": kind, "value": KEYS.get(key, key)}
                         for key in keys for kind in ("keyDown", "keyUp")])

    def press_with_control(self, letter: str) -> None:
        self.act("key", [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")
                         for key in (KEYS["Control"], letter)])

    def press_with_shift(self, key: str) -> None:
        self.act("key", [{"type": kind, "value": KEYS[each]} for kind in ("keyDown", "keyUp")
                         for each in ("Shift", key)])

    def drag(self, x: float, y: float, to_x: float, to_y: float) -> None:
        self.act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)},
                             {"type": "pointerDown", "button": 0},
                             {"type": "pointerMove", "x": round(to_x), "y": round(to_y)},
                             {"type": "pointerUp", "button": 0}])

    def point(self, x: float, y: float, clicks: bool = False) -> None:
        self.act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)},
                             *({"type": kind, "button": 0}
                               for kind in ("pointerDown", "pointerUp") * clicks)])
