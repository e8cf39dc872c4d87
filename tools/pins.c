// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "pins.h"

static void give_up(struct crawl *crawl, const char *path, int error)
{
	(void)path;
	(void)error;
	((struct pins *)crawl)->failed = true;
}

static bool count_entry(struct crawl *crawl, int dirfd, const struct dirent64 *entry)
{
	struct pins *pins = (struct pins *)crawl;

	(void)dirfd;
	(void)entry;
	pins->failed |= crawl->entries > pins->entries_max;
	return !pins->failed;
}

static bool hold_entry(struct crawl *crawl, int dirfd, const struct dirent64 *entry)
{
	int fd = openat(dirfd, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct pins *pins = (struct pins *)crawl;

	if (fd >= 0) {
		pins->fds = grow(pins->fds, pins->count, &pins->capacity, sizeof(*pins->fds));
		pins->fds[pins->count++] = fd;
	} else if (errno != ENOENT) {
		pins->failed = true;
	}
	return !pins->failed;
}

bool pins_take(struct pins *pins, const struct place *place, uint64_t entries_max)
{
	/* Counting comes first, as it loads no inode. */
	pins->crawl = (struct crawl){ .visit = count_entry, .trouble = give_up, .has_mounts = true };
	pins->entries_max = entries_max;
	crawl_tree(&pins->crawl, place->fd, place->path);
	if (pins->failed)
		return false;
	allow_many_files();
	pins->crawl.visit = hold_entry;
	crawl_tree(&pins->crawl, place->fd, place->path);
	return !pins->failed;
}

void pins_release(struct pins *pins)
{
	while (pins->count)
		close(pins->fds[--pins->count]);
	free(pins->fds);
}
