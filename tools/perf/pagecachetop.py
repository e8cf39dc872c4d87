# SPDX-License-Identifier: GPL-2.0
"""perf script pagecachetop: page cache activity per file or per process.

perf calls trace_unhandled() and trace_end(). Names come from the walks that
are in the recording, so nothing here looks at this machine.
"""

import codecs
import ctypes
import os
import re
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Mapping, Optional, Union

ROWS = 20
# pagecachetop-record walks every 10 s; other walks do not end an interval.
MIN_INTERVAL_NS = 9_500_000_000
PAGE_HIT = 1
INODE_NAMELESS = 1
MINOR_BITS = 20
EXIT_INCOMPLETE = 3
IDENTIFYING_FIELDS = ("s_dev", "i_ino", "offset", "dev", "ino")

Inode = tuple[int, int]
Fields = Mapping[str, Any]


@dataclass
class Activity:
    """What was done to one file, or by one process. Counts are pages."""

    finds: int = 0
    hits: int = 0
    added: int = 0
    removed: int = 0
    peers: set[Union[int, Inode]] = field(default_factory=set)


@dataclass
class File:
    """What a walk said of a file; the events since keep nrpages current."""

    name: Optional[str]
    nrpages: int
    walked_ns: int


def printable(text: Union[str, bytearray]) -> str:
    """Return a name in a form that cannot drive a terminal."""
    if not isinstance(text, str):
        text = text.partition(b"\0")[0].decode(errors="surrogateescape")
    return "".join(
        char if char.isprintable() else
        "".join(f"\\{byte:03o}"
                for byte in char.encode(errors="surrogateescape"))
        for char in text)


class LostEvents:
    """Counts lost events, which perf only prints and never hands to us."""

    def __init__(self) -> None:
        self.printed = tempfile.TemporaryFile(buffering=0)
        os.dup2(self.printed.fileno(), sys.stdout.fileno())

    def take(self) -> int:
        """Return how many were lost since the last call."""
        ctypes.CDLL(None).fflush(None)
        self.printed.seek(0)
        counts = re.findall(rb"PERF_RECORD_LOST lost (\d+)",
                            self.printed.read())
        self.printed.seek(0)
        self.printed.truncate()
        return sum(map(int, counts))


class Repeats:
    """Finds the events that perf has written twice.

    Without Linux commit 022c64992af5, it does so with those that arrive while
    it starts to read its buffer. Sorted by time, the copies come together.
    """

    def __init__(self) -> None:
        self.time_ns = 0
        self.seen: set[tuple[object, ...]] = set()

    def has(self, event: str, fields: Fields, sample: Fields) -> bool:
        """Return whether this very event has come before."""
        if sample["time"] != self.time_ns:
            self.time_ns = sample["time"]
            self.seen.clear()
        key = (event, sample["tid"], *map(fields.get, IDENTIFYING_FIELDS))
        known = key in self.seen
        self.seen.add(key)
        return known


