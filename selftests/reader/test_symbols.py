# SPDX-License-Identifier: GPL-2.0
"""Names from an ELF file's own tables."""

import os
import re
import shutil
import struct

from naming import (C_PROGRAM, GO_FUNCTIONS, GO_PROGRAM, LIBC, NamingCase, Program, dump, run,
                    samples)
from runtime_formats import GO_MAGIC, go_table

FUNCTIONS = ["main", "public_work", "private_work"]


class SymbolTables(NamingCase):
    def test_every_linker_and_kind_of_program(self):
        run("gcc", "-O2", "-fPIE", "-c", "-o", self.dir / "app.o", self.write("app.c", C_PROGRAM))
        for linker in "bfd", "gold", "lld", "mold":
            for kind in "-pie", "-no-pie", "-static", "-static-pie":
                if (linker, kind) == ("gold", "-static-pie"):
                    continue  # gold cannot link one
                with self.subTest(linker=linker, kind=kind):
                    run("gcc", f"-fuse-ld={linker}", kind, "-o", self.dir / "app",
                        self.dir / "app.o")
                    app = Program(self.dir / "app")
                    addresses = [*map(app.__getitem__, FUNCTIONS),
                                 *(app.end(name) - 1 for name in FUNCTIONS)]
                    self.assertEqual(self.names(app, addresses), FUNCTIONS * 2)
                    self.assertEqual(self.messages, [])

    def test_stripped_code_is_grouped_by_its_unwind_ranges(self):
        for kind in "-pie", "-no-pie":
            app = self.build("-rdynamic", kind)
            run("strip", app.path)
            start = app["private_work"]
            self.assertEqual(
                self.names(app, [app["public_work"], start, app.end("private_work") - 1]),
                ["public_work", f"app+{start:#x}", f"app+{start:#x}"])

    def test_dynamic_symbols_without_section_headers(self):
        for linker in "bfd", "lld":
            app = self.build("-rdynamic", f"-fuse-ld={linker}")
            image = bytearray(app.path.read_bytes())
            struct.pack_into("<Q", image, 0x28, 0)
            struct.pack_into("<HH", image, 0x3c, 0, 0)
            app.path.write_bytes(image)
            self.assertEqual(self.names(app, [app["main"], app["public_work"], app["mark"]]),
                             ["main", "public_work", f"app+{app['private_work']:#x}"])
            self.assertEqual(self.messages, [])

    def test_code_segments_that_lie_apart(self):
        app = self.build("-no-pie", "-Wl,--section-start=.far=0x20000000", source="""
            __attribute__((section(".far"), noipa)) int far_away(int n) { return n * 3; }
            int main(int argc, char **argv) { return far_away(argc); }""")
        addresses = [app["main"], app["far_away"] + 1]
        self.assertEqual(self.names(app, addresses), ["main", "far_away"])
        run("strip", app.path)
        self.assertEqual(self.names(app, addresses), [f"app+{app['main']:#x}", "app+0x20000000"])

    def test_mini_debug_info(self):
        app = self.build()
        mini = self.dir / "mini"
        run("objcopy", "--only-keep-debug", app.path, mini)
        run("objcopy", "-S", "--keep-symbol=private_work", mini)
        run("xz", mini)
        run("objcopy", "-S", f"--add-section=.gnu_debugdata={mini}.xz", app.path)
        self.assertEqual(self.names(app, [app["mark"], app["main"]]),
                         ["private_work", f"app+{app['main']:#x}"])

    def test_a_32_bit_program(self):
        app = self.build("-m32", "-idirafter", "/usr/include/x86_64-linux-gnu")
        self.assertEqual(self.names(app, map(app.__getitem__, FUNCTIONS)), FUNCTIONS)

    def test_stripped_go_program(self):
        run("go", "build", "-o", self.dir / "app", self.write("app.go", GO_PROGRAM),
            CGO_ENABLED="0")
        app = Program(self.dir / "app")
        run("strip", app.path)
        self.assertEqual(self.names(app, [app.end(name) - 1 for name in GO_FUNCTIONS]),
                         GO_FUNCTIONS)
        self.assertEqual(self.messages, [])

    def test_tables_of_other_go_versions_and_a_damaged_one(self):
        app = self.build("-shared", "-nostdlib", "-s", source=".skip 32", suffix=".s")
        text = app.segments[0][1]
        for version in [*GO_MAGIC, "damaged"]:
            table = go_table(version.replace("damaged", "1.20"), text, ["main.a", "main.b"])
            table = self.write("table", table[:-20] if version == "damaged" else table)
            run("objcopy", f"--add-section=.gopclntab={table}", app.path, self.dir / "go")
            names = self.names(Program(self.dir / "go"), [text + 15, text + 16])
            if version != "damaged":
                self.assertEqual((names, self.messages), (["main.a", "main.b"], []))
        self.assertEqual(names, [f"go+{text + 15:#x}", f"go+{text + 16:#x}"])
        self.assert_one_warning(self.messages, "damaged Go function table")

    def test_copies_share_their_names_and_those_outlive_the_files(self):
        count, stem = 4000, "f" * 2000
        source = "".join(f".type {stem}{i},@function\n{stem}{i}: nop; ret\n.size {stem}{i},2\n"
                         for i in range(count))
        big = self.build("-shared", "-nostdlib", "-g0", "-Wl,--build-id=none", source=source,
                         suffix=".s")
        recorder = self.recorder()
        self.assertLess(recorder.tell(*[f"file 0 {big.path}"] * 4), 12 << 10)
        big.path.unlink()
        chosen = [0, 63, 64, 65, count - 1]
        recorder.tell(*samples(3, [big.offset(big[f"{stem}{i}"] + 1) for i in chosen]))
        recorder.finish()
        self.assertEqual(dump(self.recording).names, [f"{stem}{i}" for i in chosen])


