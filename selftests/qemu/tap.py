# SPDX-License-Identifier: GPL-2.0
"""Count test cases in TAP. kselftest's runner exits 0 whatever happens, so this is the verdict."""

import re
from dataclasses import dataclass, field

PLAN = re.compile(r"1\.\.(\d+)(?: # SKIP *(.*))?")
RESULT = re.compile(r"(ok|not ok) \d+ *(?:- )?(.*?)(?: # (SKIP|XFAIL|XPASS|TODO)\b *(.*))?")
PROGRAM_END = re.compile(r"(ok|not ok) \d+ selftests: \S+: (\S+)(?: # (.*))?")


@dataclass
class Tally:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    diagnostics: list[str] = field(default_factory=list)

    def add(self, other: "Tally", prefix: str) -> None:
        self.passed += other.passed
        self.failed += [f"{prefix}: {name}" for name in other.failed]
        self.skipped += [f"{prefix}: {name}" for name in other.skipped]

    def __str__(self) -> str:
        skipped = f", {len(self.skipped)} skipped" if self.skipped else ""
        return f"{self.passed} passed, {len(self.failed)} failed{skipped}"


def count_cases(lines: list[str], error: str | None) -> Tally:
    """Judge one program by its output, and by the error that it ended with."""
    tally = Tally()
    planned = seen = 0
    since_result: list[str] = []

    for line in lines:
        since_result.append(line)
        if plan := PLAN.fullmatch(line):
            planned += int(plan[1])
            if plan[2] is not None:
                tally.skipped.append(f"all ({plan[2]})")
        elif result := RESULT.fullmatch(line):
            seen += 1
            if result[1] == "ok" and result[3] == "SKIP":
                tally.skipped.append(result[2] + (f" ({result[4]})" if result[4] else ""))
            elif result[1] == "ok" and not result[3]:
                tally.passed += 1
            else:
                tally.failed.append(result[2])
                tally.diagnostics += since_result
            since_result = []

    if seen != planned:
        error = f"{seen} results for a plan of {planned}" + (f", {error}" if error else "")
    elif tally.failed:
        error = None
    elif not seen and not tally.skipped:
        error = error or "no results"
    if error:
        tally.failed.append(error)
        tally.diagnostics += since_result
    return tally


class RunnerOutput:
    """The output of run_kselftest.sh, which nests each program's behind "# "."""

    def __init__(self, programs: list[str]):
        self.pending = list(programs)
        self.partial = b""
        self.lines: list[str] = []

    def feed(self, data: bytes) -> list[tuple[str, Tally]]:
        """Returns the programs that ended in this piece of output."""
        ended = []
        *lines, self.partial = (self.partial + data).split(b"\n")
        for line in (line.decode(errors="replace") for line in lines):
            end = PROGRAM_END.fullmatch(line)
            if end and end[2] in self.pending:
                self.pending.remove(end[2])
                error = None if end[1] == "ok" else end[3] or "failed"
                ended.append((end[2], count_cases(self.lines, error)))
                self.lines = []
            elif line.startswith("# "):
                self.lines.append(line[2:])
        return ended

    def finish(self) -> list[tuple[str, Tally]]:
        """Returns the programs that never ended."""
        return [(name, count_cases([] if index else self.lines, "no result"))
                for index, name in enumerate(self.pending)]
