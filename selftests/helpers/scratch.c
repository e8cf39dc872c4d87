// SPDX-License-Identifier: GPL-2.0
/* Mount an empty filesystem, for shell tests and for trying things in a guest. */
#include "lib/scratch.h"

int main(int argc, char **argv)
{
	struct scratch fs;

	if (argc != 3 && argc != 4)
		die("usage: scratch ext4|xfs|btrfs|tmpfs DIR [OPTIONS]");
	scratch_mount_at(&fs, argv[1], argv[2], argv[3]);
	return 0;
}