class Bounds(NamingCase):
    SOURCE = """
        .macro function name
        .type \\name, @function
        \\name:
        .endm
        function caller; nop; call caller; .size caller, .-caller
        function follower; nop; ret; .size follower, .-follower
        .skip 16, 0xcc
        function outer; .skip 4, 0x90
        function inner; .skip 4, 0x90; .size inner, .-inner
        label: .skip 4, 0x90; .size outer, .-outer
        function unsized; .cfi_startproc; .skip 8, 0x90; .cfi_endproc
        .cfi_startproc; .skip 8, 0x90; .cfi_endproc
        function bare; .skip 8, 0x90
        .cfi_startproc; .skip 8, 0x90; .cfi_endproc
    """

    def setUp(self):
        super().setUp()
        self.app = self.build("-shared", "-nostdlib", source=self.SOURCE, suffix=".s")

    def test_a_return_address_is_named_by_the_byte_before(self):
        self.assertEqual(self.app.end("caller"), self.app["follower"])
        self.assertEqual(self.names(self.app, [self.app["follower"]]), ["follower"])
        self.record(self.app, [self.app["follower"]], is_return=True)
        self.assertEqual(dump(self.recording).names, ["caller"])

    def test_a_symbol_claims_nothing_past_its_end(self):
        end = self.app.end("follower")
        self.assertEqual(self.names(self.app, [end - 1, end, end + 15]),
                         ["follower", f"app+{end:#x}", f"app+{end + 15:#x}"])

    def test_a_symbol_within_another(self):
        self.assertEqual(self.names(self.app, [self.app["outer"] + i for i in (3, 4, 7, 8, 11)]),
                         ["outer", "inner", "inner", "outer", "outer"])

    def test_a_symbol_without_a_size_stops_at_other_code(self):
        start = self.app["unsized"]
        self.assertEqual(self.names(self.app, [start + i for i in (7, 9, 23, 25)]),
                         ["unsized", f"app+{start + 8:#x}", "bare", f"app+{start + 24:#x}"])

    def test_a_symbol_without_a_size_claims_only_the_code_that_it_leads_to(self):
        for target, branch, jump, call, back in (
                ("x86_64", "jz", "jmp", "call", "ret"), ("aarch64", "b.eq", "b", "bl", "ret")):
            with self.subTest(target=target):
                app = self.build(
                    f"--target={target}-linux-gnu", "-fuse-ld=lld", "-shared", "-nostdlib", "-g0",
                    compiler="clang", suffix=".s", source=f"""
                    forks: {branch} 1f; {back}; 1: {jump} forks; past_forks: nop; {back}
                    calls: {call} 2f; nop; 2: past_calls: nop; {back}
                    last: {back}
                    .type past_forks, @object; .type past_calls, @object""")
                ends = [app["past_forks"], app["past_calls"]]
                self.assertEqual(self.names(app, [end - 1 for end in ends] + ends),
                                 ["forks", "calls", *(f"app+{end:#x}" for end in ends)])

    def test_code_without_symbols_is_not_named_for_the_start_up_files(self):
        app = self.build(suffix=".s", source="""
            hidden: nop; ret
            .globl main; main: jmp hidden
            .section .note.GNU-stack""")
        run("objcopy", "-N", "hidden", app.path)
        self.assertEqual(self.names(app, [app["frame_dummy"], app["hidden"]]),
                         ["frame_dummy", f"app+{app['hidden']:#x}"])

    def test_the_signal_trampoline_is_returned_into(self):
        app = self.build("-static", source="#include <signal.h>\n"
                         "int main(void) { return signal(1, SIG_IGN) == SIG_ERR; }")
        self.record(app, [app["__restore_rt"]], is_return=True)
        self.assertEqual(dump(self.recording).names, ["__restore_rt"])


