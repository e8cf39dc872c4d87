# SPDX-License-Identifier: GPL-2.0
"""The guest's initramfs: busybox, initramfs-init and the drivers that tests need."""

import lzma
import shutil
import subprocess
import tempfile
from pathlib import Path

INIT = Path(__file__).with_name("initramfs-init")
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


def build(kernel: Path, userland: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        shutil.copy(userland / BUSYBOX, root / "busybox")
        shutil.copy(INIT, root / "init")
        (root / "modules").mkdir()
        for order, module in enumerate(module_files(kernel)):
            data = module.read_bytes()
            if module.suffix == ".xz":
                data = lzma.decompress(data)
            (root / "modules" / f"{order:03}-{module.name.removesuffix('.xz')}").write_bytes(data)
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        with output.open("wb") as archive:
            subprocess.run(["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0"],
                           input=names.encode(), stdout=archive, cwd=root, check=True)
