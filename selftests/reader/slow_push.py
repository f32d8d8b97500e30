# SPDX-License-Identifier: GPL-2.0
# fetch: collector
"""push, against the collector's own receiver, and through faults that take time."""

import email.utils
import gzip
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from pathlib import Path

from otlp_format import otlp_stacks, read_otlp
from pushing import SERVICES, Answer, PushTest, refusal, text_field, wait_until
from viewing import HOSTILE, hostile_recording

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))
from collector import Collector, free_port  # noqa: E402

MS = 1000000


class RealReceiver(PushTest):
    def collector(self, **settings):
        return self.enterContext(Collector(**settings))

    def send(self, collector, words="", status=0, **variables):
        return self.finish(self.start(f"--otlp {collector.url} {words} day", **variables), status)

    def test_it_decodes_what_we_do(self):
        piece = self.piece(1, SERVICES)
        collector = self.collector()
        self.send(collector, "--lines --label team=a", OTEL_RESOURCE_ATTRIBUTES="team=b,zone=a%2Cb")
        self.assertEqual(collector.profiles(), read_otlp(
            self.output(f"export -f otlp --lines --label team=a --label zone=a,b -i {piece}")))
        self.assertEqual(collector.totals(),
                         {"shop": 30 * MS, "cart": 7 * MS, "unknown_service": 7 * MS})
        self.assertEqual(collector.samples(), {"shop": 30, "cart": 7, "unknown_service": 7})
        self.assertEqual(collector.totals("idle").total(), 2 * MS)
        self.assertEqual(collector.totals("lost_samples").total(), 7)

    def test_an_export_is_a_request(self):
        self.record(hostile_recording())
        collector = self.collector()
        self.output("export -f otlp -o out.pb.gz")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(urllib.request.Request(
            f"{collector.url}/v1development/profiles", (self.folder / "out.pb.gz").read_bytes(),
            {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"})).close()
        self.assertEqual({stack[-1] for stack in otlp_stacks(collector.profiles())},
                         set(HOSTILE.values()))

    def test_a_recording_of_the_first_release(self):
        piece = self.piece(1)
        shutil.copyfile(Path(__file__).parent / "data/version-1.data", piece)
        collector = self.collector()
        self.send(collector)
        for kind, show in (("cpu", "cpu"), ("off_cpu", "off-cpu"), ("lock", "lock")):
            samples = self.text(f"dump --show {show} -F period -i {piece}").split()
            self.assertEqual((collector.totals(kind).total(), collector.samples(kind).total()),
                             (sum(map(int, samples)), len(samples)))
            self.assertGreater(len(samples), 0)

    def test_every_event_and_the_waits_are_sent(self):
        self.piece(1, "purpose off-cpu\nevent cpu-clock ns\nevent page-faults:u\n"
                   "sample user=a weight=1\nsample user=b detail=1 weight=20\n"
                   "sample user=c kind=sleep weight=300\nlosses lost0=5")
        self.piece(2, "purpose lock\nsample kernel=d kind=lock weight=4000")
        collector = self.collector()
        self.send(collector)
        self.assertEqual({each["type"]: each["samples"][0]["values"]
                          for each in collector.profiles()},
                         {"cpu": [1], "page_faults_u": [20], "off_cpu": [300], "lock": [4000],
                          "lost_samples": [5]})
        self.assertEqual(len(collector.profiles()), 5)

    def test_a_ladder_keeps_its_root_and_its_leaf(self):
        self.piece(1, "ladder 300 100000")
        for words, deepest in (("", 20), ("--no-fold-recursion --state home/other", 1000)):
            collector = self.collector()
            self.send(collector, words)
            stacks = otlp_stacks(collector.profiles())
            self.assertEqual(({(stack[1], stack[-1]) for stack in stacks}, stacks.total()),
                             ({("_start", "spin")}, 300 * MS))
            self.assertLessEqual(max(map(len, stacks)) - 1, deepest)

    def test_its_400_for_a_large_body_splits_the_request(self):
        piece = self.piece(1, "random 3000 2000 30")
        collector = self.collector(max_request_body_size=10000)
        self.send(collector)
        self.assertEqual(otlp_stacks(collector.profiles()), self.recorded(piece))
        self.assertGreater(len(collector.profiles()), 10)

    def test_no_profile_has_more_stacks_than_pyroscope_takes(self):
        self.piece(1, "random 20000 20000 7")
        collector = self.collector()
        self.send(collector, "--max-size 8M")
        self.assertEqual([len(each["samples"]) for each in collector.profiles()], [16000, 4000])

    def test_it_comes_up_late(self):
        pieces = [self.piece(n) for n in range(1, 4)]
        port = free_port()
        self.assertRegex(self.finish(self.start(
            f"--otlp http://127.0.0.1:{port} --retry-for 1 day"), 1), "stays for the next run")
        process = self.start(f"--otlp http://127.0.0.1:{port} --follow day")
        self.assertRegex(process.stderr.readline() + process.stderr.readline(), "trying again")
        collector = self.collector(port=port)
        wait_until(lambda: len(self.state("done/*")) == 3)
        self.assertEqual(otlp_stacks(collector.profiles()), self.recorded(*pieces))

    def certificate(self, name, address="127.0.0.1"):
        key, certificate = (str(self.folder / f"{name}.{kind}") for kind in ("key", "pem"))
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj",
                        f"/CN={name}", "-addext", f"subjectAltName=IP:{address}", "-keyout", key,
                        "-out", certificate], check=True, capture_output=True)
        os.chmod(key, 0o644)
        return {"cert_file": certificate, "key_file": key}

    def test_tls_is_verified_both_ways(self):
        self.piece(1)
        server, client = self.certificate("server"), self.certificate("client")
        misnamed = self.certificate("misnamed", "127.0.0.2")
        collector = self.collector(tls=server | {"client_ca_file": client["cert_file"]})
        trust = {"OTEL_EXPORTER_OTLP_CERTIFICATE": server["cert_file"]}
        identity = {"OTEL_EXPORTER_OTLP_PROFILES_CLIENT_CERTIFICATE": client["cert_file"],
                    "OTEL_EXPORTER_OTLP_CLIENT_KEY": client["key_file"]}
        self.assertIn("certificate", self.send(collector, "--retry-for 0", 1, **identity,
                                               OTEL_EXPORTER_OTLP_INSECURE="true"))
        self.assertIn("name", self.send(self.collector(tls=misnamed), "--retry-for 0", 1,
                                        OTEL_EXPORTER_OTLP_CERTIFICATE=misnamed["cert_file"]))
        self.send(collector, "--retry-for 0", 1, **trust)
        self.send(collector, "", 2, OTEL_EXPORTER_OTLP_CERTIFICATE=server["key_file"])
        self.assertEqual(collector.profiles(), [])
        self.send(collector, **trust, **identity)
        self.assertEqual(collector.totals().total(), MS)


class Faults(PushTest):
    def pauses(self):
        times = [request.time for request in self.mock.requests]
        return [later - earlier for earlier, later in zip(times, times[1:])]

    def test_pauses_grow_and_the_same_request_is_sent_again(self):
        self.piece(1)
        self.mock.script = [Answer(status) for status in (0, 429, 502, 503, 504)]
        self.assertIn("answers again", self.push())
        self.assertEqual(len({request.body for request in self.mock.requests}), 1)
        self.assertEqual([pause >= 2**n / 8 for n, pause in enumerate(self.pauses())], [True] * 5)

    def test_retry_after_in_seconds_and_as_a_date(self):
        self.piece(1)
        self.mock.script = [Answer(429, headers={"Retry-After": "2"})]
        self.mock.rule = lambda _: Answer() if len(self.mock.requests) > 1 else Answer(
            503, headers={"Retry-After": email.utils.formatdate(time.time() + 4, usegmt=True)})
        self.push()
        self.assertEqual([pause >= 2 for pause in self.pauses()], [True] * 2)

    def test_a_slow_receiver_gets_the_same_id_again(self):
        self.piece(1)
        self.mock.script = [Answer(delay=10)]
        self.assertIn("timed out", self.push(OTEL_EXPORTER_OTLP_TIMEOUT="0",
                                             OTEL_EXPORTER_OTLP_PROFILES_TIMEOUT="1000"))
        first, second = self.mock.taken()
        self.assertEqual(first, second)

    def test_a_receiver_that_is_always_slower_than_the_default_timeout(self):
        self.piece(1)
        self.mock.rule = lambda _: Answer(delay=11)
        self.assertIn("answers again", self.push())
        self.assertEqual(len(self.mock.requests), 2)

    def test_a_web_page_is_no_receiver(self):
        self.piece(1)
        self.mock.script = [Answer(200, b"<p>Log in", {"Content-Type": "text/html; charset=utf-8"})]
        self.assertIn("no OTLP receiver", self.push(status=1))
        self.assertEqual(self.state("done/*"), [])

    def test_500_is_final_and_a_warning_is_no_refusal(self):
        self.piece(1)
        self.piece(2)
        self.mock.script = [Answer(500, b"oops\nmore", {"Content-Type": "text/plain"}),
                            Answer(body=text_field(1, text_field(2, b"upgrade")))]
        self.assertRegex(self.push(status=1), r"(?s)\(HTTP 500: oops\).* says of .*: upgrade\n")
        self.assertEqual(self.counts(), {"sent": 1, "refused": 1})

    def test_answers_of_random_bytes(self):
        chance = random.Random(1)
        for serial in range(1, 41):
            self.piece(serial)
        self.mock.rule = lambda _: Answer(chance.choice((200, 400)), bytes(
            chance.choices(b"\0\1\2\10\11\n\15\22\177\200\377", k=chance.choice((3, 9, 99999)))))
        with self.start(f"--otlp {self.mock.url} day") as process:
            self.assertNotIn(b"died", process.stderr.buffer.read())
        self.assertEqual((len(self.mock.requests), sum(self.counts().values())), (40, 40))

    def test_a_receiver_that_finds_everything_too_large(self):
        piece = self.piece(1, "random 5000 5000 8")
        self.mock.rule = lambda _: Answer(413)
        self.push(status=1)
        self.assertLess(len(self.mock.requests), 20)
        self.assertEqual(otlp_stacks([profile for path in self.state("refused/*") for profile in
                                      read_otlp(gzip.decompress(path.read_bytes()))]),
                         self.recorded(piece))

    def test_only_the_latest_refusals_are_kept(self):
        self.piece(1, "random 1500 1500 8")
        self.mock.rule = lambda _: refusal(400, b"no")
        self.push("--max-size 1K", 1)
        self.assertEqual({gzip.decompress(path.read_bytes()) for path in self.state("refused/*")},
                         {request.body for request in self.mock.requests[-100:]})
        self.assertGreater(len(self.mock.requests), 100)

    def test_no_redirect_is_followed_or_shown(self):
        self.piece(1)
        other = self.faulty_receiver()
        for status in (302, 307):
            self.mock.script = [Answer(status, b"see /private", {
                "Location": f"{other.url}/private", "Content-Type": "text/plain"})]
            said = self.push("--header Authorization=s3cret", 1)
            self.assertIn("no redirect is followed", said)
            self.assertNotIn("private", said)
        self.assertEqual((other.requests, self.state("done/*")), ([], []))

    def test_urls_and_compression(self):
        self.piece(1)
        url, own = self.mock.url, "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT"
        for n, (words, variables, path) in enumerate((
                ("", {own: ""}, "/base/v1development/profiles"),
                ("", {own: url}, "/"),
                ("", {own: f"{url}/as/it/is/"}, "/as/it/is/"),
                (f"--otlp {url}/v1development/profiles", {own: url}, "/v1development/profiles"),
                (f"--otlp {url}/a?to=me@b", {}, "/a/v1development/profiles?to=me@b"))):
            self.finish(self.start(
                f"{words} day", OTEL_EXPORTER_OTLP_ENDPOINT=f"{url}/base/", **variables,
                OTEL_EXPORTER_OTLP_COMPRESSION="none", STATE_DIRECTORY=f"home/{n}:other"))
            self.assertEqual(self.mock.requests[n].path, path)
            self.assertNotIn("Content-Encoding", self.mock.requests[n].headers)

    def test_mistakes_have_status_2_and_show_no_secret(self):
        self.piece(1)
        (self.folder / "headers").write_text("A: b\ns3cret\n")
        host = self.mock.url.removeprefix("http://")
        for words, variables, cause in (
                (f"--otlp {host}/s3cret day", {}, "takes a URL"),
                (f"--otlp http://me:s3cret@{host} day", {}, "a user and a password"),
                (f"--otlp http://me:s3cret?@{host} day", {}, "a user and a password"),
                ("--otlp http://127.0.0.1:99999/s3cret day", {}, "cannot send"),
                ("--header Authorization: Bearer s3cret day", {}, "needs a name and a value"),
                ("--header Authorization:Bearer s3cret day", {}, "takes one folder"),
                ("--header Content-Type=s3cret day", {}, "sets Content-Type itself"),
                ("--header-file headers day", {}, "headers, line 2"),
                ("--header-file absent day", {}, "No such file"),
                ("day", {"HEADERS": "a=s3cret%0d%0aB: c"}, "control character"),
                ("day", {"HEADERS": "Bearer s3cret=1"}, "HTTP forbids"),
                ("day", {"PROTOCOL": "grpc"}, "only http/protobuf"),
                ("day", {"COMPRESSION": "zstd"}, "gzip or none"),
                ("day", {"TIMEOUT": "10s"}, "OTEL_EXPORTER_OTLP_TIMEOUT"),
                ("day", {"CLIENT_KEY": "s3cret"}, "cannot read the file that .*CLIENT_KEY names"),
                ("--state /proc/state day", {}, "cannot make"),
                ("--max-size 10 day", {}, "from 1K"),
                ("headers", {}, "is no folder"),
                ("", {}, "takes one folder")):
            with self.subTest(words=words, variables=variables):
                said = self.finish(self.start(words, **{
                    f"OTEL_EXPORTER_OTLP_{name}": value
                    for name, value in ({"ENDPOINT": self.mock.url} | variables).items()}), 2)
                self.assertRegex(said, cause)
                self.assertNotIn("s3cret", said)
        self.assertEqual(self.mock.requests, [])


class Restarts(PushTest):
    def test_killed_at_random_among_faults(self):
        chance = random.Random(int(os.environ.get("STACKWELL_SEED", 1)))
        pieces = [self.piece(n, f"thread {n} {n} t{n}\nrandom 150 150 8") for n in range(1, 11)]
        self.mock.rule = lambda request: Answer(
            413 if len(request.body) > 1800 else chance.choice([200] * 30 + [0, 429, 503]),
            delay=chance.random() / 100)
        kills = 0
        while len(self.state("done/*")) < len(pieces):
            before = len(self.mock.requests)
            process = self.start(f"--otlp {self.mock.url} --follow --max-size 4K day")
            wait_until(lambda: len(self.mock.requests) > before or
                       len(self.state("done/*")) == len(pieces))
            time.sleep(chance.random() / 10)
            process.kill()
            self.finish(process, -signal.SIGKILL)
            kills += 1
        taken = self.mock.taken()
        distinct = list({profile["id"]: profile for profile in taken}.values())
        print(f"# {kills} kills, {len(distinct)} requests, {len(taken) - len(distinct)} repeated")
        self.assertEqual(otlp_stacks(distinct), self.recorded(*pieces))
        self.assertLessEqual(len(taken) - len(distinct), kills)
        self.assertGreater(kills, 10)
        self.assertEqual(self.counts(), {"sent": 10})

    def test_a_sender_that_is_killed_is_replaced(self):
        self.piece(1)
        self.mock.script = [Answer(delay=10)]
        process = self.start(f"--otlp {self.mock.url} day")
        wait_until(lambda: self.mock.requests)
        sender = subprocess.check_output(["pgrep", "-P", str(process.pid)])
        os.kill(int(sender), signal.SIGKILL)
        self.assertIn("pieces: 1 sent", self.finish(process))
        self.assertEqual(len(self.mock.requests), 2)

    def test_other_options_begin_a_piece_again(self):
        self.piece(1, "random 100 100 20")
        self.mock.script = [Answer(), Answer(401)]
        self.push("--max-size 2K", 1)
        self.mock.requests.clear()
        self.push("--max-depth 8")
        self.assertEqual(otlp_stacks(self.mock.taken()).total(), 100 * MS)

    def test_retention_during_an_outage(self):
        pieces = [self.piece(n) for n in range(1, 5)]
        self.mock.rule = lambda _: Answer(503)
        self.push("--retry-for 0", 1)
        pieces[0].unlink()
        process = self.start(f"--otlp {self.mock.url} day")
        wait_until(lambda: len(self.mock.requests) > 1)
        pieces[1].unlink()
        pieces[2].unlink()
        self.mock.rule = lambda _: Answer()
        self.assertRegex(self.finish(process), "(?s)1 piece before.* removed unsent; 2 in all")
        self.assertEqual(self.counts(), {"sent": 2, "removed": 2})

    def test_a_folder_that_was_emptied_and_a_clock_that_went_back(self):
        self.piece(9, stamp=500)
        self.push()
        shutil.rmtree(self.folder / "day")
        (self.folder / "day").mkdir(mode=0o755)
        self.piece(3, stamp=100)
        self.assertIn("2 pieces before", self.push())
        self.assertEqual(Counter(stack[-1] for stack in otlp_stacks(self.mock.taken())),
                         {"piece_9": 1, "piece_3": 1})
        self.assertEqual(self.counts(), {"sent": 2, "removed": 10})

    def test_a_stray_file_is_no_gap(self):
        self.piece(1)
        self.piece(2).write_text("stray")
        self.piece(2, stamp=3)
        self.push(status=1)
        self.assertEqual(self.counts(), {"sent": 2, "unreadable": 1})

    def test_a_piece_with_no_end_and_one_that_is_not_ours(self):
        self.piece(1).chmod(0)
        self.piece(2, "sample user=kept\nflush\nkill")
        self.assertRegex(self.push(status=1), "(?s)Permission denied.*is incomplete")
        next(self.folder.glob("day/*0100")).chmod(0o644)
        self.assertNotIn("removed", self.push())
        self.assertEqual([stack[-1] for stack in otlp_stacks(self.mock.taken())],
                         ["kept", "piece_1"])

    def test_one_push_at_a_time_and_damaged_state(self):
        self.piece(1)
        process = self.start(f"--otlp {self.mock.url} --follow day")
        wait_until(lambda: self.state("done/*"))
        self.assertIn("another push is sending", self.push(status=1))
        self.state("*.progress")[0].write_text("garbage")
        self.piece(2)
        wait_until(lambda: len(self.state("done/*")) == 2)
        process.terminate()
        self.assertIn("is damaged", self.finish(process))
        self.assertEqual(len(self.mock.requests), 2)
