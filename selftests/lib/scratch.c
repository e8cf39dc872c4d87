// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/loop.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "kselftest.h"

#include "command.h"
#include "scratch.h"

#define MOUNT_POINTS	"/run/pagecache-test"
#define DISK_BYTES	(4ULL << 30)

/* The format of make-image: any number of these, each followed by its data. */
struct extent {
	uint64_t offset;
	uint64_t length;
};

/* A disk of $PAGECACHE_TEST_DISKS that nobody uses, zeroed and locked; -1 if there is none. */
static int claim_disk(const char **device)
{
	char *rest = format("%s", getenv("PAGECACHE_TEST_DISKS") ?: "");
	int fd, exclusive;

	while ((*device = strsep(&rest, " ")) && **device) {
		fd = must(open(*device, O_RDWR | O_CLOEXEC));
		/* The lock covers the time until the mount, which then makes O_EXCL fail. */
		exclusive = flock(fd, LOCK_EX | LOCK_NB) ? -1 : open(*device, O_RDONLY | O_EXCL);
		if (exclusive >= 0) {
			close(exclusive);
			must(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
				       DISK_BYTES));
			return fd;
		}
		close(fd);
	}
	return -1;
}

/* A loop device that is removed with its last user. Direct I/O keeps its file out of the cache. */
static int make_loop(const char **device)
{
	struct loop_config config = { .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int control = must(open("/dev/loop-control", O_RDWR | O_CLOEXEC));
	/* Not O_TMPFILE, which an older overlayfs lacks. */
	char *name = format("/var/tmp/pagecache-test.XXXXXX");
	int fd, file = must(mkostemp(name, O_CLOEXEC));

	must(unlink(name));
	/* Test for O_DIRECT here: the loop driver wrongly assumes it for an overlay on tmpfs. */
	fd = open(format("/proc/self/fd/%d", file), O_RDWR | O_DIRECT | O_CLOEXEC);
	if (fd >= 0)
		config.info.lo_flags |= LO_FLAGS_DIRECT_IO;
	close(fd);
	must(ftruncate(file, DISK_BYTES));
	config.fd = file;
	config.block_size = 512;
	for (;;) {
		*device = format("/dev/loop%d", must(ioctl(control, LOOP_CTL_GET_FREE)));
		fd = must(open(*device, O_RDWR | O_CLOEXEC));
		if (!ioctl(fd, LOOP_CONFIGURE, &config))
			break;
		if (errno != EBUSY)
			die("cannot set up %s: %m", *device);
		close(fd);
	}
	close(file);
	close(control);
	return fd;
}

/* Writing the few blocks that mkfs wrote is far quicker than running it again. */
static void write_image(int disk, const char *type)
{
	const char *path = beside_tests(format("images/%s", type));
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct extent extent;
	size_t length, at;
	char *image;

	if (fd < 0)
		die("no image of an empty %s: %s: %m", type, path);
	image = read_all(fd, &length);
	close(fd);

	for (at = 0; at < length; at += extent.length) {
		memcpy(&extent, image + at, sizeof(extent));
		at += sizeof(extent);
		if (pwrite(disk, image + at, extent.length, extent.offset) != (ssize_t)extent.length)
			die("cannot write the %s image: %m", type);
	}
	free(image);
	must(fsync(disk));
	posix_fadvise(disk, 0, 0, POSIX_FADV_DONTNEED);
}

static void mount_disk(struct scratch *fs, const char *type, const char *options)
{
	int disk = claim_disk(&fs->device);
	struct command tune;

	if (disk < 0)
		disk = make_loop(&fs->device);
	write_image(disk, type);

	/* All copies of an image have one UUID. XFS can ignore that; btrfs needs a new one. */
	if (!strcmp(type, "xfs"))
		options = format("nouuid%s%s", *options ? "," : "", options);
	if (mount(fs->device, fs->dir, type, 0, options)) {
		if (strcmp(type, "btrfs") || errno != EEXIST)
			die("cannot mount %s on %s as %s: %m", fs->device, fs->dir, type);
		run_command(&tune, "btrfstune", "-f", "-m", fs->device);
		if (tune.status)
			die("btrfstune failed: %s", tune.err);
		must(mount(fs->device, fs->dir, type, 0, options));
	}
	close(disk);
}

/* stat(2) is not usable: on btrfs it gives the subvolume's device number. */
static void find_dev(struct scratch *fs)
{
	char *mounts = read_text("/proc/self/mountinfo"), *line;
	unsigned int id, major, minor;
	struct statx stat;

	must(statx(AT_FDCWD, fs->dir, 0, STATX_MNT_ID, &stat));
	while ((line = strsep(&mounts, "\n"))) {
		if (sscanf(line, "%u %*u %u:%u", &id, &major, &minor) == 3 &&
		    id == stat.stx_mnt_id) {
			fs->dev = major << 20 | minor;
			fs->dev_text = format("%u:%u", major, minor);
			return;
		}
	}
	die("%s is not in /proc/self/mountinfo", fs->dir);
}

bool scratch_lacks(const char *type)
{
	/*
	 * This loads the filesystem's module, if there is one, and then fails for lack of a
	 * device.
	 */
	return !strcmp(type, "btrfs") && mount(NULL, "/", type, 0, NULL) && errno == ENODEV;
}

void scratch_mount_at(struct scratch *fs, const char *type, const char *dir, const char *options)
{
	if (scratch_lacks(type)) {
		fprintf(stderr, "#      SKIP      this kernel has no %s\n", type);
		_exit(KSFT_SKIP);
	}
	*fs = (struct scratch){ .dir = dir };
	if (strcmp(type, "tmpfs"))
		mount_disk(fs, type, options ?: "");
	else
		must(mount("scratch", dir, type, 0, options));
	find_dev(fs);
}

void scratch_mount(struct scratch *fs, const char *type)
{
	static unsigned int count;
	char *dir;

	if (!count) {
		must(unshare(CLONE_NEWNS));
		must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
		if (mkdir(MOUNT_POINTS, 0755) && errno != EEXIST)
			die("cannot create " MOUNT_POINTS ": %m");
		must(mount("mount-points", MOUNT_POINTS, "tmpfs", 0, "mode=755"));
	}
	dir = format(MOUNT_POINTS "/%s.%u", type, count++);
	must(mkdir(dir, 0755));
	scratch_mount_at(fs, type, dir, NULL);
}

void scratch_unmount(struct scratch *fs)
{
	if (umount(fs->dir))
		die("cannot unmount %s: %m", fs->dir);
}

char *scratch_path(const struct scratch *fs, const char *fmt, ...)
{
	char *name, *path;
	va_list args;

	va_start(args, fmt);
	must(vasprintf(&name, fmt, args));
	va_end(args);
	path = format("%s/%s", fs->dir, name);
	free(name);
	return path;
}
