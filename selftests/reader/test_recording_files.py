# SPDX-License-Identifier: GPL-2.0
"""What a user is told about a file that is foreign, cut, too large, or from a later version."""

import gzip
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import recording_format as fmt
from recording_format import Chunk, file_header, make_recording, sealed, section, varint

EXPORT = [os.environ["STACKWELL"], "export", "--format", "folded", "-i"]
SMALL = "sample user=main;work count=3"
MAX_KIB = 256 * 1024
MAX_CPU_SECONDS = 5


class Files(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def export(self, data):
        """Returns the status, the output and the messages, which must come at little cost."""
        file, output, messages = (self.folder / name for name in ("data", "out", "err"))
        file.write_bytes(data)
        with output.open("w") as out, messages.open("w") as err:
            process = subprocess.Popen([*EXPORT, file], stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        self.assertLess(usage.ru_maxrss, MAX_KIB)
        self.assertLess(usage.ru_utime, MAX_CPU_SECONDS)
        self.assertNotRegex(messages.read_text(), "Sanitizer|runtime error")
        return process.returncode, output.read_text(), messages.read_text()

    def assert_refused(self, data, words):
        status, output, messages = self.export(data)
        self.assertEqual((status, output), (1, ""), messages)
        self.assertRegex(messages, rf"\Astackwell: .*{words}.*\n\Z")

    def with_chunk(self, raw):
        info = next(fmt.chunks(make_recording(SMALL)))
        return file_header() + sealed(info) + sealed(Chunk(fmt.EPOCH, 0, 1, raw))

    def test_other_files_are_named_for_what_they_are(self):
        self.assert_refused(b"", "is empty")
        self.assert_refused(b"PERFILE2" + bytes(200), "perf.data")
        self.assert_refused(Path("/bin/true").read_bytes(), "a program")
        self.assert_refused(gzip.compress(make_recording(SMALL)), "gzip")
        self.assert_refused(b"main;work 3\n" * 100, "not a Stackwell recording")
        self.assert_refused(b"STACKWEL\1", "cut short")
        self.assert_refused(file_header(), "cut short")

    def test_a_later_version_is_named(self):
        self.assert_refused(file_header(2) + make_recording(SMALL)[16:], "format version 2")

    def test_a_folder_and_a_missing_file_are_named(self):
        for path, words in ((self.folder, "no recording in"), (self.folder / "no", "No such file")):
            result = subprocess.run([*EXPORT, path], capture_output=True, text=True)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, rf"\Astackwell: .*{words}.*\n\Z")

    def test_a_killed_writer_leaves_its_flushes_with_their_names(self):
        status, output, messages = self.export(
            make_recording(f"{SMALL}\nflush\nsample user=main;late\nkill"))
        self.assertEqual((status, output), (0, "app;main;work 3\n"))
        self.assertRegex(messages, r"\Astackwell: warning: .* is incomplete.*\n\Z")

    def test_damage_costs_its_epoch(self):
        data = bytearray(make_recording("\nepoch\n".join(f"sample user=f{n}" for n in range(3))))
        # An epoch has two chunks.
        data[[found.end() for found in re.finditer(b"\xf7SWc", data)][3] + 40] ^= 1
        status, output, messages = self.export(data)
        self.assertEqual((status, output), (0, "app;f0 1\napp;f2 1\n"))
        self.assertRegex(messages, r"\Astackwell: warning: .* is damaged near byte \d+.*\n\Z")

    def test_two_files_in_one_are_not_read_as_one(self):
        _, output, messages = self.export(make_recording(SMALL) * 2)
        self.assertEqual(output, "app;main;work 3\n")
        self.assertIn("goes on after the end", messages)

    def test_counts_past_the_limits_are_refused(self):
        for kind in (fmt.OBJECTS, fmt.LOCATIONS, fmt.NODES, fmt.THREADS, fmt.SAMPLES):
            for rows in (2**23 + 1, 2**32, 2**64 - 1):
                self.assert_refused(self.with_chunk(section(kind, rows, b"\0")), "the limit of")

    def test_sizes_past_the_limit_are_refused(self):
        self.assert_refused(file_header() + sealed(Chunk(fmt.EPOCH, 0, 0, b""), raw_size=2**32 - 1),
                            "the limit is")

    def test_a_payload_that_expands_past_its_stated_size_is_damage(self):
        gigabytes = b"\x28\xb5\x2f\xfd\x00\x50" + b"\x02\x00\x10\x00" * 2**16
        forged = file_header() + sealed(Chunk(fmt.EPOCH, 0, 0, b""), gigabytes, raw_size=1000)
        status, _, messages = self.export(forged)
        self.assertEqual(status, 1)
        self.assertIn("damaged", messages)

    def test_nested_chunk_headers_take_linear_time(self):
        header = sealed(Chunk(fmt.EPOCH, 0, 0, b""), b"\1" * 2**21)[:32]
        self.assertEqual(self.export(file_header() + header * 2**17)[0], 1)

    def test_what_a_later_writer_adds_is_passed_over(self):
        parts = [file_header()]
        for chunk in fmt.chunks(make_recording(SMALL)):
            parts.append(sealed(Chunk(99, chunk.epoch, chunk.index, b"unknown")))
            if chunk.type == fmt.EPOCH:
                chunk.raw += section(99, 1, b"new") + section(
                    fmt.LOSSES, 1, varint(99) + varint(0), *[b"new"] * 20)
            parts.append(sealed(chunk))
        self.assertEqual(self.export(b"".join(parts)), (0, "app;main;work 3\n", ""))

    def test_a_later_end_reason_is_a_broken_stack(self):
        self.assertEqual(self.export(make_recording("sample user=work user_end=200")),
                         (0, "app;[broken: unknown reason];work 1\n", ""))

    def test_a_pipe_reads_like_a_file(self):
        result = subprocess.run([*EXPORT, "-"], input=make_recording(SMALL), capture_output=True)
        self.assertEqual((result.stdout, result.stderr), (b"app;main;work 3\n", b""))

    def test_a_sample_takes_under_32_bytes_at_any_depth(self):
        for depth in (1000, 100000):
            self.assertLess(len(make_recording(f"ladder 10000 {depth}")), 32 * 10000)
