// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "activity/file-facts.h"
#include "activity/filter.h"
#include "sys/crawl.h"
#include "sys/mounts.h"
#include "sys/reach.h"

#define ALLOWANCE_MAX		50000
#define ALLOWANCE_PER_SECOND	1000
/* On a disk that is only slow, the reports must go on too. */
#define SECONDS_MAX		10
/* A smaller file is not worth a search of its whole filesystem. */
#define LARGE_FILE		(1 << 20)

struct inquiry {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	struct subjects *subjects;
	const struct channel *channel;
	struct walk walk;
	uint64_t entries_max;
	double deadline;
	struct subtree *trees;		/* their names are borrowed */
	size_t nr_trees, capacity;
	uint32_t dev;			/* that is being crawled */
	size_t left;			/* files to find on it */
	bool thorough;			/* what was not found is not there */
};

/* What the helper sends: a file with its name, or with no name how far it has come. */
struct find {
	size_t file;			/* its place among the nameless */
	uint64_t entries;
	bool thorough;
};

static int by_number(const void *first, const void *second)
{
	const struct subject *a = *(struct subject *const *)first;
	const struct subject *b = *(struct subject *const *)second;

	return (a->dev > b->dev) - (a->dev < b->dev) ?: (a->ino > b->ino) - (a->ino < b->ino);
}

static void send_find(const struct inquiry *inquiry, size_t file, const char *name)
{
	const struct find find = { file, inquiry->crawl.entries, inquiry->thorough };

	errand_send(&find, sizeof(find), name);
	errand_flush();
}

static void take_find(void *data, size_t step, const void *head, const char *name)
{
	const struct find *find = head;
	struct inquiry *inquiry = data;
	struct subject *file = inquiry->subjects->nameless[find->file];

	(void)step;
	inquiry->crawl.entries = find->entries;
	inquiry->thorough &= find->thorough;
	if (*name)
		subjects_rename(inquiry->subjects, file, name, file->flags & ~PCT_NAMELESS);
}

static bool visit(struct crawl *crawl, int dirfd, const struct dirent64 *entry)
{
	struct inquiry *inquiry = (struct inquiry *)crawl;
	struct subjects *subjects = inquiry->subjects;
	const struct subject wanted = { .dev = inquiry->dev, .ino = entry->d_ino }, *key = &wanted;
	struct subject **file = bsearch(&key, subjects->nameless, subjects->nr_nameless,
					sizeof(key), by_number);

	if (file && file_is_nameless(*file)) {
		/* An inode number can be reused, or be that of another subvolume. */
		int error = channel_walk_entry(inquiry->channel, &inquiry->walk, 0, dirfd,
					       entry->d_name);
		const struct pct_inode_record *inode = error ? NULL : walk_inode(&inquiry->walk);

		if (inode && inode->id == (*file)->inode_id) {
			subjects_rename(subjects, *file, crawl_path(crawl, entry->d_name), 0);
			send_find(inquiry, file - subjects->nameless, (*file)->raw_name);
			inquiry->left--;
		} else {
			inquiry->thorough = false;
		}
	}
	if (crawl->entries < inquiry->entries_max &&
	    (crawl->entries % 16 || monotonic_time() < inquiry->deadline))
		return inquiry->left;
	inquiry->thorough = false;
	return false;
}

static void trouble(struct crawl *crawl, const char *path, int error)
{
	(void)path;
	fail_if_out_of_descriptors(error);
	((struct inquiry *)crawl)->thorough = false;
}

static size_t count_nameless(const struct subjects *subjects, uint32_t dev)
{
	size_t count = 0;

	for (size_t i = 0; i < subjects->nr_nameless; i++)
		count += subjects->nameless[i]->dev == dev && file_is_nameless(subjects->nameless[i]);
	return count;
}

static void search_tree(void *data, size_t step)
{
	struct inquiry *inquiry = data;
	const struct subtree *tree = &inquiry->trees[step];
	int fd;

	inquiry->dev = tree->dev;
	inquiry->left = count_nameless(inquiry->subjects, tree->dev);
	if (!inquiry->left)
		return;
	fd = open(tree->target, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0) {
		crawl_tree(&inquiry->crawl, fd, tree->root);
		close(fd);
	} else if (errno != ENOTDIR && errno != ENOENT) {
		trouble(&inquiry->crawl, tree->target, errno);
	}
	send_find(inquiry, 0, "");
}

