// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "crawl.h"
#include "filter.h"
#include "inquiry.h"
#include "mounts.h"

#define ALLOWANCE_MAX		50000
#define ALLOWANCE_PER_SECOND	1000
/* A smaller file is not worth a search of its whole filesystem. */
#define LARGE_FILE		(1 << 20)

struct inquiry {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	struct subjects *subjects;
	const struct channel *channel;
	struct walk walk;
	uint64_t entries_max;
	uint32_t dev;			/* that is being crawled */
	size_t left;			/* files to find on it */
	bool thorough;			/* what was not found is not there */
};

static int by_number(const void *first, const void *second)
{
	const struct subject *a = *(struct subject *const *)first;
	const struct subject *b = *(struct subject *const *)second;

	return (a->dev > b->dev) - (a->dev < b->dev) ?: (a->ino > b->ino) - (a->ino < b->ino);
}

static bool visit(struct crawl *crawl, int dirfd, const struct dirent64 *entry)
{
	struct inquiry *inquiry = (struct inquiry *)crawl;
	const struct subjects *subjects = inquiry->subjects;
	const struct subject wanted = { .dev = inquiry->dev, .ino = entry->d_ino }, *key = &wanted;
	struct subject **file = bsearch(&key, subjects->nameless, subjects->nr_nameless,
					sizeof(key), by_number);

	if (file && file_is_nameless(*file)) {
		/* An inode number can be reused, or be that of another subvolume. */
		int error = channel_walk(inquiry->channel, &inquiry->walk, PCT_SCOPE_FILE,
					 PCT_WALK_NO_NAMES | PCT_WALK_NOFOLLOW, dirfd, entry->d_name);
		const struct pct_inode_record *inode = error ? NULL : walk_inode(&inquiry->walk);

		if (inode && inode->id == (*file)->inode_id) {
			subjects_rename(inquiry->subjects, *file, inquiry->dev,
					crawl_path(crawl, entry->d_name), (*file)->flags & ~PCT_NAMELESS);
			inquiry->left--;
		} else {
			inquiry->thorough = false;
		}
	}
	if (crawl->entries >= inquiry->entries_max)
		inquiry->thorough = false;
	return inquiry->left && crawl->entries < inquiry->entries_max;
}

static void trouble(struct crawl *crawl, const char *path, int error)
{
	(void)path;
	(void)error;
	((struct inquiry *)crawl)->thorough = false;
}

static bool has_server(uint32_t dev)
{
	const struct mount *mount = mount_showing(dev, NULL);

	return !mount || mount->has_server;
}

/* @target is the path of @root, a directory of the filesystem @dev. */
static void search_tree(struct inquiry *inquiry, uint32_t dev, const char *root, const char *target)
{
	const struct subjects *subjects = inquiry->subjects;
	int fd;

	inquiry->dev = dev;
	inquiry->left = 0;
	for (size_t i = 0; i < subjects->nr_nameless; i++)
		inquiry->left += subjects->nameless[i]->dev == dev &&
				 file_is_nameless(subjects->nameless[i]);
	if (!inquiry->left)
		return;
	fd = has_server(dev) ? -1 : open(target, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0) {
		inquiry->thorough = false;
		return;
	}
	crawl_tree(&inquiry->crawl, fd, root);
	close(fd);
}

static void search_path(struct inquiry *inquiry)
{
	const struct subjects *subjects = inquiry->subjects;
	const struct filter *filter = subjects->filter;

	for (const struct subtree *at = filter->subtrees;
	     at < filter->subtrees + filter->nr_subtrees; at++) {
		search_tree(inquiry, at->dev, at->root, at->target);
		inquiry->thorough &= !at->overlay;
	}
	for (size_t i = 0; i < subjects->nr_nameless && inquiry->thorough; i++)
		if (subjects->nameless[i]->placement == PLACED_UNKNOWN)
			subjects->nameless[i]->placement = PLACED_OUTSIDE;
}

