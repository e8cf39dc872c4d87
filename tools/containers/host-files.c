// SPDX-License-Identifier: GPL-2.0
#include <linux/openat2.h>

#include "containers/containers.h"

pid_t host_process(void)
{
	static pid_t host = -1;

	if (host < 0)
		host = proc_shows_all() && proc_namespace(1, "mnt") != proc_namespace(0, "mnt");
	return host;
}

/* An absolute link, as from /var/run to /run, must not lead back to our own root. */
static int open_in_host(const char *path, int flags)
{
	const struct open_how how = { .flags = flags, .resolve = RESOLVE_IN_ROOT };
	static int root = -1;

	if (root < 0)
		root = open("/proc/1/root", O_PATH | O_CLOEXEC);
	return root < 0 ? -1 : syscall(SYS_openat2, root, path + 1, &how, sizeof(how));
}

static int host_open(const char *path, int flags)
{
	int fd = host_process() ? open_in_host(path, flags | O_CLOEXEC) : -1;

	fd = fd < 0 ? open(path, flags | O_CLOEXEC) : fd;
	if (fd < 0)
		fail_if_out_of_descriptors(errno);
	return fd;
}

bool host_has(const char *path)
{
	int fd = host_open(path, O_PATH);

	return fd >= 0 && !close(fd);
}

/* It may be a user's, and a link could lead to a device, which to open can be an act. */
char *host_read(const char *path, size_t max)
{
	int fd = host_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	struct stat st;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && (uint64_t)st.st_size <= max)
		return read_and_close(fd, max, NULL);
	close(fd);
	return NULL;
}

void host_list(const char *path, struct strlist *names)
{
	int fd = host_open(path, O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir)))
		if (*entry->d_name != '.')
			strlist_take(names, xstrdup(entry->d_name));
	closedir(dir);
}
