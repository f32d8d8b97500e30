# SPDX-License-Identifier: GPL-2.0
"""Names of generated code, from perf maps and jitdumps."""

import os
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from naming import NamingCase, dump, samples
from runtime_formats import code_load, code_move, jitdump_header, jitdump_record

UNNAMED = "[generated code]"
PLAIN = "7f00a000 40 first\n7f00b0c0 1e0 LazyCompile:*two words /app/a b.js:1:2\n"
ADDRESSES = [0x7f00a000, 0x7f00a03f, 0x7f00a040, 0x7f00b100]
NAMES = ["first", "first", UNNAMED, "LazyCompile:*two words /app/a b.js:1:2"]


class JitCase(NamingCase):
    def setUp(self):
        super().setUp()
        self.before_start = time.monotonic_ns() - 20_000_000  # Starts are known to the tick.
        self.process = self.enterContext(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        self.map = Path(f"/tmp/perf-{self.process.pid}.map")
        self.map.unlink(missing_ok=True)
        self.addCleanup(self.map.unlink, missing_ok=True)

    def start(self):
        recorder = self.recorder()
        recorder.tell(f"process {self.process.pid}")
        return recorder

    def finish(self, recorder):
        self.messages = recorder.finish()
        return dump(self.recording).names

    def names_at(self, addresses):
        recorder = self.start()
        recorder.tell(*samples(0, addresses))
        return self.finish(recorder)


class PerfMaps(JitCase):
    def test_spellings_read_the_same(self):
        second = PLAIN.splitlines()[1]
        for title, text in {
            "plain": PLAIN,
            "0x": PLAIN.replace("7f00", "0x00007f00").replace(" 40", " 0x0040"),
            "upper case": PLAIN.replace("7f00a", "0X7F00A").replace("b0c0 1e0", "B0C0 1E0"),
            "CRLF": PLAIN.replace("\n", "\r\n"),
            "blank lines": "\n \n" + PLAIN.replace("\n", "\n\r\n"),
            "tabs and padding": f"  7f00a000\t40 \t first  \n{second}\n",
            "byte order mark": "\ufeff" + PLAIN,
            "out of order": f"{second}\n7f00a000 40 first\n",
            "overlapping": "7f00a000 10 replaced\n7f00b000 1000 replaced too\n" + PLAIN,
            "no size": PLAIN + "7f00a000 0 empty\n",
            "no last newline": PLAIN.rstrip(),
            "half an address": PLAIN + "7f0",
            "half a size": PLAIN + "7f00a000 4",
            "half a name": PLAIN + "7f00a000 40 fir",
            "a hole": "\0" * 200000 + PLAIN,
            "a very long line": f"1000 10 {'x' * 200000}\n{PLAIN}",
        }.items():
            with self.subTest(title):
                self.map.write_bytes(text.encode())
                self.assertEqual((self.names_at(ADDRESSES), self.messages), (NAMES, []))

    def test_a_later_entry_takes_only_its_own_addresses(self):
        self.map.write_text("1000 100 wide\n1040 10 narrow\n")
        recorder = self.start()
        recorder.tell(*samples(0, [0x1040]), "flush", *samples(0, [0x1050, 0x1041]))
        self.assertEqual(self.finish(recorder), ["narrow", "wide", "narrow"])

    def test_a_return_address_is_named_by_the_byte_before(self):
        self.map.write_text("1000 10 caller\n1010 10 follower\n")
        recorder = self.start()
        recorder.tell(*samples(0, [0x1010], is_return=True), *samples(0, [0x1010]))
        self.assertEqual(self.finish(recorder), ["caller", "follower"])

    def test_a_line_that_is_finished_later(self):
        self.map.write_text("1000 10 ha")
        recorder = self.start()
        recorder.tell(*samples(0, [0x1000]), "flush")
        with self.map.open("a") as file:
            file.write("lf and half\n")
        self.assertEqual(self.finish(recorder), ["half and half"])

    def test_a_map_written_at_exit_names_earlier_epochs(self):
        recorder = self.start()
        recorder.tell(*samples(0, ADDRESSES[:2]), "epoch", *samples(0, ADDRESSES[2:]), "epoch")
        self.map.write_text(PLAIN)
        self.process.communicate()
        recorder.tell("drop 0", "flush")
        self.assertEqual(self.finish(recorder), NAMES)

    def test_code_replaced_during_the_recording_keeps_its_old_name_before(self):
        self.map.write_text("1000 100 old\n")
        recorder = self.start()
        recorder.tell(*samples(0, [0x1000]), "flush")
        with self.map.open("a") as file:
            file.write("1000 100 new\n")
        recorder.tell(*samples(0, [0x1000]), "epoch", *samples(0, [0x1000, 0x1008]))
        self.assertEqual(self.finish(recorder), ["old", "new", "new", "new"])

    def test_code_that_never_ran_stays_out_of_the_recording(self):
        self.map.write_text("".join(f"{i * 16:x} 10 {os.urandom(16).hex()}\n"
                                    for i in range(1, 20000)) + PLAIN)
        self.assertEqual(self.names_at(ADDRESSES), NAMES)
        self.assertLess(self.recording.stat().st_size, 2000)

    def test_many_processes_share_a_bound_and_lose_no_name(self):
        recorder = self.recorder()
        used = [recorder.tell(f"process {self.process.pid}", f"spread {source} 4096 70000",
                              "epoch") for source in range(16)]
        self.assertLess(max(used) - used[0], 10 << 10)
        self.map.write_text("".join(f"{i << 12:x} 1000 page {i}\n" for i in range(1, 19)))
        self.assertEqual(self.finish(recorder), ["page 18"] * 16)

    def test_damaged_lines_cost_one_warning(self):
        self.map.write_bytes(b"\xff\xfe junk\nffffffffffffffff 10 wraps\n" + PLAIN.encode())
        recorder = self.start()
        recorder.tell(*samples(0, ADDRESSES[:1]), "flush", *samples(0, ADDRESSES[1:]))
        self.assertEqual(self.finish(recorder), NAMES)
        self.assert_one_warning(self.messages, "damaged: line 1 ")

    def test_lines_that_end_in_a_bare_cr_are_not_one_name(self):
        self.map.write_text(PLAIN.replace("\n", "\r") + "\n")
        self.assertEqual(self.names_at(ADDRESSES[:1]), [UNNAMED])
        self.assert_one_warning(self.messages, "damaged: line 1 ")

    def test_no_map_gives_a_hint(self):
        self.assertEqual(self.names_at([0x1000]), [UNNAMED])
        self.assertRegex("".join(self.messages), f"hint: .*{self.map}")


class UntrustedMaps(JitCase):
    def assert_refused(self, reason):
        recorder = self.start()
        recorder.tell(*samples(0, ADDRESSES[:1]), "flush")
        self.assertEqual(self.finish(recorder), [UNNAMED])
        self.assert_one_warning(self.messages, f"ignoring {self.map} .*{reason}")

    def test_a_symbolic_link(self):
        self.map.symlink_to(self.write("secret", PLAIN))
        self.assert_refused("symbolic link")

    def test_a_hard_link(self):
        self.map.write_text(PLAIN)
        other = self.map.with_suffix(".other")
        os.link(self.map, other)
        self.addCleanup(other.unlink)
        self.assert_refused("hard link")

    def test_a_fifo(self):
        os.mkfifo(self.map)
        self.assert_refused("not a regular file")

    def test_the_map_of_a_later_owner_of_the_pid(self):
        self.map.write_text(PLAIN)
        recorder = self.recorder()
        recorder.tell(f"process {self.process.pid} {self.before_start}", *samples(0, ADDRESSES[:1]))
        self.assertEqual(self.finish(recorder), [UNNAMED])


class Jitdumps(JitCase):
    def setUp(self):
        super().setUp()
        self.then = time.monotonic_ns() - 1000

    def names_in(self, content, moments):
        recorder = self.start()
        recorder.tell(f"jitdump 0 {self.write('jit-1.dump', content)}",
                      *(samples(0, [address], time=self.then + when)[0]
                        for when, address in moments))
        return self.finish(recorder)

    def test_moved_and_replaced_code_has_the_name_of_its_time(self):
        for order in "<>":
            content = (jitdump_header(order) +
                       code_load(self.then + 10, 0x1000, 0x40, 7, "mover", order) +
                       jitdump_record(2, self.then, b"lines", order) +
                       code_move(self.then + 30, 0x1000, 0x2000, 0x40, 7, order) +
                       code_load(self.then + 50, 0x1000, 0x10000, 8, "successor", order))
            moments = [(5, 0x1000), (20, 0x1000), (21, 0x2000), (40, 0x2010), (60, 0x1000)]
            self.assertEqual(self.names_in(content, moments),
                             [UNNAMED, "mover", UNNAMED, "mover", "successor"])
            self.assertEqual(self.messages, [])

    def test_code_replaced_during_a_search_has_the_name_of_its_time(self):
        """The long map is searched first, and keeps the search going meanwhile."""
        self.map.write_text("9000 10 elsewhere\n" * 2_000_000)
        path = self.write("jit-1.dump",
                          jitdump_header() + code_load(self.then, 0x1000, 16, 1, "old"))
        recorder = self.start()
        recorder.tell(f"jitdump 0 {path}", *samples(0, [0x1000]))
        with ThreadPoolExecutor() as pool, path.open("ab", buffering=0) as file:
            search = pool.submit(recorder.tell, "flush")
            time.sleep(0.03)
            file.write(code_load(time.monotonic_ns(), 0x1000, 16, 2, "new"))
            search.result()
        recorder.tell(*samples(0, [0x1000]))
        self.assertEqual(self.finish(recorder), ["old", "new"])

    def test_with_the_processors_clock_the_last_name_wins(self):
        content = (jitdump_header(flags=1) + code_load(self.then + 50, 0x1000, 16, 1, "old") +
                   code_load(self.then + 40, 0x1000, 16, 2, "new"))
        self.assertEqual(self.names_in(content, [(1, 0x1000)]), ["new"])
        self.assert_one_warning(self.messages, "earlier samples may get the later name")
        content = jitdump_header(flags=1) + code_load(self.then, 0x1000, 16, 1, "only")
        self.assertEqual((self.names_in(content, [(1, 0x1000)]), self.messages), (["only"], []))

    def test_with_the_wall_clock_code_has_the_name_of_its_time(self):
        second, now = 10**9, time.time_ns()
        content = (jitdump_header() + code_load(now - 4 * second, 0x1000, 16, 1, "old") +
                   code_load(now - 2 * second, 0x1000, 16, 2, "new"))
        self.assertEqual(self.names_in(content, [(-3 * second, 0x1000), (0, 0x1000)]),
                         ["old", "new"])
        self.assertEqual(self.messages, [])

    def test_the_file_of_a_process_that_is_gone_is_found_by_its_path(self):
        content = jitdump_header() + code_load(self.then, 0x1000, 16, 1, "found")
        name = f"jit-{self.process.pid}.dump"
        self.process.communicate()
        (self.dir / name).symlink_to(f"own/{name}")
        for path, expected in (f"own/{name}", "found"), ("jit-1.dump", UNNAMED), (name, UNNAMED):
            recorder = self.start()
            recorder.tell(f"jitdump-path 0 {self.write(path, content)}", *samples(0, [0x1000]))
            self.assertEqual(self.finish(recorder), [expected])
        self.assert_one_warning(self.messages, "symbolic link")

    def test_a_file_that_hangs_costs_only_its_own_names(self):
        recorder = self.start()
        recorder.tell(*samples(0, ADDRESSES), "flush", f"process {os.getpid()}",
                      f"jitdump-hung 1 {self.dir}/jit-1.dump", *samples(1, ADDRESSES[:1]), "flush")
        self.map.write_text(PLAIN)
        self.assertEqual(self.finish(recorder), NAMES + [UNNAMED])
        self.assert_one_warning(self.messages, f"process {os.getpid()} .*does not answer")

    def test_a_record_still_being_written(self):
        content = (jitdump_header() + code_load(self.then, 0x1000, 16, 1, "whole") +
                   code_load(self.then, 0x1000, 16, 2, "half")[:58])
        self.assertEqual((self.names_in(content, [(1, 0x1000)]), self.messages), (["whole"], []))

    def test_damage_costs_what_follows_and_one_warning(self):
        content = (jitdump_header() + code_load(self.then, 0x1000, 16, 1, "before") +
                   struct.pack("<2IQ", 0, 3, 0) + code_load(self.then, 0x2000, 16, 2, "after"))
        self.assertEqual(self.names_in(content, [(1, 0x1000), (2, 0x2000)]), ["before", UNNAMED])
        self.assert_one_warning(self.messages, "damaged at record 2")
