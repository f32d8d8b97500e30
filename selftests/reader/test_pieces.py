# SPDX-License-Identifier: GPL-2.0
"""Folders of pieces, and finding a time in them."""

import csv
import os
import shutil
import subprocess
import sys
import time
from datetime import datetime, timezone
from unittest import mock

from view_formats import read_folded
from viewing import ENVIRONMENT, STACKWELL, ViewTest

SECOND = 10**9
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


class PiecesTest(ViewTest):
    def setUp(self):
        super().setUp()
        (self.folder / "day").mkdir()
        self.enterContext(mock.patch.dict(ENVIRONMENT, TZ=BERLIN))

    def name(self, end):
        return f"day/stackwell.data.{datetime.fromtimestamp(end, timezone.utc):%Y%m%d%H%M%S}00"

    def piece(self, start, function, uptime=100, name=None, seconds=60, step=10, first="", last=""):
        """It has a sample every STEP seconds. Returns its file."""
        start = int(datetime.fromisoformat(start).timestamp())
        name = name or self.name(start + seconds)
        self.record(f"start {uptime * SECOND} {start * SECOND}\n{first}\n" + "".join(
            f"sample user={function} time={(uptime + n) * SECOND}\n"
            for n in range(0, seconds, step)) + f"end {(uptime + seconds) * SECOND}\n{last}", name)
        return self.folder / name

    def three(self):
        """From 23:58 to 00:01 in Berlin, with a restart of the machine before the last."""
        return [self.piece("2026-12-24T22:58Z", "a"), self.piece("2026-12-24T22:59Z", "b", 160),
                self.piece("2026-12-24T23:00Z", "c")]

    def counts(self, text):
        return {stack[-1]: count for stack, count in read_folded(text).items()}

    def at(self, times):
        return self.counts(self.text("export -f folded -i day --time", times))

    def rows(self, words, *titles):
        return [tuple(row[title] for title in titles)
                for row in csv.DictReader(self.text(f"{words} -x ,").splitlines())]