class Aliases(NamingCase):
    def test_libc_has_its_public_names_and_no_versions(self):
        public = ["malloc", "free", "read", "write", "open", "fopen", "raise", "signal", "_exit",
                  "pthread_mutex_lock", "pthread_cond_wait", "clock_nanosleep", "realpath",
                  "__libc_start_main"]
        libc = Program(LIBC)
        default = {name.partition("@@")[0]: place[0] for name, place in libc.symbols.items()}
        addresses = [default[name] + 1 for name in public]
        self.assertEqual(self.names(libc, addresses), public)
        # The same from the dynamic symbols alone, where no debug file can be found.
        run("objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", LIBC, self.dir / "libc")
        self.assertEqual(self.names(Program(self.dir / "libc"), addresses), public)

    def test_the_current_version_comes_before_an_old_one(self):
        script = self.write("versions", "V1 { }; V2 { global: new_name; local: work; };")
        app = self.build("-shared", f"-Wl,--version-script={script}", source="""
            int work(void) { return 1; }
            int new_name(void) __attribute__((alias("work")));
            int retired(void) __attribute__((alias("work")));
            __asm__(".symver retired, old@V1, remove");""")
        self.assertEqual(self.names(app, [app["work"]]), ["new_name"])
        run("strip", app.path)
        self.assertEqual(self.names(app, [app["work"]]), ["new_name"])


class Folding(NamingCase):
    BODY = "{ for (int i = 0; i < 100; i++) sink += %d * i; }"
    FOLD = ["-ffunction-sections", "-Wl,--icf=all"]

    def source(self, *groups, kind=""):
        """The functions of each group have the same code."""
        return "volatile int sink;\n" + "".join(
            f"{kind} __attribute__((noinline)) void {name}(void) {self.BODY % number}\n"
            for number, group in enumerate(groups, 3) for name in group) + "int main(void) {" + \
            "".join(f"{name}(); sink++;" for group in groups for name in group) + "}"

    def test_by_each_linker_that_can(self):
        source = self.source(["apples", "pears"], ["fig", "lime", "plum"], ["alone"]) + """
            void __own_alone(void) __attribute__((alias("alone")));
            void lonely(void) __attribute__((weak, alias("alone")));"""
        run("gcc", "-O2", "-fno-ipa-icf", "-fPIE", self.FOLD[0], "-c", "-o", self.dir / "app.o",
            self.write("app.c", source))
        for linker in "gold", "lld", "mold":
            with self.subTest(linker=linker):
                run("gcc", f"-fuse-ld={linker}", self.FOLD[1], "-o", self.dir / "app",
                    self.dir / "app.o")
                app = Program(self.dir / "app")
                names = self.names(app, [app["apples"], app["plum"], app["alone"]])
                self.assertEqual(names[0], "pears [or apples]")
                # mold does not keep it in a program's table that a symbol was weak.
                self.assertEqual(names[2], "alone [or lonely]" if linker == "mold" else "alone")
                self.assertRegex(names[1], r"^fig \[or (lime|plum) and others\]$")

    def test_by_the_compiler(self):
        app = self.build(source=self.source(["apples", "pears"], kind="static"))
        self.assertEqual(app["apples"], app["pears"])
        self.assertEqual(self.names(app, [app["apples"]]), ["pears [or apples]"])
        self.assertEqual(dump(self.recording, "--lines").messages, [])

    def test_cpp_names_are_demangled_and_the_forms_of_a_constructor_are_one(self):
        app = self.build("-fuse-ld=lld", *self.FOLD, compiler="g++", suffix=".cc",
                         source=self.source(["apples", "pears"]) +
                         "struct Box { Box(); }; Box::Box() { sink = 1; }")
        self.assertEqual(app["_ZN3BoxC1Ev"], app["_ZN3BoxC2Ev"])
        self.assertEqual(self.names(app, [app["_Z6applesv"], app["_ZN3BoxC1Ev"]]),
                         ["pears [or apples]", "Box::Box"])
        self.assertEqual(dump(self.recording, "--no-demangle").names[0],
                         "_Z5pearsv [or _Z6applesv]")


