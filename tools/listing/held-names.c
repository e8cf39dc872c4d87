// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "listing/held-names.h"
#include "sys/crawl.h"
#include "sys/errand.h"

struct pins {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	const struct place *place;
	uint32_t dev;
	uint64_t entries_max;
	void (*action)(void *data);
	void *data;
	bool failed, done;
	int *fds;
	size_t count, capacity;
};

static void trouble(struct crawl *crawl, const char *path, int error)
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

static void pin(void *data, size_t step)
{
	struct pins *pins = data;

	(void)step;
	/* Counting comes first, as it loads no inode. */
	pins->crawl = (struct crawl){ .visit = count_entry, .trouble = trouble, .has_mounts = true };
	crawl_tree(&pins->crawl, pins->place->fd, pins->place->path);
	if (pins->failed)
		return;
	allow_many_files();
	pins->crawl.visit = hold_entry;
	crawl_tree(&pins->crawl, pins->place->fd, pins->place->path);
	if (!pins->failed) {
		errand_send("", 0, "");
		errand_wait();
	}
	while (pins->count)
		close(pins->fds[--pins->count]);
}

static void act(void *data, size_t step, const void *head, const char *text)
{
	struct pins *pins = data;

	(void)step;
	(void)head;
	(void)text;
	pins->action(pins->data);
	pins->done = true;
}

static void give_up(void *data, size_t step, const char *why)
{
	(void)step;
	(void)why;
	((struct pins *)data)->done = false;
}

static uint64_t obstacle(void *data, size_t step)
{
	(void)step;
	return ((const struct pins *)data)->dev;
}

bool while_pinned(const struct place *place, uint32_t dev, uint64_t entries_max,
		  void (*action)(void *data), void *data)
{
	struct pins pins = {
		.place = place, .dev = dev, .entries_max = entries_max, .action = action, .data = data,
	};

	errand_run(&(struct errand){
		.steps = 1, .data = &pins, .run = pin, .take = act, .give_up = give_up,
		.obstacle = obstacle,
	});
	return pins.done;
}
