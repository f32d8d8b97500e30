# SPDX-License-Identifier: GPL-2.0
"""Names, lines and inline frames from debug information, wherever it is kept."""

import http.server
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from pathlib import Path

from naming import AT_MARK, C_PROGRAM, LIBC, NamingCase, Program, dump, run, samples

OTHER_BUILD = C_PROGRAM.replace("private_work", "stale_work").replace("sink++", "sink--")
SOURCE = ["--inline", "--lines"]
ONE_ID = "-Wl,--build-id=0x" + "5a" * 20


class DebugCase(NamingCase):
    def split(self, app, debug, link=False):
        """Moves the symbols and debug information of @app to @debug."""
        debug = self.dir / debug
        debug.parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", app.path, debug)
        run("objcopy", "-S", *[f"--add-gnu-debuglink={debug}"] * link, app.path)
        return debug

    def by_id(self, app):
        return f".build-id/{app.build_id[:2]}/{app.build_id[2:]}.debug"

    def assert_complete(self, *options, **environment):
        result = dump(self.recording, *SOURCE, *options, **environment)
        self.assertEqual((result.places(), result.messages), (AT_MARK, []))

    def assert_unnamed(self, app, result):
        self.assertEqual(result.places(), [(f"app+{app['private_work']:#x}", "")])


class InlineFramesAndLines(DebugCase):
    def test_each_option_alone(self):
        app = self.build()
        self.record(app, [app["mark"]])
        self.assertEqual(dump(self.recording).places(), [("private_work", "")])
        self.assertEqual(dump(self.recording, "--inline").places(),
                         [(name, "") for name, _ in AT_MARK])
        self.assertEqual(dump(self.recording, "--lines").stacks[0][0].source, f"{app.path}.c:5")

    def test_later_recordings_get_the_same_frames_as_alone(self):
        app = self.build()
        earlier = self.dir / "earlier.data"
        self.record(app, [app["public_work"], app["mark"]])
        alone = dump(self.recording, *SOURCE).stacks
        self.recording.rename(earlier)
        self.record(app, [app["mark"], app["private_work"], app["public_work"]])
        alone += dump(self.recording, *SOURCE).stacks
        both = dump(earlier, "-i", self.recording, *SOURCE)
        self.assertEqual((both.places(2), both.stacks), (AT_MARK, alone))

    def test_formats_and_compressions(self):
        for flags in (["-gdwarf-4"], ["-gdwarf-5", "-no-pie"], ["-gz=zlib"], ["-gz=zlib-gnu"],
                      ["-Wl,--compress-debug-sections=zstd"], ["-flto"], ["-gdwarf64"],
                      ["-fuse-ld=lld"], ["-fuse-ld=mold"]):
            with self.subTest(flags=flags):
                app = self.build(*flags)
                self.record(app, [app["mark"]])
                self.assert_complete()

    def test_compression_with_the_libdw_of_debian_13(self):
        app = self.build("-gz=zlib")
        self.record(app, [app["mark"]])
        tree = run(Path(__file__).parents[1] / "guest/fetch", "debian", "libdw1t64").strip()
        libraries = Path(tree, "usr/lib/x86_64-linux-gnu")
        stacks = run(libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
                     os.environ["STACKWELL"], "dump", "-i", self.recording, *SOURCE)
        for _, line in AT_MARK:
            self.assertIn(line, stacks)

    def test_a_return_address_has_the_line_of_its_call(self):
        app = self.build()
        code = run("objdump", "--disassemble=public_work", app.path).splitlines()
        after_call = code[1 + next(i for i, line in enumerate(code) if "call" in line)]
        self.record(app, [int(after_call.partition(":")[0], 16)], is_return=True)
        self.assertEqual(dump(self.recording, *SOURCE).places(), [("public_work", "app.c:19")])

    def test_cpp_inline_frames_are_demangled_within_a_lambda(self):
        app = self.build(compiler="g++", suffix=".cc", source="""\
            namespace deep { struct Tool { static void use() { asm volatile("mark: nop"); } }; }
            int main() {
                auto job = []() __attribute__((noinline)) { deep::Tool::use(); };
                job();
            }""")
        self.record(app, [app["mark"]])
        self.assertEqual(dump(self.recording, *SOURCE).places(),
                         [("deep::Tool::use", "app.cc:1"),
                          ("main::{lambda()#1}::operator()", "app.cc:3")])

    def test_a_rebuilt_file_without_a_build_id_is_not_believed(self):
        app = self.build("-Wl,--build-id=none")
        self.record(app, [app["mark"]])
        self.assert_complete()
        self.build("-Wl,--build-id=none", source=OTHER_BUILD)
        result = dump(self.recording, *SOURCE)
        self.assertEqual(result.places(), [("private_work", "")])
        self.assert_one_warning(result.messages, "not where they were recorded")

    def test_damaged_debug_information_costs_one_warning(self):
        for section in ".debug_info", ".debug_abbrev", ".debug_line":
            with self.subTest(section=section):
                app = self.build()
                offset, size = app.section(section)
                with open(app.path, "r+b") as file:
                    os.pwrite(file.fileno(), b"\xee" * size, offset)
                self.record(app, [app["mark"], app["main"]])
                result = dump(self.recording, *SOURCE)
                self.assertEqual(result.names, ["private_work", "main"])
                self.assert_one_warning(result.messages, "debug information of .*app is damaged")