class Stubs(NamingCase):
    SOURCE = """
        #include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        void *volatile taken;
        int main(int argc, char **argv)
        {
            taken = getpid;
            return puts(argv[0]) + getpid() + strlen(argv[1]) + getppid();
        }"""

    def callees(self, app):
        code = run("objdump", "--disassemble=main", "--no-show-raw-insn", app.path)
        return [int(target, 16) for target in re.findall(r"call +([0-9a-f]+) <(?!__x86)", code)]

    def test_stubs_of_every_linker(self):
        expected = ["puts@plt", "getpid@plt", "strlen@plt", "getppid@plt"]
        m32 = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]
        for flags in ([], ["-no-pie"], ["-fcf-protection", "-Wl,-z,ibtplt"], ["-fuse-ld=gold"],
                      ["-fuse-ld=lld"], ["-fuse-ld=mold"], m32, [*m32, "-fno-pie", "-no-pie"]):
            with self.subTest(flags=flags):
                app = self.build(*flags, source=self.SOURCE)
                addresses = [target + at for at in (0, 5) for target in self.callees(app)]
                self.assertEqual(self.names(app, addresses), expected * 2)
                run("strip", app.path)
                self.assertEqual(self.names(app, addresses), expected * 2)
                header = re.search(r"\.plt +PROGBITS +(\w+)", run("readelf", "-SW", app.path))[1]
                self.assertEqual(self.names(app, [int(header, 16) + 8]), [".plt"])

    def test_a_stub_for_an_indirect_function(self):
        app = self.build("-static", source=self.SOURCE)
        self.assertEqual(self.names(app, self.callees(app)),
                         ["puts", "getpid", "strlen@plt", "getppid"])


class Demangling(NamingCase):
    def test_cpp(self):
        app = self.build(compiler="g++", suffix=".cc", source="""
            namespace shapes {
            template <class T> struct Box { __attribute__((noipa)) T area(T n) { return n * n; } };
            }
            int *volatile kept;
            int main(int argc, char **) { kept = new int(shapes::Box<int>().area(argc)); }""")
        stub = int(re.search(r"(\w+) <_Znwm@plt>:", run("objdump", "-d", app.path))[1], 16)
        symbol = "_ZN6shapes3BoxIiE4areaEi"
        self.assertEqual(self.names(app, [app[symbol], stub]),
                         ["shapes::Box<int>::area", "operator new@plt"])
        self.assertEqual(dump(self.recording, "--no-demangle").names, [symbol, "_Znwm@plt"])

    def test_both_manglings_of_rust(self):
        source = self.write("app.rs", """
            #![no_std]
            pub mod shapes {
                pub struct Square(pub u64);
                impl Square { #[inline(never)] pub fn area(&self) -> u64 { self.0 * self.0 } }
            }""")
        for flags, prefix, name in (([], "_ZN", "app::shapes::Square::area"),
                                    (["-Csymbol-mangling-version=v0"], "_R",
                                     "<app::shapes::Square>::area")):
            run("/usr/bin/rustc", "-O", "--crate-type=lib", "--emit=obj", "-o", self.dir / "app.o",
                *flags, source)
            run("gcc", "-shared", "-o", self.dir / "app", self.dir / "app.o")
            app = Program(self.dir / "app")
            symbol = next(symbol for symbol in app.symbols if "area" in symbol)
            self.assertTrue(symbol.startswith(prefix), symbol)
            self.assertEqual(self.names(app, [app[symbol]]), [name])
            self.assertEqual(dump(self.recording, "--no-demangle").names, [symbol])

    def test_long_names_are_demangled_and_endless_ones_left_alone(self):
        long = "_ZN" + "9namespace" * 300 + "1fEv"
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        doubling = "_Z1fI1PIiiE" + "".join(f"S0_IS{d}_S{d}_E" for d in digits[1:]) + "Evv"
        deep = "_Z1fI" + "P" * 8000 + "iEvv"
        names = [long, doubling, deep, "_Znonsense"]
        app = self.build("-shared", "-nostdlib", suffix=".s",
                         source="".join(f"{name}: ret; .size {name}, 1\n" for name in names))
        self.assertEqual(self.names(app, map(app.__getitem__, names)),
                         ["namespace::" * 300 + "f", *names[1:]])


