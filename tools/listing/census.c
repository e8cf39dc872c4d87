// SPDX-License-Identifier: GPL-2.0
/* Unlike a crawl, this allocates nothing, and so needs no copy of the process. */
#include <dirent.h>

#include "listing/census.h"
#include "sys/sys.h"

/* All of the buffers take half of the helper's stack. */
#define BUFFER_BYTES	4096
#define DEPTH_MAX	(GLANCE_STACK / 2 / BUFFER_BYTES)

struct counting {
	struct glance glance;		/* first, so that it leads back here */
	struct census census;
	uint64_t most;
	int fd;
	bool look_up;
};

static bool count_in(struct counting *counting, int dirfd, const char *name, unsigned int depth);

static bool count_entry(struct counting *counting, int fd, const struct dirent64 *entry,
			unsigned int depth)
{
	const char *name = entry->d_name;

	if (*name == '.' && (!name[1] || !strcmp(name, "..")))
		return true;
	counting->census.ino_sum += entry->d_ino;
	counting->glance.progress++;
	if (++counting->census.names > counting->most || entry->d_type == DT_UNKNOWN)
		return false;
	if (entry->d_type == DT_DIR)
		return count_in(counting, fd, name, depth + 1);
	return !counting->look_up || !faccessat(fd, name, F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS);
}

/* What it leaves open on failure ends with the helper. */
static bool count_in(struct counting *counting, int dirfd, const char *name, unsigned int depth)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_NOATIME;
	const int fd = depth < DEPTH_MAX ? openat(dirfd, name, flags) : -1;
	uint64_t buffer[BUFFER_BYTES / sizeof(uint64_t)];
	ssize_t size;

	while ((size = getdents64(fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry =
				(const struct dirent64 *)((char *)buffer + at);

			if (!count_entry(counting, fd, entry, depth))
				return false;
			at += entry->d_reclen;
		}
	}
	return !size && !close(fd);
}

static bool count_all(struct glance *glance)
{
	struct counting *counting = (struct counting *)glance;

	return count_in(counting, counting->fd, ".", 0);
}

bool census_take(struct census *census, const struct user_path *place, uint32_t dev, uint64_t most,
		 bool look_up)
{
	struct counting counting = {
		.glance = { .look = count_all, .stall_key = dev },
		.most = most,
		.fd = place->fd,
		.look_up = look_up,
	};
	const bool done = errand_glance(&counting.glance);

	*census = counting.census;
	return done;
}
