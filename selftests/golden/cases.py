# SPDX-License-Identifier: GPL-2.0
"""What the test programs of this folder share: the recorded machine, and a runner of cases."""

import os
import re
import shutil
import sqlite3
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote_to_bytes

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("PAGECACHETOP_BUILD", HERE.parents[1] / "build")).resolve()
MACHINE = HERE / "machine"
CHANNEL = "sys/kernel/tracing/objects/mm/pages/channel"
CASES: list[Callable[[], None]] = []


class Skip(Exception):
    """The case cannot run on this machine."""


def tool_path() -> Path:
    return BUILD / "tools/pagecachetop"


def environment(root: Path | None = None) -> dict[str, str]:
    """For the tool. With a root, it runs on the recorded machine that make_root() put there."""
    # These matter only with "make SANITIZE=1". The tool leaves memory for exit() to free.
    env = {"TZ": "UTC0", "LC_ALL": "C.UTF-8",
           "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0"}
    if root:
        env["GOLDEN_ROOT"] = str(root)
        env["LD_PRELOAD"] = f"{BUILD}/golden/machine.so {BUILD}/golden/module.so"
    return env


def make_root(root: Path) -> None:
    """The recorded machine, with an empty file for each that the module was asked about."""
    shutil.copytree(MACHINE, root, dirs_exist_ok=True)
    asked = re.findall(r"^# file /(\S+)", (root / "answers").read_text(), re.MULTILINE)
    for name in [CHANNEL, *asked]:
        path = root / os.fsdecode(unquote_to_bytes(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    scripts = [HERE.parents[1] / "tools/source/recording/schema.sql", HERE / "night.sql"]
    with closing(sqlite3.connect(root / "night.db")) as night:
        night.executescript("".join(script.read_text() for script in scripts))
    newer = bytearray((root / "recording-v1.db").read_bytes())
    newer[63] = 99  # the last byte of user_version
    (root / "newer.db").write_bytes(newer)
    (root / "cut-short.db").write_bytes((root / "recording-v1.db").read_bytes()[:9000])


def case(function: Callable[[], None]) -> Callable[[], None]:
    CASES.append(function)
    return function


def equal(expected: object, got: object) -> None:
    assert expected == got, f"expected {expected!r}, got {got!r}"


def run_cases(prepare: Callable[[Path], None], parent: Path | None = None) -> int:
    """Runs the cases that the command line names, or all, each in a new directory."""
    chosen = [test for test in CASES if test.__name__ in sys.argv[1:] or not sys.argv[1:]]
    failed = not chosen
    print(f"1..{len(chosen)}")
    for number, test in enumerate(chosen, 1):
        with tempfile.TemporaryDirectory(dir=parent) as root:
            os.chdir(root)
            try:
                prepare(Path.cwd())
                test()
                print(f"ok {number} {test.__name__}")
            except Skip as reason:
                print(f"ok {number} {test.__name__} # SKIP {reason}")
            except Exception:
                print("".join(f"# {line}\n" for line in traceback.format_exc().splitlines()),
                      f"not ok {number} {test.__name__}", sep="")
                failed = True
    return failed
