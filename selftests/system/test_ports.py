# SPDX-License-Identifier: GPL-2.0
# fetch: java
# fetch: armhf
"""What every architecture has to get right, and what only some have."""

import platform
import re
from pathlib import Path

from interpreters import PythonTest, RubyTest
from java_runs import RUNGS, JavaTest, fetched
from support import BUILT, TWIGS_AND_SPIN, RecordTest, rungs

DEPTH = 10000
MACHINE = platform.machine()
# On ppc64le, _start jumps and does not call. On mips it has another underscore.
PROCESS = r"(_?_start;)?__libc_start_main;__libc_start_call_main;main"
# Debian has no names for the inside of its 32-bit C library.
NARROW_PROCESS = r"_start;__libc_start_main;[^;]+;main"
# In ld.so, leaves keep the frame pointer of a caller that uses alloca() where no walk can see it.
FRAME_POINTER_IN_FPR = re.compile(r"\[broken: unknown register\];(?!variable_frame)[^;]+;[^;]+")
# A few instructions have no chain: the switch of stacks, and a call from a half-realigned main().
BETWEEN_FRAMES = re.compile(r"\[broken: unsupported rule\];(set|swap)context"
                            r"|\[broken: unknown register\];main;__x86\.get_pc_thunk\.bx")
# On 32-bit arm these keep their return address in the context, and not on the stack.
ARM_CONTEXTS = re.compile(r"\[broken: [a-z ]+\];(get|set)context(;[^;]+){0,3}")
DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=500", "status=none"]


class PortTest(RecordTest):
    def assert_deep_ladder(self, program, root, options="-e cpu-clock:u -F 49", rare_tip=r"(?!)"):
        """Most stacks end in twigs and `spin`. The others may end as `rare_tip` says."""
        self.set_parameter("max_stack", 2 * DEPTH)
        if MACHINE in ("ppc64le", "s390x"):  # Until its table is loaded, each copy has 1 to 2 MB.
            options += " -m 64M"
        self.record(options, BUILT / program, DEPTH, "600ms")
        stacks, tips = self.spinning(), []
        for stack in stacks:
            before, found, after = stack.partition(f";{rungs(DEPTH)}work;")
            self.assertTrue(found, f"{stack[:200]} ... {stack[-200:]}")
            self.assertRegex(before, f"^{root}$")
            if not re.fullmatch(rare_tip, after):
                self.assertTrue(TWIGS_AND_SPIN.fullmatch(after), after)
                tips.append(after)
        self.assertGreater(len(tips), len(stacks) / 2)

    def assert_shapes(self, program, process):
        self.lift_brake()
        summary = self.record("-e cpu-clock:u -F 199", BUILT / program, 200)
        stacks = [stack.partition(";")[2] for stack, _ in self.folded()]
        library = r"([^;]+;)"
        for leaf, shape in (
                ("variable_frame;repeat;spin", f"{process};large_frame;"),
                ("await_signal", f"{process};signals;"),
                ("inner_handler;repeat;spin",
                 f"{process};signals;await_signal;{library}{{1,2}}outer_handler;raise;"
                 f"{library}{{2,6}}"),
                ("thread_main;repeat;spin", f"{library}{{2}}"),
                ("coroutine_main;repeat;spin", library),
                ("endless", f"{process};never_returns;")):
            found = [stack for stack in stacks if stack.endswith(leaf)]
            self.assertTrue(found, (leaf, stacks))
            for stack in found:
                self.assertRegex(stack, f"^{shape}{leaf}$")
        clock = [stack for stack in stacks if re.search("read_clock;.+;", stack)]
        self.assertTrue(clock, stacks)
        for stack in clock:
            self.assertRegex(stack, f"^{process};repeat;read_clock;")
        broken = [stack for stack in stacks
                  if "[broken" in stack and not BETWEEN_FRAMES.fullmatch(stack)]
        if MACHINE == "s390x":
            broken = [stack for stack in broken if not FRAME_POINTER_IN_FPR.fullmatch(stack)]
        if MACHINE.startswith(("arm", "aarch")):
            broken = [stack for stack in broken if not ARM_CONTEXTS.fullmatch(stack)]
        self.assertEqual(broken, [], summary)

    def assert_reads_zeros(self, options):
        self.record(options, *DD)
        stacks = [(stack, count) for stack, count in self.folded() if "vfs_read_[k]" in stack]
        total = sum(count for _, count in stacks)
        self.assertGreater(total, 5)
        for stack, _ in stacks:
            if ";dl_main;" not in stack:  # ld.so reads too, before main().
                self.assertRegex(stack, r"^dd;.*__libc_start_call_main;.*sys_read_\[k\];")
            self.assertNotRegex(stack, r"\[broken|\[unknown|perf_swevent")
            # Each clears memory in a function without a frame, whose caller must not be missed.
            self.assertNotRegex(stack, r"vfs_read_\[k\];(\w*clear_user|rep_stos)")
        self.assertGreater(sum(count for stack, count in stacks
                               if "vfs_read_[k];read_zero_[k]" in stack), total / 2)

    def assert_xz_is_whole(self, xz):
        self.lift_brake()
        summary = self.record("-e cpu-clock -F 199 --duration 5", "sh", "-c",
                              f"exec {xz} -T1 </dev/urandom >/dev/null")
        stacks = self.folded("--comm", "xz")
        broken = [(stack, count) for stack, count in stacks if "[broken" in stack
                  or "[truncated" in stack]
        total = sum(count for _, count in stacks)
        print(f"# {xz}: {sum(count for _, count in broken)} of {total} stacks are not whole")
        self.assertGreater(total, 300, summary)
        self.assertEqual([stack for stack, _ in broken if "[broken: bad" in stack], [])
        self.assertLessEqual(sum(count for _, count in broken), total / 100, broken)
        self.assertGreater(sum(count for stack, count in stacks if re.search(";(lib)?lzma", stack)),
                           total / 2, stacks)