class WhileRecording(DebugCase):
    def test_by_build_id_in_the_system_folder(self):
        libc = Program(LIBC)
        debug = Program(Path("/usr/lib/debug") / self.by_id(libc))
        self.assertNotIn("_int_malloc", libc.symbols)
        self.assertEqual(self.names(libc, [debug["_int_malloc"]]), ["_int_malloc"])
        self.assertRegex(dump(self.recording, "--lines").places()[0][1], r"^malloc\.c:\d+$")

    def test_by_debuglink(self):
        for build_id, place in ("sha1", "app.debug"), ("none", ".debug/app.symbols"):
            with self.subTest(build_id=build_id):
                app = self.build(f"-Wl,--build-id={build_id}")
                debug = self.split(app, place, link=True)
                self.assertEqual(self.names(app, [app["mark"]]), ["private_work"])
                self.assert_complete()
                debug.unlink()
                self.assertEqual(dump(self.recording).names, ["private_work"])

    def test_a_stale_debug_file_is_refused(self):
        for build_id in "sha1", "none":
            with self.subTest(build_id=build_id):
                app = self.build(f"-Wl,--build-id={build_id}")
                self.split(app, "app.debug", link=True)
                self.split(self.build(f"-Wl,--build-id={build_id}", source=OTHER_BUILD,
                                      name="other"), "app.debug")
                self.record(app, [app["mark"]])
                self.assert_one_warning(self.messages, "ignoring .*app.debug")
                self.assert_unnamed(app, dump(self.recording, *SOURCE))

    def test_a_truncated_debug_file(self):
        app = self.build()
        debug = self.split(app, "app.debug", link=True)
        os.truncate(debug, debug.stat().st_size // 2)
        self.record(app, [app["mark"]])
        self.assert_one_warning(self.messages, "damaged")
        self.assert_unnamed(app, dump(self.recording, *SOURCE))

    def test_a_fifo_in_place_of_the_debug_file_blocks_nothing(self):
        app = self.build()
        debug = self.split(app, "app.debug", link=True)
        debug.unlink()
        os.mkfifo(debug)
        self.record(app, [app["mark"]])
        self.assert_unnamed(app, dump(self.recording, *SOURCE))


class ArrivingLater(DebugCase):
    def setUp(self):
        super().setUp()
        self.app = self.build("-no-pie")
        self.whole = Path(shutil.copy(self.app.path, self.write("kept/whole", "")))
        self.debug = self.split(self.app, "kept/symbols")
        self.id_path = self.by_id(self.app)
        self.record(self.app, [self.app["mark"]])
        self.app.path.unlink()

    def test_debug_dir_in_any_layout(self):
        self.assert_unnamed(self.app, dump(self.recording, *SOURCE))
        for number, place in enumerate([self.id_path, "app.debug", "v1/any name"]):
            with self.subTest(place=place):
                self.write(f"{number}/{place}", self.debug.read_bytes())
                folder = self.dir / str(number)
                self.assertEqual(dump(self.recording, "--debug-dir", folder).names,
                                 ["private_work"])
                self.assert_complete("--debug-dir", self.write("other/file", "").parent,
                                     "--debug-dir", folder)

    def test_symfs(self):
        self.write(f"root1{self.app.path}", self.whole.read_bytes())
        self.assert_complete("--symfs", self.dir / "root1")
        self.write(f"root2/usr/lib/debug/{self.id_path}", self.debug.read_bytes())
        self.assert_complete("--symfs", self.dir / "root2")

    def test_another_build_under_the_right_name_is_refused(self):
        other = self.build("-no-pie", source=OTHER_BUILD, name="other")
        self.write(f"late/{self.id_path}", other.path.read_bytes())
        result = dump(self.recording, "--debug-dir", self.dir / "late")
        self.assert_unnamed(self.app, result)
        self.assert_one_warning(result.messages, "ignoring .*late/.build-id")

    def test_a_missing_folder_is_an_error(self):
        for option in "--debug-dir", "--symfs", "--vmlinux", "--kallsyms":
            with self.assertRaisesRegex(AssertionError, f"{option} .*absent: No such file"):
                dump(self.recording, option, self.dir / "absent")


class OneBuildId(DebugCase):
    """The twin has other names, and the stranger other code too."""

    def setUp(self):
        super().setUp()
        self.app = self.build(ONE_ID)
        self.twin = self.build(ONE_ID, name="twin",
                               source=C_PROGRAM.replace("private_work", "private_twin"))

    def test_each_file_has_its_own_names(self):
        recorder = self.recorder()
        offset = self.app.offset(self.app["mark"])
        recorder.tell(f"file 0 {self.app.path}", f"file 0 {self.twin.path}",
                      *samples(0, [offset]), *samples(1, [offset]))
        recorder.finish()
        self.assertEqual(dump(self.recording, "--lines").places(1), [("private_twin", "twin.c:5")])
        self.assertEqual(dump(self.recording).names, ["private_work", "private_twin"])

    def test_a_debug_file_that_contradicts_a_recorded_name(self):
        self.record(self.app, [self.app["mark"]])
        self.app.path.unlink()
        self.split(self.twin, f"late/{self.by_id(self.twin)}")
        result = dump(self.recording, *SOURCE, "--debug-dir", self.dir / "late")
        self.assertEqual(result.places(), [("private_work", "")])
        self.assert_one_warning(result.messages, "not where they were recorded")

    def test_a_debug_file_for_other_code(self):
        self.split(self.app, "app.debug", link=True)
        self.split(self.build(ONE_ID, name="stranger", source=OTHER_BUILD +
                              "void more(void) { sink = 1; }"), "app.debug")
        self.record(self.app, [self.app["mark"]])
        self.assert_one_warning(self.messages, "ignoring .*app.debug")
        self.assert_unnamed(self.app, dump(self.recording, *SOURCE))

    def test_of_two_debug_files_only_one_that_is_named_for_it(self):
        own = self.split(self.app, "late/one")
        self.split(self.twin, "late/two")
        self.record(self.app, [self.app["mark"]])
        result = dump(self.recording, "--debug-dir", own.parent)
        self.assert_unnamed(self.app, result)
        self.assert_one_warning(result.messages, "both have the build-id of .*app")
        own.rename(own.with_name("app.debug"))
        self.assert_complete("--debug-dir", own.parent)


class FailingServer(DebugCase):
    def test_each_kind_of_failure_is_reported_once(self):
        programs = [self.build("-s", name=name, source=f"{C_PROGRAM} int {name} = {len(name)};")
                    for name in ("first", "second")]
        recorder = self.recorder()
        for number, program in enumerate(programs):
            recorder.tell(f"file 0 {program.path}", *samples(number, program.section(".text")[:1]))
        recorder.finish()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(answer)

        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        for number, (answer, reason) in enumerate([
                (b"HTTP/1.0 500 Oops\r\n\r\n", "has answered with an error"),
                (b"HTTP/1.0 200 OK\r\n\r\nno ELF file", "what came is damaged"),
                (b"", "DEBUGINFOD_URLS: ")]):
            with self.subTest(answer=answer):
                result = dump(self.recording, no_proxy="127.0.0.1", DEBUGINFOD_RETRY_LIMIT="0",
                              DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}",
                              DEBUGINFOD_CACHE_PATH=str(self.dir / f"cache{number}"))
                self.assertEqual(len(result.names), 2)
                self.assert_one_warning(result.messages, reason)