static void give_up(void *data, size_t step, const char *why)
{
	struct inquiry *inquiry = data;

	inquiry->thorough = false;
	note("cannot search %s for names: %s", inquiry->trees[step].target, why);
}

static uint64_t obstacle(void *data, size_t step)
{
	return ((const struct inquiry *)data)->trees[step].dev;
}

static void add_tree(struct inquiry *inquiry, struct subtree tree)
{
	inquiry->trees = grow(inquiry->trees, inquiry->nr_trees, &inquiry->capacity, sizeof(tree));
	inquiry->trees[inquiry->nr_trees++] = tree;
}

static void plan_path(struct inquiry *inquiry, const struct subtrees *subtrees)
{
	for (const struct subtree *at = subtrees->at; at < subtrees->at + subtrees->count; at++) {
		inquiry->thorough &= !at->overlay;
		if (!count_nameless(inquiry->subjects, at->dev))
			continue;
		inquiry->thorough &= at->searchable;
		if (at->searchable)
			add_tree(inquiry, *at);
	}
}

static void plan_filesystems(struct inquiry *inquiry)
{
	const struct subjects *subjects = inquiry->subjects;

	for (size_t i = 0; i < subjects->nr_nameless; i++) {
		uint32_t dev = subjects->nameless[i]->dev;
		const struct mount *mount = i && dev == subjects->nameless[i - 1]->dev ? NULL :
					    mount_showing(dev, NULL);

		if (mount && !mount->has_server && !mount_is_covered(mount))
			add_tree(inquiry, (struct subtree){
				.dev = dev, .root = (char *)mount_root(mount), .target = mount->target,
			});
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
	inquiry.deadline = now + SECONDS_MAX;
	if (subjects->filter->path)
		plan_path(&inquiry, &subjects->filter->subtrees);
	else
		plan_filesystems(&inquiry);
	errand_run(&(struct errand){
		.steps = inquiry.nr_trees, .data = &inquiry, .run = search_tree, .take = take_find,
		.give_up = give_up, .obstacle = obstacle,
	});
	for (size_t i = 0; i < count && inquiry.thorough; i++)
		if (subjects->nameless[i]->placement == PLACED_UNKNOWN)
			subjects->nameless[i]->placement = PLACED_OUTSIDE;
	allowance->entries -= inquiry.crawl.entries;
	free(inquiry.trees);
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
static const struct pct_inode_record *walk_file(struct subject *file, struct walk *walk,
						const struct channel *channel, unsigned int flags)
{
	const struct pct_inode_record *inode = NULL;
	const struct mount *mount;
	int fd;

	if (!file->name || *file->name == '[' || file->flags & PCT_DELETED)
		return NULL;
	mount = file->flags & PCT_BDEV ? NULL : mount_showing(file->name_dev, file->raw_name);
	fd = reach(file->name, mount ? OBSTACLE_MOUNT(mount->id) : file->name_dev);
	if (fd == -ETIMEDOUT)
		incomplete("cannot ask about the files of %s: %s", mount ? mount->target : file->name,
			   reach_problem(fd));
	if (fd < 0)
		return NULL;
	if (!channel_walk(channel, walk, PCT_SCOPE_FILE, PCT_WALK_NO_NAMES | PCT_WALK_IN_USE | flags,
			  fd, ""))
		inode = walk_inode(walk);
	close(fd);
	return inode && inode->id == file_base(file)->inode_id ? inode : NULL;
}

void inquire_size(struct subject *file, const struct channel *channel)
{
	struct walk walk = {};
	const struct pct_inode_record *inode = walk_file(file, &walk, channel, 0);

	if (inode)
		file_base(file)->size = inode->size;
	walk_free(&walk);
}

void inquire_charge(struct subject *file, const struct channel *channel)
{
	const struct pct_inode_record *inode;
	const struct pct_record *head;
	struct records records;
	struct walk walk = {};
	uint64_t most = 0;

	inode = walk_file(file, &walk, channel, PCT_WALK_CHARGES);
	file = file_base(file);
	free(file->charged_to);
	file->charged_to = NULL;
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
