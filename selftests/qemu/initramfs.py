# SPDX-License-Identifier: GPL-2.0
"""The guest's initramfs: busybox, initramfs-init and the drivers that tests need."""

import lzma
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

INIT = Path(__file__).with_name("initramfs-init")
STALE_INT3 = Path(__file__).with_name("stale_int3")
BUSYBOX = "bin/busybox"
MODULES = ["virtio_pci", "virtio_blk", "virtio_console", "9pnet_virtio", "9p",
           "overlay", "loop", "fuse", "ext4", "xfs", "btrfs"]


def module_files(kernel: Path) -> list[Path]:
    """The files of MODULES and their dependencies, in loading order."""
    release = (kernel / "release").read_text().strip()
    keyboard = ["virtio_input"] if "-arm64" in release else []
    plan = subprocess.run(
        ["/sbin/modprobe", "--config=/dev/null", f"--dirname={kernel / 'root'}",
         f"--set-version={release}", "--show-depends", "--all", *MODULES, *keyboard],
        check=True, stdout=subprocess.PIPE, text=True).stdout
    return list(dict.fromkeys(Path(line.removeprefix("insmod ").strip())
                              for line in plan.splitlines() if line.startswith("insmod ")))


def compile_module(kernel: Path, source: Path, scratch: Path) -> Path:
    """Build the module of a folder that has its name."""
    copy = scratch / source.name
    shutil.copytree(source, copy)
    subprocess.run([Path(__file__).with_name("toolchain"), kernel, "make", "-s", "modules",
                    "-C", kernel / "build", f"M={copy}", "CONFIG_DEBUG_INFO_BTF_MODULES="],
                   check=True, env={**os.environ, "MAKEFLAGS": ""})
    return copy / f"{source.name}.ko"


def build(kernel: Path, userland: Path, sources: list[Path], output: Path) -> None:
    """The modules of the folders in sources are loaded too."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as scratch:
        root = Path(name)
        shutil.copy(userland / BUSYBOX, root / "busybox")
        shutil.copy(INIT, root / "init")
        (root / "modules").mkdir()
        ours = [compile_module(kernel, source, Path(scratch)) for source in sources]
        for order, module in enumerate(ours + module_files(kernel)):
            data = module.read_bytes()
            if module.suffix == ".xz":
                data = lzma.decompress(data)
            (root / "modules" / f"{order:03}-{module.name.removesuffix('.xz')}").write_bytes(data)
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        with output.open("wb") as archive:
            subprocess.run(["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0"],
                           input=names.encode(), stdout=archive, cwd=root, check=True)