class Top:
    """Adds up the events of one interval at a time, and prints them."""

    def __init__(self, view: str) -> None:
        self.by_file = view == "file"
        self.out = open(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
        self.lost = LostEvents()
        self.repeats = Repeats()
        self.complete = True
        # Until a walk tells that of the machine that recorded.
        self.page_size = os.sysconf("SC_PAGE_SIZE")
        self.files: dict[Inode, File] = {}
        self.comms: dict[int, str] = {}
        self.rows: dict[Union[int, Inode], Activity] = defaultdict(Activity)
        self.start_ns = 0
        self.now_ns = 0

    def count(self, event: str, fields: Fields, sample: Fields) -> None:
        inode = (fields["s_dev"], fields["i_ino"])
        pid = sample["pid"]
        row = self.rows[inode if self.by_file else pid]
        row.peers.add(pid if self.by_file else inode)
        if pid == sample["tid"] or pid not in self.comms:
            self.comms[pid] = fields["common_comm"]

        change = 0
        if event == "filemap__find_get_page":
            row.finds += 1
            row.hits += fields["page"] == PAGE_HIT
        elif event == "filemap__add_to_page_cache":
            row.added += 1
            change = 1
        else:
            row.removed += 1
            change = -1
        if change and inode in self.files:
            self.files[inode].nrpages += change

    def learn(self, fields: Fields) -> None:
        inode = (fields["dev"], fields["ino"])
        if not fields["flags"] & INODE_NAMELESS:
            name: Optional[str] = printable(fields["file"])
        else:
            name = self.files[inode].name if inode in self.files else None
        self.files[inode] = File(name, fields["nrpages"], self.now_ns)

    def handle(self, event: str, fields: Fields, sample: Fields) -> None:
        if self.repeats.has(event, fields, sample):
            return
        self.now_ns = sample["time"]
        self.start_ns = self.start_ns or self.now_ns
        if event in ("filemap__find_get_page", "filemap__add_to_page_cache",
                     "filemap__remove_from_page_cache"):
            self.count(event, fields, sample)
        elif event == "mm__dump_inode":
            self.learn(fields)
        elif event == "mm__dump_summary":
            self.page_size = fields["page_size"]
            if self.now_ns - self.start_ns >= MIN_INTERVAL_NS:
                self.report()
                self.next_interval()

    def line(self, key: Union[int, Inode], row: Activity) -> str:
        ratio = f"{row.hits / row.finds:.1%}" if row.finds else "-"
        cells = [row.finds, ratio, row.added * self.page_size,
                 row.removed * self.page_size, len(row.peers)]
        if isinstance(key, int):
            return layout(cells, f"{printable(self.comms[key])}-{key}")

        dev, ino = key
        major, minor = divmod(dev, 1 << MINOR_BITS)
        file = self.files.get(key)
        cells.insert(2, max(file.nrpages, 0) * self.page_size if file else "-")
        return layout(cells, file and file.name or f"{major}:{minor},{ino}")

    def report(self) -> None:
        busiest = sorted(self.rows.items(), reverse=True, key=lambda item: (
            item[1].finds, item[1].added + item[1].removed))
        lines = [f"page cache activity in "
                 f"{(self.now_ns - self.start_ns) / 1e9:.1f} s; "
                 f"sizes are bytes"]
        if self.by_file:
            lines.append(layout(["FINDS", "HIT_RATIO", "CACHED", "ADDED",
                                 "REMOVED", "PROCS"], "FILE"))
        else:
            lines.append(layout(["FINDS", "HIT_RATIO", "ADDED", "REMOVED",
                                 "FILES"], "PROCESS"))
        lines += [self.line(key, row) for key, row in busiest[:ROWS]]
        if len(busiest) > ROWS:
            lines.append(f"({len(busiest) - ROWS} more rows)")
        print(*lines, "", sep="\n", file=self.out, flush=True)

        lost = self.lost.take()
        if lost:
            self.complete = False
            print(f"pagecachetop: perf lost {lost} events, so the numbers "
                  f"above may be too low; record with a larger --mmap-pages, "
                  f"or run pagecachetop itself, which counts in the kernel",
                  file=sys.stderr, flush=True)

    def next_interval(self) -> None:
        self.files = {inode: file for inode, file in self.files.items()
                      if file.walked_ns > self.start_ns}
        self.rows.clear()
        self.comms.clear()
        self.start_ns = self.now_ns


def layout(cells: list[object], name: str) -> str:
    return " ".join(f"{cell!s:>11}" for cell in cells) + "  " + name


# perf decodes names of files and processes strictly, and crashes if that fails.
codecs.register_error("strict", codecs.lookup_error("surrogateescape"))
top = Top(sys.argv[1] if len(sys.argv) > 1 else "file")


def trace_unhandled(event: str, _context: object, fields: Fields,
                    perf_sample: Fields) -> None:
    """Take every event here: by name, fields can be added to an event."""
    try:
        top.handle(event, fields, perf_sample["sample"])
    except BrokenPipeError:
        # perf would answer an exception with abort().
        os._exit(EXIT_INCOMPLETE)


def trace_end() -> None:
    try:
        top.report()
    except BrokenPipeError:
        top.complete = False
    if not top.complete:
        os._exit(EXIT_INCOMPLETE)