class Supplement(DebugCase):
    def test_dwarf_5_names_the_shared_file_in_its_own_way(self):
        self.app = self.build()
        twin = self.build(name="twin", source=C_PROGRAM + "int extra;")
        (self.dir / "kept").mkdir()
        run("dwz", "-5", "-m", self.dir / "kept/common", "-M", "common", self.app.path, twin.path)
        self.assertIn(".debug_sup", run("readelf", "-S", self.app.path))
        self.split(self.app, "kept/app.debug")
        self.record(self.app, [self.app["mark"]])
        self.assert_complete("--debug-dir", self.dir / "kept")


class SharedByDwz(DebugCase):
    def setUp(self):
        super().setUp()
        self.app = self.build()
        twin = self.build(name="twin", source=C_PROGRAM + "int extra;")
        self.shared = self.dir / "served" / "common.debug"
        self.shared.parent.mkdir()
        run("dwz", "-m", self.shared, "-M", "common.debug", self.app.path, twin.path)
        self.assertIn("(alt indirect string", run("readelf", "-wi", "-wN", self.app.path))
        self.debug = self.split(self.app, "served/app.debug")
        self.record(self.app, [self.app["mark"]])

    def test_beside_the_debug_file(self):
        self.write(f"late/{self.by_id(self.app)}", "").unlink()
        (self.dir / "late" / self.by_id(self.app)).symlink_to(self.debug)
        self.assert_complete("--debug-dir", self.dir / "late")

    def test_a_fifo_in_its_place_costs_the_lines(self):
        self.shared.unlink()
        os.mkfifo(self.shared)
        result = dump(self.recording, *SOURCE, "--debug-dir", self.shared.parent)
        self.assertEqual(result.places(), [("private_work", "")])
        self.assert_one_warning(result.messages, "needs common.debug")

    def serve(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        server = subprocess.Popen(["debuginfod", "-d", ":memory:", "-p", str(port), "-c", "1",
                                   "-C2", "-F", self.shared.parent],
                                  stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        url = f"http://127.0.0.1:{port}"
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        waiting = [self.app.build_id, Program(self.shared).build_id]
        while waiting:
            self.assertIsNone(server.poll())
            try:
                client.open(f"{url}/buildid/{waiting[-1]}/debuginfo").close()
                waiting.pop()
            except OSError:
                time.sleep(0.05)
        return server, {"DEBUGINFOD_URLS": url, "no_proxy": "127.0.0.1",
                        "DEBUGINFOD_CACHE_PATH": str(self.dir / "cache")}

    def test_a_terminal_is_told_of_a_slow_server(self):
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        environment = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}",
                       "no_proxy": "127.0.0.1", "DEBUGINFOD_CACHE_PATH": str(self.dir / "cache")}
        view = subprocess.Popen([os.environ["STACKWELL"], "dump", "-i", self.recording],
                                stdout=subprocess.DEVNULL, stderr=theirs,
                                env=os.environ | environment)
        os.close(theirs)
        self.addCleanup(view.wait)
        self.addCleanup(view.kill)
        shown = b""
        while b"\r" not in shown:
            shown += os.read(ours, 100)
        self.assertRegex(shown, rb"waiting for DEBUGINFOD_URLS: \d+ s")

    def test_both_from_debuginfod(self):
        server, environment = self.serve()
        self.assertEqual(dump(self.recording, **environment).names, ["private_work"])
        self.assert_complete(**environment)
        server.kill()
        server.wait()
        shutil.rmtree(self.dir / "cache")
        result = dump(self.recording, **environment)
        self.assert_unnamed(self.app, result)
        self.assert_one_warning(result.messages, "DEBUGINFOD_URLS: Connection refused")