class Folders(PiecesTest):
    def test_every_view_takes_a_folder_or_its_files(self):
        files = " ".join(f"day/{piece.name}" for piece in reversed(self.three()))
        for view in ("report", "top --stdio", "diff --before ,+1m --after +2m,"):
            self.assertIn("of 3 recordings", self.text(f"{view} -i {files} --comm app"))
        self.assertEqual(self.text(f"dump -i {files} -F sym").split(), sorted("abc" * 6))
        self.assertIn(b"'x'", self.attempt(f"annotate -i {files} x").stderr)
        self.assert_refused(f"report -i day -o {files.split()[0]}", "the recording itself", 1)
        self.assert_refused(f"report -i {files} typo", "'typo' is no option")

    def test_what_else_is_in_a_folder(self):
        first, second, _ = self.three()
        first.rename(self.folder / "day/incident")
        shutil.copy(second, self.folder / "day/copy")
        (self.folder / "day/early copy").write_bytes(second.read_bytes()[:-50])
        self.piece("2026-12-24T23:01Z", "growing", name="day/stackwell.data", last="flush\nkill")
        self.piece("2026-12-24T23:02Z", "hidden", name="day/.partial")
        self.piece("2026-12-24T22:50Z", "crashed", last="flush\nkill")
        (self.folder / self.name(1798152000)).touch()
        (self.folder / "day/notes").write_text("The shop was slow.")
        os.mkfifo(self.folder / "day/fifo")
        result = self.attempt("export -f folded -i day")
        self.assertEqual((result.returncode, self.counts(result.stdout.decode())),
                         (0, dict.fromkeys(("a", "b", "c", "crashed", "growing"), 6)))
        self.assertRegex(result.stderr.decode(),
                         r"\A.*day/notes, which is no.*\n.*00 is empty.*\n.*00 is incomplete.*\n\Z")

    def test_pieces_expire_and_rotate_during_a_view(self):
        self.record(f"start {SECOND} {1798100000 * SECOND}\nrandom 9000 9 9", self.name(1798100009))
        gone = self.three()[0]
        growing = self.piece("2026-12-24T23:01Z", "d", name="day/stackwell.data")
        with subprocess.Popen([STACKWELL, "dump", "-i", "day", "-F", "sym"], cwd=self.folder,
                              env=ENVIRONMENT, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as dump:
            dump.stdout.read(1)
            gone.unlink()
            growing.rename(self.folder / self.name(1798153320))
            growing.touch()
            self.assertEqual(dump.stdout.read().decode().split()[-19:],
                             ["main", *sorted("bcd" * 6)])
            self.assertRegex(dump.stderr.read().decode(), f"{gone.name} is gone")
        self.assertEqual(dump.returncode, 0)

    def test_pieces_outside_the_time_are_not_opened(self):
        self.three()
        for end in (1798100000, 1798110000, 1798120000, 1798200000, 1798210000, 1798220000):
            (self.folder / self.name(end)).write_text("damaged")
        self.piece("2026-12-20T00:00Z", "first")
        self.piece("2026-12-30T00:00Z", "last")
        # Its name says that it is long past.
        self.piece("2026-12-24T22:59Z", "misnamed", name=self.name(1798115000))
        self.assertEqual(self.at("2026-12-24T23:59,+1m"), {"b": 6})

    def test_a_lock_is_one_row_until_the_machine_restarts(self):
        for minute, uptime in ((0, 100), (1, 160), (2, 30)):
            self.piece(f"2026-12-24T10:0{minute}Z", "f kind=futex address=8", uptime,
                       first="purpose lock")
        files = " ".join(map(str, self.folder.glob("day/*")))
        self.assertEqual(self.rows(f"lock report -l -i {files}", "contended"), [("12",), ("6",)])


class Times(PiecesTest):
    def test_each_spelling(self):
        self.three()
        across = {"b": 3, "c": 2}
        for times, counts in (("23:59,00:00", {"b": 6}), ("23:59:30,00:00:10.5", across),
                              ("22:59:30,23:00:20Z", across), ("23:59:30,+50s", across),
                              ("2026-12-24 17:59:30-05:00,18:00:20", across), ("+90,+130", across),
                              ("20261224T225930Z,2026-12-24 23:00:20 UTC", across),
                              ("2026-12-25", {"c": 6}), (",23:58:20 00:00:50,", {"a": 2, "c": 1}),
                              ("+0,+1", {"a": 1}), ("50%-75%", across), ("161,180", {"b": 2})):
            self.assertEqual(self.at(times), counts, times)

    def test_a_perf_data_of_a_range_has_the_times_that_dump_prints(self):
        self.three()
        self.text("export -f perf -i day --time 23:59,+1s -o perf.data")
        self.assertIn((160 * SECOND).to_bytes(8, sys.byteorder),
                      (self.folder / "perf.data").read_bytes())

    def test_the_last_minutes(self):
        for ago, function in ((1800, "old"), (600, "new")):
            self.piece(str(datetime.fromtimestamp(time.time() - ago, timezone.utc)), function)
        self.assertEqual((self.at("-15m"), self.at("-1h,-15m")), ({"new": 6}, {"old": 6}))

    def test_the_clocks_change(self):
        self.piece("2026-03-29T00:00Z", "spring", seconds=7200, step=600)
        self.assertEqual(self.at("01:30,03:30"), {"spring": 6})
        self.assertEqual(self.at("01:30,02:00"), {"spring": 3})
        self.piece("2026-10-25T00:00Z", "summer", seconds=3600, step=600)
        self.piece("2026-10-25T01:00Z", "winter", seconds=3600, step=600)
        self.assertEqual(self.at("2026-10-25T02:40+02,02:10+01"), {"summer": 2, "winter": 1})
        result = self.attempt("export -f folded -i day --time 2026-10-25T02:10,02:30")
        self.assertEqual(self.counts(result.stdout.decode()), {"winter": 2})
        self.assertIn(b"taking the latest, 2026-10-25T02:10:00+01:00", result.stderr)
        self.assertEqual(self.rows("report -i day --time 2026-10-25 -s time --time-quantum 1h",
                                   "time"),
                         [("2026-10-25T02:00:00+02:00",), ("2026-10-25T02:00:00+01:00",)])

    def test_what_is_wrong_is_said(self):
        self.assert_refused("report -i day", "no recording in day", 1)
        self.three()
        for words, cause in (("--time 25:00", "clock times"), ("--time 2026-02-30", "clock times"),
                             ("--time 14:05,7", "a length"), ("--time 14:05,14:05", "empty"),
                             ("--time -1m,-2m", "before the start"),
                             ("--time-quantum 1", "is for")):
            self.assert_refused(f"report -i day {words}", cause)
        self.assert_refused("report -i day --time 2026-12-25,2026-12-24", "end after its start", 1)
        self.assert_refused("diff -i day --before +0,+1", "go together")
        self.assertIn(b"recordings go from 2026-12-24T23:58:00+01:00 to 2026-12-25T00:01:00+01:00",
                      self.attempt("report -i day --time 12:00,12:05").stderr)
        self.assertIn(b"several boots", self.attempt("report -i day --time 100,110").stderr)

    def test_a_row_for_each_interval(self):
        self.three()
        self.piece("2026-12-24T22:59Z", "spike", name="day/other", step=5, first="cgroup /shop")
        self.assertEqual(self.rows("report -i day -s time --time-quantum 1m", "time", "samples"),
                         [("2026-12-24T23:58:00+01:00", "6"), ("2026-12-24T23:59:00+01:00", "18"),
                          ("2026-12-25T00:00:00+01:00", "6")])
        self.assertEqual(self.rows("report -i day -s overhead,time,symbol --time-quantum 1m",
                                   "time", "symbol")[0], ("2026-12-24T23:59:00+01:00", "[.] spike"))
        self.assertRegex(self.text("report -i day -s time"),
                         r"intervals of 5.000 s.*\n(.*\n){3}.*T23:58:10\+01:00  \*{15}\n")

    def test_the_idle_task_hides_no_spike(self):
        self.record("sample user=f count=100\nthread 0 0 swapper\nsample kernel=idle count=1000\n"
                    "thread 1 1 app\nsample user=f count=900")
        for words, counts in (("", ["100", "900"]), ("--idle", ["1000", "1000"]),
                              ("--pid 0", ["900", "100"])):
            self.assertEqual(self.rows(f"report -s time --time-quantum 1 {words}", "samples"),
                             [*zip(counts)])

    def test_a_wait_is_found_in_a_later_piece_and_shared_among_intervals(self):
        self.piece("2026-12-24T10:00Z", "f", first="purpose off-cpu")
        wait = f"sample kind=sleep user=long time={130 * SECOND} weight={21600 * SECOND}"
        for hour in (2, 4, 6):
            self.piece(f"2026-12-24T1{hour}:00Z", "f", 100 + 3600 * hour, first="purpose off-cpu",
                       last=wait if hour == 6 else "")
        self.assertEqual(self.rows("report -i day --time 11:00,11:02 -s time --time-quantum 1m",
                                   "self", "waits"),
                         [(f"{30 * SECOND}", "1"), (f"{60 * SECOND}", "0")])

    def test_two_times_are_compared(self):
        self.three()
        self.assertEqual(self.rows("diff -i day --before 23:58,23:59 --after 00:00,00:00:30",
                                   "symbol", "before", "after"),
                         [("[.] a", "6000000", "0"), ("[.] c", "0", "3000000")])
        self.assertIn(b"differ in length", self.attempt(
            "diff -i day --absolute --before 23:58,23:59 --after 00:00,00:00:30").stderr)
