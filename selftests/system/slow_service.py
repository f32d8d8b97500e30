# SPDX-License-Identifier: GPL-2.0
"""The two units under systemd, as `make install` leaves them."""
# fetch: collector
# guest: systemd=True
# packages: check-all

import csv
import os
import re
import time
import unittest
from collections import Counter
from datetime import datetime
from pathlib import Path

from collector import Collector
from support import BUILT, STACKWELL, run, wait_until

TOP = Path(__file__).resolve().parents[2]
FOLDER = Path("/var/lib/stackwell")
SETTINGS = Path("/etc/stackwell")
LOADED = Path("/sys/module/stackwell/srcversion")
UNITS = ["stackwell", "stackwell-push"]
PERIOD_NS = 10**9 // 19


def systemctl(*words, status=0):
    return run("systemctl", *words, status=status).stdout.strip()


def pieces():
    return sorted(FOLDER.glob("stackwell.data.*"))


def wait_for_a_piece():
    """One that began after now."""
    for _ in range(2):
        before = pieces()[-1:]
        wait_until(lambda: pieces()[-1:] != before)


def rows(*options):
    text = run(STACKWELL, "report", "-i", FOLDER, "-x,", "-n", "--no-children", *options).stdout
    return list(csv.DictReader(text.splitlines()))


def journal(unit):
    run("journalctl", "--sync")
    return run("journalctl", "--output=cat", "--unit", unit).stdout