class Port(PortTest):
    def test_the_ladder_is_exact_by_tables(self):
        self.assert_deep_ladder("ladder", PROCESS)

    def test_the_ladder_is_exact_by_frame_pointer(self):
        self.assert_deep_ladder("ladder-bare", "_start;main",
                                "--call-graph fp -e cpu-clock:u -F 49")

    def test_signals_threads_coroutines_and_odd_frames(self):
        self.assert_shapes("shapes", PROCESS)

    def test_a_system_call_joins_its_user_stack(self):
        self.assert_reads_zeros("-e cpu-clock -F 199")

    def test_the_stacks_of_debians_xz_are_whole(self):
        self.assert_xz_is_whole("xz")


class KernelProbes(PortTest):
    COMMAND = *DD[:3], "count=20", "status=none"

    def assert_callers(self, event, leaf):
        self.record(f"-e {event}", *self.COMMAND)
        stacks = self.folded("--kernel-only")
        self.assertGreaterEqual(sum(count for stack, count in stacks if re.fullmatch(
            rf"dd;([\w.]+_\[k];)+\w*sys_read_\[k]{leaf}", stack)), 20, stacks)

    if MACHINE == "riscv64":  # Its kernel keeps a function's first instructions for its tracer.
        def test_a_probe_that_hides_a_prologue_leaves_a_gap(self):
            self.assert_callers("kprobe:vfs_read+8", r";\[broken: frames missing];vfs_read_\[k]")
    else:
        def test_probes_of_a_function_have_its_callers(self):
            self.assert_callers("kprobe:vfs_read", r";vfs_read_\[k]")
            self.assert_callers("kretprobe:vfs_read", "")
            # This one is called through a pointer.
            self.assert_callers("kprobe:read_zero", r";vfs_read_\[k];read_zero_\[k]")

        def test_a_kretprobe_does_not_pass_for_a_caller(self):
            self.record("-e kretprobe:ksys_read,kprobe:vfs_read", *self.COMMAND)
            stacks = [stack for stack, _ in self.folded("--kernel-only", "--event=kprobe:vfs_read")
                      if "pread" not in stack]
            self.assertTrue(stacks)
            for stack in stacks:
                self.assertRegex(stack, r"(\[broken: [a-z ]+]|syscall\w*_\[k]|sys_read_\[k]);"
                                        r"ksys_read_\[k];vfs_read_\[k]$")


if MACHINE == "x86_64":
    class NarrowPrograms(PortTest):
        def test_the_ladder_is_exact_by_tables(self):
            self.assert_deep_ladder("ladder-32", NARROW_PROCESS)

        def test_the_ladder_is_exact_by_frame_pointer(self):
            """`spin` finds its own address before it makes a frame, and hides a twig till then.

            The recorder recovers that twig, and marks a gap since it has other calls too."""
            self.assert_deep_ladder("ladder-32-fp", r"\[broken: [a-z ]+\];[^;]+;main",
                                    "--call-graph fp -e cpu-clock:u -F 49",
                                    r"(twig_\w+;){0,8}\[broken: frames missing\];spin")

        def test_signals_threads_coroutines_and_odd_frames(self):
            self.assert_shapes("shapes-32", NARROW_PROCESS)

        def test_the_vdso_of_a_process_that_is_gone(self):
            """The command holds the recorder up until the program has exited."""
            self.lift_brake()
            summary = self.record("-e cpu-clock:u -F 199", "sh", "-c",
                                  f"kill -STOP $PPID; {BUILT}/shapes-32 100; kill -CONT $PPID")
            self.assertRegex("\n".join([summary, *(stack for stack, _ in self.folded())]),
                             f"\nshapes-32;{NARROW_PROCESS};signals;.*;inner_handler")