static void search_filesystems(struct inquiry *inquiry)
{
	const struct subjects *subjects = inquiry->subjects;

	for (size_t i = 0; i < subjects->nr_nameless; i++) {
		uint32_t dev = subjects->nameless[i]->dev;
		const struct mount *mount = dev == inquiry->dev ? NULL : mount_showing(dev, NULL);

		if (mount && !mount_is_covered(mount))
			search_tree(inquiry, dev, mount->root, mount->target);
	}
}

void inquire_names(struct subjects *subjects, const struct channel *channel,
		   struct allowance *allowance)
{
	struct inquiry inquiry = {
		.crawl = { .visit = visit, .trouble = trouble, .has_mounts = true },
		.subjects = subjects, .channel = channel, .thorough = true,
	};
	double now = monotonic_time();
	size_t count = 0;

	for (size_t i = 0; i < subjects->nr_nameless; i++) {
		struct subject *file = subjects->nameless[i];

		if (file_is_nameless(file) && !(file->flags & PCT_DELETED) &&
		    (file->placement == PLACED_UNKNOWN ||
		     (file->placement == PLACED_INSIDE && file->size >= LARGE_FILE)))
			subjects->nameless[count++] = file;
	}
	subjects->nr_nameless = count;
	allowance->entries = !allowance->as_of ? ALLOWANCE_MAX :
		MIN(allowance->entries + (now - allowance->as_of) * ALLOWANCE_PER_SECOND, ALLOWANCE_MAX);
	allowance->as_of = now;
	if (!count || allowance->entries < 1)
		return;

	qsort(subjects->nameless, count, sizeof(*subjects->nameless), by_number);
	inquiry.entries_max = allowance->entries;
	if (subjects->filter->path)
		search_path(&inquiry);
	else
		search_filesystems(&inquiry);
	allowance->entries -= inquiry.crawl.entries;
	walk_free(&inquiry.walk);
}

static uint64_t pages_charged(const struct walk *walk, uint64_t cgroup)
{
	struct records records = walk_records(walk);
	const struct pct_record *head;
	uint64_t pages = 0;

	while ((head = records_next(&records))) {
		const struct pct_charge_record *charge = (const void *)head;

		if (head->type == PCT_REC_CHARGE && charge->cgroup == cgroup)
			pages += charge->nrpages;
	}
	return pages;
}

/* NULL unless the file's path still leads to it. */
static const struct pct_inode_record *walk_file(const struct subject *file, struct walk *walk,
						const struct channel *channel, unsigned int flags)
{
	const struct pct_inode_record *inode;

	if (!file->name || *file->name != '/' || has_server(file->name_dev) ||
	    channel_walk(channel, walk, PCT_SCOPE_FILE, PCT_WALK_NO_NAMES | flags, AT_FDCWD,
			 file->name))
		return NULL;
	inode = walk_inode(walk);
	return inode && inode->id == file->inode_id ? inode : NULL;
}

void inquire_size(struct subject *file, const struct channel *channel)
{
	struct walk walk = {};
	const struct pct_inode_record *inode = walk_file(file, &walk, channel, 0);

	if (inode)
		file->size = inode->size;
	walk_free(&walk);
}

void inquire_charge(struct subject *file, const struct channel *channel)
{
	const struct pct_inode_record *inode;
	const struct pct_record *head;
	struct records records;
	struct walk walk = {};
	uint64_t most = 0;

	free(file->charged_to);
	file->charged_to = NULL;
	inode = walk_file(file, &walk, channel, PCT_WALK_CHARGES);
	records = walk_records(&walk);
	while (inode && (head = records_next(&records))) {
		const struct pct_cgroup_record *cgroup = (const void *)head;
		uint64_t pages = head->type == PCT_REC_CGROUP ? pages_charged(&walk, cgroup->id) : 0;

		if (pages > most) {
			most = pages;
			free(file->charged_to);
			file->charged_to = cgroup_text(cgroup);
		}
	}
	walk_free(&walk);
}
