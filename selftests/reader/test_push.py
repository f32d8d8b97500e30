# SPDX-License-Identifier: GPL-2.0
"""push, against a receiver that has faults. slow_push.py has the real one, and the long waits."""

import gzip
import os

from otlp_format import otlp_stacks
from pushing import Answer, PushTest, refusal, text_field, wait_until


class Push(PushTest):
    def leaves(self):
        return [stack[-1] for stack in otlp_stacks(self.mock.taken()).elements()]

    def small_piece(self, serial):
        return self.piece(serial, f"sample user=piece_{serial} weight=1")

    def test_each_piece_is_sent_once_and_gaps_are_counted(self):
        first = self.small_piece(1)
        self.small_piece(2)
        (self.folder / "day/stackwell.data").write_text("still being written")
        self.assertEqual(self.push(), "stackwell: pieces: 2 sent, 0 refused, 0 unreadable\n")
        first.unlink()
        self.small_piece(6)
        self.assertRegex(self.push(), r"3 pieces before stackwell.data.\d+ were removed unsent")
        self.assertEqual(self.leaves(), ["piece_1", "piece_2", "piece_6"])
        self.assertEqual((self.counts(), len(self.state("done/*"))), ({"sent": 3, "removed": 3}, 2))
        request = self.mock.requests[0]
        self.assertEqual((request.path, request.headers["Content-Encoding"]),
                         ("/v1development/profiles", "gzip"))

    def test_follow_sends_new_pieces_and_ends_its_request_before_it_stops(self):
        self.small_piece(1)
        self.mock.script = [Answer(), Answer(delay=0.1)]
        process = self.start("--follow day", OTEL_EXPORTER_OTLP_ENDPOINT=self.mock.url)
        wait_until(lambda: self.state("done/*"))
        self.small_piece(2)
        wait_until(lambda: len(self.mock.requests) == 2)
        process.terminate()
        self.finish(process)
        self.push()
        self.assertEqual(self.leaves(), ["piece_1", "piece_2"])

    def test_what_is_refused_or_damaged_blocks_nothing(self):
        pieces = [self.small_piece(n) for n in range(1, 6)]
        pieces[2].write_bytes(b"garbage")
        self.mock.script = [refusal(400, b"no \033such thing"),
                            Answer(body=text_field(1, b"\10\1" + text_field(2, b"too old"))),
                            Answer(503)]
        self.assertRegex(self.push(status=1), (
            r"(?s)HTTP 400: no \\x1bsuch thing\); it is set aside as .*"
            r"rejected 1 of the profiles: too old.*cannot be read.*HTTP 503; trying again.*"
            "pieces: 2 sent, 2 refused, 1 unreadable"))
        self.assertEqual([gzip.decompress(path.read_bytes()) for path in self.state("refused/*")],
                         [request.body for request in self.mock.requests[:2]])
        self.assertEqual(self.counts(), {"sent": 2, "refused": 2, "unreadable": 1})
        self.assertIn("pieces: 0 sent", self.push())

    def test_requests_are_split_by_size_and_again_on_413(self):
        piece = self.piece(1, "random 200 200 8")
        self.mock.rule = lambda request: Answer(413 if len(request.body) > 2500 else 200)
        self.push("--max-size 4K")
        self.assertEqual(otlp_stacks(self.mock.taken()), self.recorded(piece))
        self.assertEqual([request.status for request in self.mock.requests][:3], [413, 200, 200])
        self.assertLessEqual(max(len(request.body) for request in self.mock.requests), 4096)

    def test_a_wrong_token_costs_no_piece_and_is_never_shown(self):
        self.small_piece(1)
        (self.folder / "headers").write_text("\ufeff# ours\nAuthorization: Bearer s3cret\r\n\n")
        self.mock.script = [refusal(401, b"s3cret and k3y+/ are wrong")]
        variables = {"OTEL_EXPORTER_OTLP_HEADERS": "Ignored=yes",
                     "OTEL_EXPORTER_OTLP_PROFILES_HEADERS": "authorization=x, Key = k3y%2B/"}
        self.assertIn("HTTP 401: [hidden] and [hidden] are wrong; see --header-file",
                      self.push("--header-file headers --header Tenant=7", 1, **variables))
        headers = self.mock.requests[0].headers
        self.assertEqual([headers.get(name) for name in ("Authorization", "Key", "Tenant",
                                                         "Ignored", "authorization")],
                         ["Bearer s3cret", "k3y+/", "7", None, None])
        self.push()
        self.assertEqual(self.leaves(), ["piece_1"])

    def test_there_is_no_default_url_and_no_running_as_root(self):
        self.assertRegex(self.finish(self.start("day"), 2), "--otlp URL.*there is no default")
        self.assert_refused(f"push --otlp {self.mock.url} nowhere",
                            "cannot read" if os.geteuid() else "does not run as root")