if MACHINE not in ("x86_64", "aarch64"):
    class Interpreters(PortTest):
        def test_the_summary_says_why_they_have_only_native_frames(self):
            self.assertIn("only on x86-64 and arm64",
                          self.record("-F 99", "python3", "-c", "sum(range(1000000))"))

if MACHINE == "mips64":
    class Mips(PortTest):
        def test_a_32_bit_program_has_its_sampled_address_and_a_reason(self):
            for program in "spin-32", "spin-n32":
                with self.subTest(program):
                    self.record("-e cpu-clock:u -F 99 --duration 1", BUILT / program)
                    self.assertEqual({stack for stack, _ in self.folded()},
                                     {f"{program};[broken: no unwind information];spin"})

        def test_without_tables_a_function_that_never_returns_ends_the_stack(self):
            self.record("--call-graph fp -e cpu-clock:u -F 199", BUILT / "shapes", 100)
            self.assertEqual({stack for stack, _ in self.folded() if stack.endswith(";endless")},
                             {"shapes;[broken: no unwind information];endless"})

        def test_a_system_call_has_the_frame_pointer_that_its_entry_does_not_save(self):
            """ld.so opens libraries from functions that use alloca()."""
            self.lift_brake()
            self.record("-e kmem:kmem_cache_alloc", "true")
            stacks = [stack for stack, _ in self.folded() if ";sys_openat_[k]" in stack]
            self.assertTrue(stacks)
            for stack in stacks:
                self.assertRegex(stack, "^true;__start;")

        def test_a_wait_is_walked_before_the_thread_runs_on(self):
            self.lift_brake()
            self.record("--off-cpu", "sh", "-c", "for i in 1 2 3 4 5; do sleep 0.05; done")
            stacks = [stack for stack, _ in self.folded() if "do_nanosleep" in stack]
            self.assertTrue(stacks)
            for stack in stacks:
                self.assertRegex(stack, "^sleep;[^;]+;__libc_start_main;.*;clock_nanosleep;")

if MACHINE == "aarch64":
    class Interpreter:
        def test_chains_moves_and_waits(self):
            for depth in 1, 1000:
                self.assert_exact(depth)
            self.assert_moves()
            self.assert_waits()

    class Python(Interpreter, PythonTest):
        COMMAND = ["python3", "-S"]

    class Ruby(Interpreter, RubyTest):
        COMMAND = ["ruby", "--disable-gems"]

    class Java(JavaTest):
        COMMAND = ["/usr/lib/jvm/default-java/bin/java"]

        def test_chains(self):
            self.lift_brake()
            for warm_depth in 0, RUNGS // 2, 2 * RUNGS:
                self.assert_chain(3000, warm_depth, "-F 19 --duration 1")

        def test_a_server(self):
            self.lift_brake()
            self.attach("-F 99 --duration 20", *self.workload("Server"))
            self.assert_whole_and_named("server")

    class Arm64(PortTest):
        def test_the_other_tests_have_signed_return_addresses(self):
            paciasp = bytes.fromhex("3f2303d5")
            self.assertIn(" paca ", Path("/proc/cpuinfo").read_text())
            for program in "ladder", "ladder-bare", "shapes":
                self.assertGreater((BUILT / program).read_bytes().count(paciasp), 5)

        def test_cycles_in_a_program(self):
            self.assert_deep_ladder("ladder", PROCESS, "-e cycles:u -c 20000000")

        def test_cycles_in_the_kernel(self):
            self.assert_reads_zeros("-e cycles -c 5000000")

    class ArmPrograms(PortTest):
        """None has call frame information. Those in Thumb code use Debian's stripped libc."""

        def setUp(self):
            super().setUp()
            self.armhf = fetched("armhf")
            for link, target in (("arm-linux-gnueabihf", self.armhf),
                                 ("ld-linux-armhf.so.3", self.armhf / "ld-linux-armhf.so.3")):
                Path("/lib", link).symlink_to(target)
                self.addCleanup(Path("/lib", link).unlink)

        def test_the_ladder_is_exact_in_thumb_code(self):
            self.assert_deep_ladder("ladder-thumb", NARROW_PROCESS)

        def test_the_ladder_is_exact_in_arm_code(self):
            self.assert_deep_ladder("ladder-arm", NARROW_PROCESS)

        def test_frame_pointers_lead_up_to_the_thumb_code_of_libc(self):
            self.assert_deep_ladder("ladder-arm-fp",
                                    r"\[broken: [a-z ]+\];__libc_start_call_main;main",
                                    "--call-graph fp -e cpu-clock:u -F 49")

        def test_signals_threads_coroutines_and_odd_frames(self):
            for program in "shapes-thumb", "shapes-arm":
                with self.subTest(program):
                    self.assert_shapes(program, NARROW_PROCESS)

        def test_the_stacks_of_debians_xz_are_whole(self):
            self.assert_xz_is_whole(self.armhf / "xz")
