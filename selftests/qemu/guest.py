# SPDX-License-Identifier: GPL-2.0
"""Run one shell command in a QEMU guest, and tell whether the kernel survived it.

The guest has four links to the host: the console carries the kernel's log, ttyS1 the
handshake and the exit status, ttyS2 an interactive shell, and a virtio port the
command's output.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import initramfs

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
BUILD = Path(os.environ.get("PAGECACHETOP_BUILD", SOURCE / "build")).resolve()

DISKS = ["vda", "vdb", "vdc", "vdd", "vde", "vdf"]
PERSISTENT_RAM = "16M!256M"  # /dev/pmem0, for DAX
DISK_BYTES = 4 << 30  # sparse; selftests/lib/make-image makes filesystems of this size
# RAM that a guest gets when it loads virtio_mem, with a large hole below it.
LATE_RAM, LATE_RAM_AT, MAX_MEMORY = "128M", 120 << 30, "128G"
BOOT_SECONDS = 900
RESUME_SECONDS = 120
POLL_SECONDS = 0.05

KERNEL_REPORT = re.compile(
    r"WARNING:|\bBUG\b|\bOops\b|Kernel panic|general protection fault|UBSAN:|"
    r"INFO: task .* blocked|INFO: .* stalls?\b|INFO: trying to register|"
    r"Busy inodes after unmount|unreferenced object")

# Linux 6.12 counts its fair server as a task that is left on a dying CPU, just before it
# stops that server. The warning is false only if the CPU's stopper is the one task that it lists.
FALSE_REPORT = re.compile(
    r"WARNING: [^\n]* sched_cpu_dying\+(?=(?:(?!enqueued tasks).)*enqueued tasks \(2 total\):\n"
    r"[^\n]*name: migration/\d+\n(?![^\n]*pid: ))", re.DOTALL)


class GuestError(Exception):
    """The guest hung or died, or its kernel reported a bug."""


def have_kvm() -> bool:
    """/dev/kvm alone is not enough: without VMX or SVM it runs no stock kernel."""
    return (os.access("/dev/kvm", os.R_OK | os.W_OK) and
            bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())))


def fetch(kernel: str) -> Path:
    result = subprocess.run([HERE / "fetch", kernel], stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise GuestError(f"cannot fetch {kernel}")
    return Path(result.stdout.strip())


def option(path: Path) -> str:
    """A path as the value of a QEMU option."""
    return str(path).replace(",", ",,")


@dataclass
class Job:
    command: str
    timeout: float = 600
    output_extends_timeout: bool = False
    results: Path | None = None
    interactive: bool = False
    load_module: bool = True


class Machine:
    """A running QEMU."""

    def __init__(self, process: "subprocess.Popen[bytes]", control: socket.socket, work: Path):
        self.process = process
        self.control = control
        self.work = work
        self.received = ""

    def log(self) -> str:
        path = self.work / "console"
        return path.read_text(errors="replace") if path.exists() else ""

    def check_log(self) -> None:
        lines = FALSE_REPORT.sub("", self.log()).splitlines()
        for number, line in enumerate(lines):
            if KERNEL_REPORT.search(line):
                raise GuestError("the kernel reported a bug:\n" +
                                 "\n".join(lines[max(number - 3, 0):number + 200]))

    def fail(self, cause: str) -> GuestError:
        return GuestError("\n".join([f"{cause}; its log ends:", *self.log().splitlines()[-200:]]))

    def expect(self, pattern: str, timeout: float,
               meanwhile: Callable[[], bool | None] = lambda: None) -> re.Match[str]:
        """Wait for a line on the control port. A true meanwhile() restarts the timeout."""
        deadline = time.monotonic() + timeout
        while not (match := re.search(f"^{pattern}\n", self.received, re.MULTILINE)):
            if time.monotonic() > deadline:
                self.show_tasks()
                raise self.fail(f"the guest hung: no response in {timeout:g} s")
            try:
                if select.select([self.control], [], [], POLL_SECONDS)[0]:
                    data = self.control.recv(4096)
                    if not data:
                        raise ConnectionResetError
                    self.received += data.decode(errors="replace")
                if meanwhile():
                    deadline = time.monotonic() + timeout
            except ConnectionError:
                self.check_log()
                raise self.fail("the guest died") from None
        return match

    def monitor(self, command: str) -> str:
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(BOOT_SECONDS)
            monitor.connect(str(self.work / "monitor"))
            monitor.sendall(command.encode() + b"\n")
            reply = b""
            while reply.count(b"(qemu) ") < 2 and (data := monitor.recv(4096)):
                reply += data
            return reply.decode(errors="replace")

    def show_tasks(self) -> None:
        """Have the kernel log its blocked tasks and what each CPU is doing."""
        with contextlib.suppress(OSError):
            for key in "9wl":
                self.monitor(f"sendkey alt-sysrq-{key}")
                time.sleep(1)


@dataclass
class Guest:
    name: str
    memory: str = "1G"
    cpus: int = 2
    icount: bool = False
    append: str = ""
    # Its emulated CPUs share one thread of the host, and so never spin for each other.
    take_turns: bool = False

    def __post_init__(self) -> None:
        self.kernel = fetch(self.name)
        self.release = (self.kernel / "release").read_text().strip()
        self.servers = fetch("servers") / "usr/bin"
        self.postgres = fetch("postgres")
        self.arm64 = "-arm64" in self.name
        self.userland = self.kernel / "userland" if self.arm64 else Path("/")
        self.build = BUILD / "arm64" if self.arm64 else BUILD
        self.qemu = fetch("qemu") / f"usr/bin/qemu-system-{'aarch64' if self.arm64 else 'x86_64'}"
        self.kvm = have_kvm() and not self.icount and not self.arm64

    def board(self) -> tuple[list[str], str]:
        """The QEMU arguments and kernel parameters that differ between architectures."""
        if self.arm64:
            # The keyboard is for SysRq.
            return (["-machine", "virt,gic-version=3", "-cpu", "neoverse-n1",
                     "-serial", "chardev:console", "-device", "virtio-keyboard-pci",
                     "-device", "pci-serial-4x,chardev2=control,chardev3=shell"],
                    "console=ttyAMA0")
        # The default machine routes interrupts by a loop in ACPI, which takes KASAN minutes.
        return (["-machine", "q35,sata=off,smbus=off", "-serial", "chardev:console",
                 "-serial", "chardev:control", "-serial", "chardev:shell"],
                f"console=ttyS0 tsc=reliable no_timer_check memmap={PERSISTENT_RAM}")

    def hardware(self) -> list[str]:
        """The QEMU arguments that a saved guest depends on."""
        if self.kvm:
            cpu = ["-accel", "kvm", "-cpu", "host", "-smp", str(self.cpus)]
        elif self.icount:
            cpu = ["-accel", "tcg", "-icount", "shift=0,sleep=off", "-smp", "1"]
        else:
            cpu = ["-smp", str(self.cpus)]
        board, cmdline = self.board()
        cmdline += (" loglevel=5 panic=-1 oops=panic sysrq_always_enabled mitigations=off "
                    "cryptomgr.notests swiotlb=noforce " + self.append)
        # QEMU 10.0 aborts while it saves a guest, unless the largest memory comes first.
        args = [str(self.qemu), *board, "-machine", "memory-backend=ram",
                "-object", f"memory-backend-ram,id=ram,size={self.memory}",
                "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
                "-nic", "none", "-m", f"{self.memory},maxmem={MAX_MEMORY}", *cpu,
                "-kernel", str(self.kernel / "vmlinux"), "-append", cmdline,
                "-device", "virtio-serial-pci,max_ports=2",
                "-device", "virtserialport,chardev=output,nr=1"]
        # Otherwise it would look for its firmware in the machine's /usr/share.
        for firmware in "qemu", "seabios":
            args += ["-L", str(self.qemu.parents[1] / "share" / firmware)]
        for disk in DISKS:
            args += ["-device", f"virtio-blk-pci,drive={disk},num-queues=1"]
        for share in "root", "job", "results":
            args += ["-device", f"virtio-9p-pci,fsdev={share},mount_tag={share}"]
        return args + [
            "-object", f"memory-backend-ram,id=late,size={LATE_RAM}", "-device",
            f"virtio-mem-pci,memdev=late,requested-size={LATE_RAM},memaddr={LATE_RAM_AT}"]

    @contextlib.contextmanager
    def start(self, job: Job, extra: list[str]) -> Iterator[Machine]:
        with tempfile.TemporaryDirectory(prefix="pagecachetop-guest.") as name:
            work = Path(name)
            results = job.results or work / "results"
            results.mkdir(parents=True, exist_ok=True)
            self.write_job(job, work / "job")
            (work / "output").touch()
            ours, theirs = socket.socketpair()
            if not self.kvm and not self.icount:
                extra = [*extra, "-accel", f"tcg,thread={'single' if self.take_turns else 'multi'}"]
            args = self.hardware() + extra + [
                "-monitor", f"unix:{option(work)}/monitor,server=on,wait=off",
                "-chardev", f"file,id=console,path={option(work)}/console",
                "-chardev", f"file,id=output,path={option(work)}/output",
                "-chardev", f"socket,id=control,fd={theirs.fileno()}",
                "-chardev", "stdio,id=shell,signal=off" if job.interactive else "null,id=shell",
                "-fsdev", "local,id=root,path=/,security_model=none,readonly=on,multidevs=remap",
                "-fsdev", f"local,id=job,path={option(work)}/job,security_model=none,readonly=on",
                "-fsdev", f"local,id=results,path={option(results)},security_model=none"]
            for disk in DISKS:
                with (work / disk).open("wb") as image:
                    image.truncate(DISK_BYTES)
                args += ["-drive", f"if=none,id={disk},file={option(work / disk)},format=raw,"
                                   "cache=unsafe,discard=unmap"]
            # setpriv ends QEMU even if this process is killed.
            with ours, theirs, subprocess.Popen(
                    ["setpriv", "--pdeathsig=KILL", *args], pass_fds=[theirs.fileno()],
                    stdin=None if job.interactive else subprocess.DEVNULL) as process:
                theirs.close()
                machine = Machine(process, ours, work)
                try:
                    yield machine
                finally:
                    # Only a QEMU that exits in order restores the terminal.
                    process.send_signal(signal.SIGTERM if job.interactive else signal.SIGKILL)
                    if job.results:
                        (job.results / "console.log").write_text(machine.log())

    def write_job(self, job: Job, directory: Path) -> None:
        module = BUILD / self.release / "pagecache_trace.ko"
        terminal = shutil.get_terminal_size()
        exported = {
            "HOME": "/root",
            "LANG": "C.UTF-8",
            "TERM": os.environ.get("TERM", "dumb") if job.interactive else "dumb",
            "PATH": f"{self.build}/tools:{self.build}/selftests/helpers:"
                    f"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:{self.servers}",
            "RESULTS": "/run/results",
            "PAGECACHETOP_BUILD": str(self.build),
            "PAGECACHETOP": f"{self.build}/tools/pagecachetop",
            "PAGECACHE_TRACE_KO": str(module),
            "PAGECACHE_TEST_POSTGRES": str(self.postgres),
            "PAGECACHE_TEST_RUNTIMES": str(self.servers.parents[2] / "runtimes"),
            "PAGECACHE_TEST_DISKS": " ".join(f"/dev/{disk}" for disk in DISKS),
            "PAGECACHE_TEST_GUEST": "kvm" if self.kvm else "icount" if self.icount else "tcg",
        }
        private: dict[str, object] = {
            "GUEST_TIME": int(time.time()) + 1,
            "GUEST_KERNEL": self.kernel,
            "GUEST_USERLAND": self.userland,
            "GUEST_RELEASE": self.release,
            "GUEST_DIRECTORY": SOURCE,
            "GUEST_LOAD": module if job.load_module and module.exists() else "",
            "GUEST_INTERACTIVE": "yes" if job.interactive else "",
            "GUEST_LINES": terminal.lines,
            "GUEST_COLUMNS": terminal.columns,
        }
        directory.mkdir()
        shutil.copy(HERE / "guest-init", directory / "init")
        (directory / "command").write_text(job.command + "\n")
        (directory / "environment").write_text("".join(
            f"{'export ' * (key in exported)}{key}={shlex.quote(str(value))}\n"
            for key, value in [*exported.items(), *private.items()]))

    def boot_arguments(self) -> list[str]:
        """Arguments that bring a guest to the point where it waits for its job.

        An emulated boot takes many seconds, so the first one of each
        configuration is saved, and the others resume from it.
        """
        sources = [] if self.kvm or self.icount or self.arm64 else [initramfs.STALE_INT3]
        digest = hashlib.sha256(repr([
            self.hardware(), initramfs.INIT.read_text(), initramfs.MODULES,
            [file.read_text() for source in sources for file in sorted(source.iterdir())],
            self.qemu.stat().st_mtime]).encode())
        directory = self.kernel / "boot" / digest.hexdigest()[:16]
        directory.mkdir(parents=True, exist_ok=True)
        image, saved, partial = (directory / name for name in ("initramfs", "saved", "partial"))
        args = ["-initrd", str(image)]

        with (directory / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not image.exists():
                initramfs.build(self.kernel, self.userland, sources, partial)
                partial.rename(image)
            if self.kvm or self.icount:
                return args
            if not saved.exists():
                self.save(args, partial)
                partial.rename(saved)
        return args + ["-incoming", f"exec:cat {shlex.quote(str(saved))}"]

    def save(self, args: list[str], path: Path) -> None:
        # QEMU 10.0 can abort if one CPU maps a PCI device while another uses any device.
        # A guest maps them all while it boots.
        with replace(self, take_turns=True).start(Job(""), args) as machine:
            machine.expect("ready", BOOT_SECONDS)
            machine.check_log()
            machine.monitor("migrate_set_parameter max-bandwidth 100G")
            machine.monitor(f'migrate "exec:cat >{shlex.quote(str(path))}"')
            while "completed" not in (status := machine.monitor("info migrate")):
                if "failed" in status:
                    raise GuestError(f"cannot save the booted guest to {path}")
                time.sleep(POLL_SECONDS)
            machine.monitor("quit")
            machine.process.wait()

    def run(self, job: Job, write: Callable[[bytes], object]) -> int:
        """Pass the job's output to write(), and return its exit status."""
        if not (self.userland / initramfs.BUSYBOX).exists():
            raise GuestError("busybox is missing; install busybox-static")
        args = self.boot_arguments()
        with self.start(job, args) as machine, (machine.work / "output").open("rb") as output:
            if "-incoming" not in args:
                machine.expect("ready", BOOT_SECONDS)
            # What is sent before the saved state is loaded gets lost, so repeat it.
            machine.expect("running", RESUME_SECONDS, lambda: machine.control.sendall(b"\n"))

            def relay() -> bool:
                if data := output.read():
                    write(data)
                return bool(data) and job.output_extends_timeout

            try:
                status = machine.expect(r"exit (\d+)", job.timeout, relay)
            finally:
                relay()
            machine.check_log()
            return int(status[1])
