# SPDX-License-Identifier: GPL-2.0
"""A shell in a terminal of its own, by way of tmux."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

PATIENCE = 120


class Terminal:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self.command = ["tmux", "-u", "-f", os.devnull, "-S", str(folder / "tmux.socket")]
        subprocess.run([*self.command, "new-session", "-d", "-x", "100", "-y", "30", "sh"],
                       cwd=folder, env=environment | {"PS1": "$ "}, check=True)

    def tmux(self, *words: str) -> str:
        return subprocess.run([*self.command, *words], check=True, text=True,
                              stdout=subprocess.PIPE).stdout

    def close(self) -> None:
        """Kills what still runs: a hang-up during the sanitizer's leak check spins for ever."""
        shell = int(self.tmux("display-message", "-p", "#{pane_pid}"))
        foreground = int(Path(f"/proc/{shell}/stat").read_text().rpartition(")")[2].split()[5])
        if foreground > 0 and foreground != shell:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(foreground, signal.SIGKILL)
        self.tmux("kill-server")

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def start(self, line: str) -> None:
        """When it ends, the screen says `status N`."""
        self.press("-l", f"clear; {line}; echo status $?\n")

    def wait_for(self, pattern: str, with_colours: bool = False, present: bool = True) -> str:
        """Returns the screen."""
        deadline = time.monotonic() + PATIENCE
        while True:
            asked = time.monotonic()
            screen = self.tmux("capture-pane", "-pe" if with_colours else "-p")
            if bool(re.search(pattern, screen, re.M)) == present:
                return screen
            assert time.monotonic() < deadline, f"{pattern!r} is not {present} in:\n{screen}"
            # In a guest, asking is dear enough to starve what is waited for.
            time.sleep(0.02 + 2 * (time.monotonic() - asked))