class Damage(NamingCase):
    def damaged(self, app, change):
        """Records a damaged program beside a sound one. Returns the names of the first."""
        sound = shutil.copy(app.path, self.dir / "sound")
        image = bytearray(app.path.read_bytes())
        change(image)
        app.path.write_bytes(image)
        offset = app.offset(app["private_work"])
        recorder = self.recorder()
        recorder.tell(f"file 0 {app.path}", f"file 0 {app.path}", f"file 0 {sound}",
                      *samples(0, [offset]), *samples(2, [offset]))
        self.assert_one_warning(recorder.finish(), f"{app.path} has a damaged")
        self.assertEqual(dump(self.recording).names,
                         [f"app+{app['private_work']:#x}", "private_work"])

    def test_a_truncated_file(self):
        self.damaged(self.build(), lambda image: image.__delitem__(slice(len(image) - 900, None)))

    def test_a_file_cut_within_its_header(self):
        self.damaged(self.build(), lambda image: image.__delitem__(slice(20, None)))

    def test_an_overwritten_symbol_table(self):
        app = self.build()
        offset, size = app.section(".symtab")
        self.damaged(app, lambda image: struct.pack_into("48s", image, offset + size - 48,
                                                         b"\xff" * 48))

    def test_mini_debug_info_that_is_not_xz(self):
        app = self.build()
        run("objcopy", "-S", f"--add-section=.gnu_debugdata={self.dir}/app.c", app.path)
        self.assertEqual(self.names(app, [app["main"]]), [f"app+{app['main']:#x}"])
        self.assert_one_warning(self.messages, "damaged MiniDebugInfo")

    def test_a_file_that_could_not_be_opened(self):
        recorder = self.recorder()
        recorder.tell("file 0 /gone/libgone.so (deleted)", *samples(0, [0x1234]))
        recorder.finish()
        self.assertEqual(dump(self.recording).names, ["libgone.so+0x1234"])


class Elsewhere(NamingCase):
    def test_other_files_at_the_same_paths_change_nothing(self):
        app = self.build()
        self.record(app, [app["mark"], app["main"]])
        before = dump(self.recording)
        self.assertEqual(before.names, ["private_work", "main"])
        self.build(source=C_PROGRAM.replace("private_work", "impostor"))
        self.assertEqual(dump(self.recording), before)
        after = dump(self.recording, "--lines", "--inline")
        self.assertEqual(after.stacks, before.stacks)
        self.assert_one_warning(after.messages, "not from the recorded build")
        app.path.unlink()
        self.assertEqual(dump(self.recording), before)

    def test_every_epoch_has_its_names(self):
        app = self.build()
        recorder = self.recorder()
        first, second = (samples(0, [app.offset(app[name])]) for name in ("main", "mark"))
        recorder.tell(f"file 0 {app.path}", *first, "epoch", *second, *first,
                      f"file 0 {app.path}", *samples(1, [app.offset(app["public_work"])]))
        recorder.finish()
        self.assertEqual(dump(self.recording).names,
                         ["main", "private_work", "main", "public_work"])

    def test_the_header_has_the_build_ids_of_files_and_vdso_and_names_the_kernel(self):
        app = self.build()
        self.record(app, [app["main"]])
        header = run(os.environ["STACKWELL"], "report", "--header", "-i", self.recording)
        with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
            start, end = (int(word, 16) for word in
                          re.search(r"^(\w+)-(\w+) .*\[vdso\]", maps.read(), re.M).groups())
            vdso = Program(self.write("vdso", os.pread(memory.fileno(), end - start, start)))
        for name, build_id in (str(app.path), app.build_id), ("[vdso]", vdso.build_id):
            self.assertIn(build_id, next(line for line in header.splitlines() if name in line))
        self.assertIn("[kernel.kallsyms]", header)
