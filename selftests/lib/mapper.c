// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "command.h"
#include "mapper.h"

#define SECTORS	8388608

#define DMSETUP(...)	run_mapper(ARGV("dmsetup", "--noudevsync", __VA_ARGS__))

static bool delayed;

static void run_mapper(const char *const argv[])
{
	struct command command;

	if (command_run(&command, argv))
		die("dmsetup %s: %s", argv[2], command.err);
}

static const char *table(const struct scratch *fs, unsigned int milliseconds)
{
	if (!milliseconds)
		return format("0 %d linear %s 0", SECTORS, fs->device);
	return format("0 %d delay %s 0 %u", SECTORS, fs->device, milliseconds);
}

bool mapper_mount(struct scratch *fs, const char *type)
{
	struct command command;
	struct stat st;

	run_command(&command, "modprobe", "-a", "dm-mod", "dm-delay");
	if (!getenv("PAGECACHE_TEST_DISKS") || run_command(&command, "dmsetup", "version"))
		return false;
	scratch_mount(fs, type);
	scratch_unmount(fs);
	DMSETUP("create", MAPPER_NAME, "--table", table(fs, 0));
	DMSETUP("mknodes", MAPPER_NAME);
	must(mount(MAPPER_DEVICE, fs->dir, type, MS_NOATIME, NULL));
	must(stat(MAPPER_DEVICE, &st));
	/* This is wrong for btrfs, which uses an anonymous device number. */
	fs->dev = major(st.st_rdev) << 20 | minor(st.st_rdev);
	fs->dev_text = format("%u:%u", major(st.st_rdev), minor(st.st_rdev));
	return true;
}

void mapper_remove(const struct scratch *fs)
{
	if (!fs->dir)
		return;
	mapper_resume();
	if (delayed)
		mapper_delay(fs, 0);
	/* Wait for the processes that were stuck on the device to exit. */
	while (umount(fs->dir) && errno == EBUSY)
		usleep(10000);
	DMSETUP("remove", "--retry", MAPPER_NAME);
}

void mapper_delay(const struct scratch *fs, unsigned int milliseconds)
{
	delayed = milliseconds;
	DMSETUP("reload", MAPPER_NAME, "--table", table(fs, milliseconds));
	mapper_suspend();
	mapper_resume();
}

void mapper_suspend(void)
{
	DMSETUP("suspend", "--nolockfs", MAPPER_NAME);
}

void mapper_resume(void)
{
	DMSETUP("resume", MAPPER_NAME);
}