class Phases:
    """workloads/phases.c, as a service of its own user."""

    def __init__(self, name):
        requests, answers = (f"/run/{name}.{end}" for end in ("in", "out"))
        os.mkfifo(requests)
        os.mkfifo(answers)
        run("systemd-run", "--unit", name, "-pDynamicUser=yes", f"-pStandardInput=file:{requests}",
            f"-pStandardOutput=file:{answers}", "/usr/local/bin/phases")
        self.requests, self.answers = open(requests, "w"), open(answers)

    def work(self, phase, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            print(phase, 20000, file=self.requests, flush=True)
            self.answers.readline()


class Service(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        run("make", "-C", TOP, "--assume-old=reader", "install-units")
        run("cp", BUILT / "phases", "/usr/local/bin")
        SETTINGS.mkdir()
        (SETTINGS / "record.env").write_text("STACKWELL_OPTIONS=--switch-output 3s\n")
        assert systemctl("is-enabled", *UNITS, status=1).split() == ["disabled"] * 2

    def setUp(self):
        run("rm", "-rf", FOLDER)
        self.addCleanup(systemctl, "disable", "--now", *UNITS)
        systemctl("enable", "--now", "stackwell")
        wait_for_a_piece()

    def main_status(self, unit):
        return Path(f"/proc/{systemctl('show', '-PMainPID', unit)}/status").read_text()

    def test_a_spike_is_found_by_time_and_service_and_all_of_it_is_sent(self):
        collector = self.enterContext(Collector())
        (SETTINGS / "push.env").write_text(f"OTEL_EXPORTER_OTLP_ENDPOINT={collector.url}\n")
        systemctl("enable", "--now", "stackwell-push")
        shop, cart = Phases("shop"), Phases("cart")

        def idle_along():
            for service in (shop, cart) * 8:
                service.work("east", 0.08)
                time.sleep(0.4)

        idle_along()
        began = time.time()
        cart.work("west", 2)
        ended = time.time()
        idle_along()
        self.assertNotRegex(self.main_status("stackwell-push"), r"Uid:\t0\b")
        systemctl("stop", "stackwell")

        spike = rows("--comm", "phases", "--sort", "overhead,time,cgroup", "--time-quantum=1s")[0]
        self.assertEqual(spike["cgroup"], "/system.slice/cart.service")
        self.assertTrue(began - 1 < datetime.fromisoformat(spike["time"]).timestamp() < ended)
        during = ",".join(datetime.fromtimestamp(moment).strftime("%H:%M:%S.%f")
                          for moment in (began + 0.05, ended - 0.05))
        stacks = {name: run(STACKWELL, "export", "-f", "folded", "-i", FOLDER, "--comm", "phases",
                            *options).stdout for name, options in (
            ("spike", ["--time", during]), ("shop", ["--cgroup", "shop"]))}
        self.assertRegex(stacks["spike"], r"phases;_start;.*;main;(west;){100}tick")
        self.assertRegex(stacks["shop"], r"phases;_start;.*;main;(east;){100}tick")
        self.assertNotIn("east", stacks["spike"])
        self.assertNotIn("west", stacks["shop"])

        recorded = Counter({row["cgroup"]: int(row["samples"])
                            for row in rows("--sort", "cgroup")})
        done = Path("/var/lib/stackwell-push").glob
        wait_until(lambda: len(list(done("*/done/*"))) == len(pieces()))
        print(f"# {len(pieces())} pieces, {dict(recorded)}")
        self.assertEqual((collector.samples() + collector.samples("idle")).total(),
                         recorded.total())
        self.assertEqual((collector.totals() + collector.totals("idle")).total(),
                         recorded.total() * PERIOD_NS)
        for name in ("shop", "cart"):
            self.assertEqual(collector.samples()[name], recorded[f"/system.slice/{name}.service"])
        self.assertNotIn("stackwell: ", journal("stackwell"))

    def test_only_its_group_reads_the_pieces_and_it_has_no_network(self):
        def read_as(group, status):
            run("setpriv", "--reuid=nobody", f"--regid={group}", "--clear-groups",
                "/usr/local/bin/stackwell", "report", "-i", FOLDER, status=status)

        read_as("stackwell", 0)
        read_as("nogroup", 1)
        self.assertEqual(pieces()[0].stat().st_mode & 0o777, 0o640)
        pid = systemctl("show", "-PMainPID", "stackwell")
        self.assertNotEqual(os.readlink(f"/proc/{pid}/ns/net"), os.readlink("/proc/self/ns/net"))
        capabilities = int(re.search(r"CapEff:\t(\w+)", self.main_status("stackwell"))[1], 16)
        self.assertEqual(capabilities.bit_count(), 5)

    def test_the_sandbox_hides_no_name(self):
        """Of a private file, of an interpreter's program, of a 32-bit vDSO, or of the kernel."""
        run("install", "-d", "-m700", "-onobody", "/home/private")
        run("install", "-m700", "-onobody", BUILT / "ladder", "/home/private")
        run("/home/private/ladder", 300, "1000ms")
        run(BUILT / "ladder-32", 30, "1000ms")
        run("/usr/bin/python3", "-c", "import time\ndef planted():\n"
            " while time.process_time() < 3: pass\nplanted()")
        wait_for_a_piece()
        stacks = run(STACKWELL, "export", "-f", "folded", "-i", FOLDER).stdout
        for expected in (r"^ladder;_start;.*;main;(rung_a;rung_b;rung_c;){100}work;",
                         r"^ladder-32;_start;.*;work;", r"^python3;.*planted", r"do_idle"):
            self.assertRegex(stacks, re.compile(expected, re.M))

    def test_it_outlasts_a_kill_and_an_upgrade_of_the_module(self):
        systemctl("kill", "--signal=KILL", "stackwell")
        wait_for_a_piece()
        module = Path(run("modinfo", "-n", "stackwell").stdout.strip())
        earlier = LOADED.read_text().strip()
        module.write_bytes(module.read_bytes().replace(earlier.encode(), earlier[::-1].encode()))
        run("make", "-C", TOP, "--assume-old=reader", "install-units")
        wait_for_a_piece()
        self.assertEqual(LOADED.read_text().strip(), earlier[::-1])
        systemctl("stop", "stackwell")
        serials = [int(re.search(r"# piece: +(\d+)", run(STACKWELL, "dump", "--header", "-i",
                                                         piece).stdout)[1]) for piece in pieces()]
        self.assertEqual(serials, list(range(1, len(serials) + 1)))
        self.assertEqual(sorted(FOLDER.iterdir()), pieces())

    def test_push_without_an_address_says_so_and_stays_down(self):
        (SETTINGS / "push.env").unlink(missing_ok=True)
        systemctl("start", "stackwell-push")
        wait_until(lambda: systemctl("show", "-PActiveState", "stackwell-push") == "failed")
        self.assertIn("OTEL_EXPORTER_OTLP_ENDPOINT", journal("stackwell-push"))
