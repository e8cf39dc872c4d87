# SPDX-License-Identifier: GPL-2.0
"""Run an installed kselftest tree in a guest, and report on each program as it ends."""

import shlex
import threading
import time
from pathlib import Path

from guest import Guest, GuestError, Job
from tap import RunnerOutput, Tally

COLLECTION = "pagecache"
# Longer than the timeout of one case, after which the harness prints a line.
SILENT_SECONDS = 700.0
DIAGNOSTIC_LINES = 300
# Periodic writeback and proactive compaction would clean or move the pages that a case laid out.
# A writeback interval of 0 would wake the flusher as soon as a device has a dirty page.
QUIET = "".join(f"[ ! -e /proc/sys/vm/{name} ] || echo {value} >/proc/sys/vm/{name}; "
                for name, value in [("dirty_writeback_centisecs", 24 * 3600 * 100),
                                    ("compaction_proactiveness", 0)])


class Scoreboard:
    def __init__(self) -> None:
        self.total = Tally()
        self.lock = threading.Lock()

    def record(self, label: str, tally: Tally, seconds: float | None = None) -> None:
        took = "" if seconds is None else f" ({seconds:.0f} s)"
        with self.lock:
            self.total.add(tally, label)
            print(f"{'FAIL' if tally.failed else 'ok':4} {label}: {tally}{took}",
                  *(f"     {line}" for line in tally.diagnostics[:DIAGNOSTIC_LINES]),
                  sep="\n", flush=True)

    def record_error(self, label: str, error: str) -> None:
        cause, *details = error.splitlines()
        self.record(label, Tally(failed=[cause.rstrip(":")], diagnostics=[cause, *details]))

    def close(self) -> int:
        """Print the summary, and return the exit status."""
        for name in self.total.skipped:
            print(f"skipped: {name}")
        for name in self.total.failed:
            print(f"failed: {name}")
        print(self.total)
        return 1 if self.total.failed or not self.total.passed else 0


def list_programs(tree: Path) -> list[str]:
    return [line.removeprefix(f"{COLLECTION}:")
            for line in (tree / "kselftest-list.txt").read_text().split()]


def run(guest: Guest, tree: Path, programs: list[str], logs: Path, board: Scoreboard,
        silent_seconds: float = SILENT_SECONDS) -> None:
    runner = [str(tree / "run_kselftest.sh"), *(f for name in programs
                                                for f in ("-t", f"{COLLECTION}:{name}"))]
    # The tests find the tool and the module beside themselves, as on any other machine.
    # A module that cannot be unloaded afterwards has leaked a reference.
    job = Job(f"{QUIET}unset PAGECACHETOP PAGECACHE_TRACE_KO; {shlex.join(runner)} && "
              "{ [ ! -d /sys/module/pagecache_trace ] || rmmod pagecache_trace; }",
              timeout=silent_seconds, output_extends_timeout=True, results=logs,
              load_module=False)
    output = RunnerOutput(programs)
    started: float | None = None
    logs.mkdir(parents=True, exist_ok=True)

    with (logs / "output.tap").open("wb", buffering=0) as log:
        def receive(data: bytes) -> None:
            nonlocal started
            log.write(data)
            started = started or time.monotonic()
            for name, tally in output.feed(data):
                board.record(f"{guest.name} {name}", tally, time.monotonic() - started)
                started = time.monotonic()

        try:
            if status := guest.run(job, receive):
                last = (logs / "output.tap").read_text(errors="replace").splitlines()[-3:]
                board.record_error(guest.name, "\n".join(
                    [f"the runner or rmmod exited with {status}:", *last]))
        except GuestError as error:
            board.record_error(guest.name, str(error))
    for name, tally in output.finish():
        board.record(f"{guest.name} {name}", tally)
