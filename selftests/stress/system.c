// SPDX-License-Identifier: GPL-2.0
/* Workers that change the machine under the module: mounts, memory, cgroups and CPUs. */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include <linux/fs.h>

#include "lib/cgroup.h"
#include "lib/files.h"
#include "stress.h"

#define HOG_MARGIN_KB	(24 << 10)
#define HOG_STEP_BYTES	(8 << 20)

static char *make_dir(const struct scratch *fs, const char *name)
{
	char *dir = scratch_path(fs, "%s", name);

	tolerate("mkdir", mkdir(dir, 0755) ? errno : 0, EEXIST);
	return dir;
}

/* Returns a file in the new mount. */
static const char *mount_something(const char *dir)
{
	static const char *const types[] = { "ext4", "xfs", "tmpfs" };
	const struct scratch *fs = pick_filesystem();
	static unsigned int overlays;
	struct scratch fresh;
	char *file;

	switch (pick(3)) {
	case 0:
		must(mount(fs->dir, dir, NULL, MS_BIND, NULL));
		return format("%s/reference", dir);
	case 1:
		/* A lazily unmounted overlay may still be using its directories. */
		overlays++;
		must(mount("overlay", dir, "overlay", 0,
			   format("lowerdir=%s,upperdir=%s,workdir=%s", fs->dir,
				  make_dir(&mounts, format("upper%u", overlays)),
				  make_dir(&mounts, format("work%u", overlays)))));
		return format("%s/reference", dir);
	default:
		scratch_mount_at(&fresh, types[pick(3)], dir, NULL);
		file = scratch_path(&fresh, "file");
		make_cached_file(file, 64);
		must(mount(NULL, dir, NULL, MS_REMOUNT | MS_RDONLY, NULL));
		return file;
	}
}

bool change_mounts(void)
{
	const char *dir = make_dir(&mounts, "point");
	int fd = must(open(mount_something(dir), O_RDONLY));
	char page[4096];

	must(read(fd, page, sizeof(page)));
	random_sleep(300);
	if (pick(2)) {
		must(umount2(dir, MNT_DETACH));
		random_sleep(300);
		must(read(fd, page, sizeof(page)));
		close(fd);
		return true;
	}
	close(fd);
	/* A walk or a crawl holds the mount while it is there. */
	while (umount(dir)) {
		tolerate("umount", errno, EBUSY);
		random_sleep(50);
	}
	return true;
}

bool freeze_filesystem(void)
{
	/* The last one is tmpfs. */
	int fd = must(open(filesystems[pick(FILESYSTEMS - 1)].dir, O_RDONLY));

	must(ioctl(fd, FIFREEZE, 0));
	random_sleep(500);
	must(ioctl(fd, FITHAW, 0));
	close(fd);
	random_sleep(10000);
	return true;
}

/* Allocate memory until the kernel reclaims the page cache, but stop before the OOM killer. */
static void hog_memory(void)
{
	write_text("/proc/self/oom_score_adj", "1000");
	while (read_keyed("/proc/meminfo", "MemAvailable:") > HOG_MARGIN_KB && !shared->stop) {
		if (mmap(NULL, HOG_STEP_BYTES, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
			break;
	}
}

bool squeeze_memory(void)
{
	pid_t hog;

	switch (pick(4)) {
	case 0:
		write_text("/proc/sys/vm/compact_memory", "1");
		break;
	case 1:
		hog = must(fork());
		if (!hog) {
			hog_memory();
			_exit(0);
		}
		must(waitpid(hog, NULL, 0));
		break;
	default:
		write_text("/proc/sys/vm/drop_caches", format("%u", 1 + pick(3)));
	}
	random_sleep(10000);
	return true;
}

/* Leaves pages charged to a cgroup that is gone. */
bool use_cgroup(void)
{
	const char *cgroup = cgroup_create();

	cgroup_set(cgroup, "memory.high", "2M");
	cgroup_enter(cgroup);
	for (int i = 0; i < 8; i++)
		read_file(scratch_path(pick_filesystem(), "reference"), 128 << 10);
	use_files();
	cgroup_enter(CGROUP_ROOT);
	cgroup_remove(cgroup);
	random_sleep(1000);
	return true;
}

bool unplug_cpu(void)
{
	const char *online;
	int error;

	if (get_nprocs_conf() < 2)
		die("CPU hotplug needs a second CPU");
	online = format("/sys/devices/system/cpu/cpu%u/online", 1 + pick(get_nprocs_conf() - 1));
	error = try_write(online, "0", 1);
	tolerate("taking a CPU offline", error, EBUSY);
	random_sleep(2000);
	write_text(online, "1");
	random_sleep(10000);
	return !error;
}
