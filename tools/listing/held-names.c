// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "listing/held-names.h"
#include "sys/crawl.h"
#include "sys/errand.h"

struct held_names {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	const struct user_path *place;
	uint64_t entries_max, ino_sum;
	const struct known_names *known;
	void (*action)(void *data);
	void *data;
	bool failed, done;
	int *fds;
	size_t count, capacity;
};

static void trouble(struct crawl *crawl, const char *path, int error)
{
	((struct held_names *)crawl)->failed = true;
}

static bool count_entry(struct crawl *crawl, int dirfd, const struct dirent64 *entry)
{
	struct held_names *held = (struct held_names *)crawl;

	held->ino_sum += entry->d_ino;
	held->failed |= crawl->entries > held->entries_max;
	return !held->failed;
}

static bool hold_entry(struct crawl *crawl, int dirfd, const struct dirent64 *entry)
{
	int fd = openat(dirfd, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct held_names *held = (struct held_names *)crawl;

	if (fd >= 0) {
		held->fds = grow(held->fds, held->count, &held->capacity, sizeof(*held->fds));
		held->fds[held->count++] = fd;
	} else if (errno != ENOENT) {
		held->failed = true;
	}
	return !held->failed;
}

static void hold_all(void *data, size_t step)
{
	struct held_names *held = data;

	/* Counting comes first, as it loads no inode. */
	held->crawl = (struct crawl){ .visit = count_entry, .trouble = trouble, .has_mounts = true };
	crawl_tree(&held->crawl, held->place->fd, held->place->path);
	if (held->failed)
		return;
	if (held->known && held->known->count == held->crawl.entries && held->known->ino_sum == held->ino_sum) {
		errand_send(&(bool){ false }, sizeof(bool), "");
		return;
	}
	allow_many_files();
	held->crawl.visit = hold_entry;
	crawl_tree(&held->crawl, held->place->fd, held->place->path);
	if (!held->failed) {
		errand_send(&(bool){ true }, sizeof(bool), "");
		errand_wait();
	}
	while (held->count)
		close(held->fds[--held->count]);
}

static void act(void *data, size_t step, const void *is_needed, const char *text)
{
	struct held_names *held = data;

	if (*(const bool *)is_needed)
		held->action(held->data);
	held->done = true;
}

static void give_up(void *data, size_t step, const char *why)
{
	((struct held_names *)data)->done = false;
}

bool with_names_held(const struct user_path *place, uint32_t dev, uint64_t entries_max,
		     const struct known_names *known, void (*action)(void *data), void *data)
{
	struct held_names held = {
		.place = place, .entries_max = entries_max, .known = known, .action = action, .data = data,
	};

	errand_run(&(struct errand){
		.steps = 1, .data = &held, .run = hold_all, .take = act, .give_up = give_up,
		.obstacle = dev,
	});
	return held.done;
}
