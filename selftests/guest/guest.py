# SPDX-License-Identifier: GPL-2.0
"""Boots one throwaway guest, runs a command in it, and judges the run."""

import contextlib
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import builds
import initramfs
import kernels
from debian import CACHE, TOP, Failure
from machines import MACHINES, Machine
from turns import turn

KERNEL_ARGUMENTS = ("panic=-1", "oops=panic", "panic_on_warn=1", "loglevel=5", "mitigations=off",
                    "tsc=reliable", "no_timer_check", "cryptomgr.notests", "log_buf_len=1M",
                    "init_on_alloc=0")
KERNEL_REPORT = re.compile(
    r"WARNING:(?! nvram corruption)"  # QEMU's pseries has an empty one.
    r"|\bBUG\b|Oops|UBSAN:|Kernel panic|Call [Tt]race:|INFO: task .* blocked"
    r"|rcu: INFO:|page allocation failure|unreferenced object|Out of memory")
# A use after free of a small object, such as a return probe's record, then faults without KASAN.
SLAB_POISONING = "slub_debug=P,kmalloc-64"
SKIPPED_TEST = re.compile(r"^[# ]*ok .*# SKIP.*", re.M | re.I)


@dataclass
class Guest:
    kernel: str = "6.12"
    arch: str = "x86_64"
    cpus: int = 2
    nodes: int = 1
    memory: str = "1G"
    icount: bool = False
    parallel: bool = False
    systemd: bool = False
    timeout: float = 300
    share: Path = builds.BUILD / "share"
    root: Path | None = None
    module: bool = True
    programs: bool = True
    make_variables: list[str] = field(default_factory=list)
    qemu_arguments: list[str] = field(default_factory=list)
    kernel_arguments: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.kernel == Guest.kernel:
            self.kernel = self.machine.only_kernel or self.kernel

    @property
    def machine(self) -> Machine:
        return MACHINES[self.arch]

    @property
    def log(self) -> Path:
        return builds.BUILD / f"guest-{self.arch}-{self.kernel}.log"

    def build(self) -> list[Path]:
        """Builds what the guest will run, and returns the kernel modules."""
        modules = []
        if self.module:
            kernel = kernels.find(self.kernel, self.machine)
            modules = builds.modules(self.machine, kernel, self.make_variables)
        if self.programs:
            builds.programs(self.machine)
        return modules

    def run(self, command: list[str], show: Callable[[bytes], object] | None = None) -> int:
        """Returns the command's status, or raises Failure. No command gives a shell.

        The command's standard output goes to `show`, or else to ours."""
        modules = self.build()
        kernel = kernels.find(self.kernel, self.machine)
        self.share.mkdir(parents=True, exist_ok=True)
        builds.BUILD.mkdir(exist_ok=True)

        with tempfile.TemporaryDirectory(prefix="stackwell-guest-") as name:
            control = Path(name)
            for file in ("stdout", "stderr", "console", "dmesg", "leaks", "status"):
                (control / file).touch()
            (control / "command").write_text(shlex.join(command))
            initramfs.write(control / "initramfs", self.machine, kernel, modules, self.settings())
            qemu = self.qemu_command(kernel, control, interactive=not command)
            with turn():
                (control / "now").write_text(str(int(time.time())))
                if command:
                    finished = self.follow(qemu, control, show or write_output)
                else:
                    finished = subprocess.run(qemu).returncode == 0
            return self.judge(control, finished)

    def settings(self) -> dict[str, str]:
        programs = builds.programs_folder(self.machine)
        root = self.root or self.machine.root()
        return {
            "ROOT": str(root), "TOP": str(TOP), "HOME": "/root", "LANG": "C.UTF-8",
            "DIRECTORY": str(Path.cwd() if root == Path("/") else TOP),
            "PATH": f"{programs}/reader:{programs}/selftests:/usr/local/bin:/usr/sbin:/usr/bin",
            "STACKWELL": f"{programs}/reader/stackwell", "STACKWELL_GUEST": self.kernel,
            "STACKWELL_WORKLOADS": f"{programs}/selftests", "STACKWELL_CACHE": str(CACHE),
            "SYSTEMD": "yes" * self.systemd,
        }

    def qemu_command(self, kernel: kernels.Kernel, control: Path, interactive: bool) -> list[str]:
        machine = self.machine
        parallel = not self.icount and (
            self.parallel or self.kernel == "debug" or machine.needs_parallel_cpus)
        arguments = [f"console={machine.console}", *machine.kernel_arguments, *KERNEL_ARGUMENTS,
                     *self.kernel_arguments]
        if not self.icount:  # It would add to what is measured.
            arguments.append(SLAB_POISONING)
        command = [
            "setpriv", "--pdeathsig", "KILL",
            *machine.emulator(), "-nodefaults", "-no-reboot", "-display", "none",
            "-accel", f"tcg,thread={'multi' if parallel else 'single'}",
            *self.topology(), "-m", self.memory,
            "-kernel", str(kernel.image), "-initrd", f"{control}/initramfs",
            "-append", " ".join(arguments),
            "-serial", "mon:stdio" if interactive else f"file:{control}/console",
        ]
        if self.icount:
            command += ["-icount", "shift=0,sleep=off"]
        for tag, path, mode in (("host", Path("/"), ",readonly=on"), ("control", control, ""),
                                ("share", self.share.resolve(), "")):
            command += ["-fsdev", f"local,id={tag},path={str(path).replace(',', ',,')},"
                        f"security_model=none,multidevs=remap{mode}",
                        "-device", f"virtio-9p-{machine.bus},fsdev={tag},mount_tag={tag}"]
        return command + self.qemu_arguments

    def topology(self) -> list[str]:
        """QEMU's arguments for the CPUs and the NUMA nodes, which share CPUs and memory evenly."""
        cpus = 1 if self.icount or self.machine.has_one_cpu else self.cpus
        if self.nodes == 1:
            return ["-smp", str(cpus)]
        size = re.fullmatch(r"(\d+)([MG]?)", self.memory.upper())
        if not size or cpus % self.nodes:
            raise Failure(f"{self.nodes} nodes cannot share {cpus} CPU(s) and {self.memory}")
        kibibytes = int(size[1]) << (20 if size[2] == "G" else 10)
        each = cpus // self.nodes
        arguments = ["-smp", f"{cpus},sockets={self.nodes}"]
        for node in range(self.nodes):
            arguments += [
                "-object", f"memory-backend-ram,id=node{node},size={kibibytes // self.nodes}K",
                "-numa", f"node,memdev=node{node},cpus={node * each}-{(node + 1) * each - 1}"]
        return arguments

    def follow(self, qemu: list[str], control: Path, show: Callable[[bytes], object]) -> bool:
        """Passes on the command's output while the guest runs. False if it ran out of time."""
        deadline = time.monotonic() + self.timeout
        with (open(control / "stdout", "rb") as output, open(control / "stderr", "rb") as errors,
              subprocess.Popen(qemu, stdin=subprocess.DEVNULL, start_new_session=True) as process):
            try:
                favour(process.pid)
                while time.monotonic() < deadline:
                    status = process.poll()
                    show(output.read())
                    sys.stderr.buffer.write(errors.read())
                    sys.stderr.flush()
                    if status:
                        raise Failure(f"QEMU ended with status {status}")
                    if status == 0:
                        return True
                    time.sleep(0.1)
                return False
            finally:
                process.kill()

    def judge(self, control: Path, finished: bool) -> int:
        console, dmesg, leaks, output, status = (
            (control / name).read_text(errors="replace")
            for name in ("console", "dmesg", "leaks", "stdout", "status"))
        log = f"{console}\n{dmesg}\n{leaks}"
        self.log.write_text(log)
        if report := KERNEL_REPORT.search(log):
            lines = log[log.rfind("\n", 0, report.start()) + 1:].splitlines()
            cause = "the kernel reported a fault:\n" + "\n".join(lines[:80])
        elif not finished:
            cause = f"the guest was still running after {self.timeout:g} s"
        elif not status:
            cause = f"the guest ended before its command did:\n{console[-2000:]}"
        elif skipped := SKIPPED_TEST.search(output):
            cause = f"a test was skipped: {skipped.group()}"
        else:
            return int(status)
        raise Failure(f"{cause}\nThe kernel's log is in {self.log}")


def favour(session: int) -> None:
    """A guest is timed by the host's clock, so it comes before builds, where that is allowed."""
    with contextlib.suppress(OSError):
        Path(f"/proc/{session}/autogroup").write_text("-12")


def write_output(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
