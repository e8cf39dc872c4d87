// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/files.h"
#include "base/libraries.h"
#include "sys/mounts.h"
#include "sys/proc.h"
#include "sys/reach.h"

#define mnt_free_iter		LAZY(LIBMOUNT, mnt_free_iter)
#define mnt_fs_get_devno	LAZY(LIBMOUNT, mnt_fs_get_devno)
#define mnt_fs_get_fstype	LAZY(LIBMOUNT, mnt_fs_get_fstype)
#define mnt_fs_get_id		LAZY(LIBMOUNT, mnt_fs_get_id)
#define mnt_fs_get_parent_id	LAZY(LIBMOUNT, mnt_fs_get_parent_id)
#define mnt_fs_get_root		LAZY(LIBMOUNT, mnt_fs_get_root)
#define mnt_fs_get_source	LAZY(LIBMOUNT, mnt_fs_get_source)
#define mnt_fs_get_target	LAZY(LIBMOUNT, mnt_fs_get_target)
#define mnt_fs_is_netfs		LAZY(LIBMOUNT, mnt_fs_is_netfs)
#define mnt_new_iter		LAZY(LIBMOUNT, mnt_new_iter)
#define mnt_new_table		LAZY(LIBMOUNT, mnt_new_table)
#define mnt_table_next_fs	LAZY(LIBMOUNT, mnt_table_next_fs)
#define mnt_table_parse_file	LAZY(LIBMOUNT, mnt_table_parse_file)
#define mnt_unref_table		LAZY(LIBMOUNT, mnt_unref_table)

#define BUCKETS	1024

/* Our own table is the first. The others are read only if it has no answer. */
static struct mount **tables;
static size_t nr_tables, tables_capacity;
static bool others_read;
/* Chains through ->alias, which hold other devices too. */
static struct mount *by_dev[BUCKETS];
static char *(*ask_root)(int fd, const void *data);
static const void *ask_data;

static struct mount **bucket(uint32_t dev)
{
	return &by_dev[(dev + KDEV_MAJOR(dev) * 61) % BUCKETS];
}

static struct mount *new_mount(struct libmnt_fs *fs, pid_t pid)
{
	struct mount *mount = xcalloc(1, sizeof(*mount));
	const char *target = mnt_fs_get_target(fs) ?: "/";
	dev_t dev = mnt_fs_get_devno(fs);

	mount->id = mnt_fs_get_id(fs);
	mount->parent = mnt_fs_get_parent_id(fs);
	mount->dev = KDEV(major(dev), minor(dev));
	mount->pid = pid;
	mount->root = xstrdup(mnt_fs_get_root(fs) ?: "/");
	mount->target = pid ? xasprintf("/proc/%d/root%s", pid, target[1] ? target : "") :
			      xstrdup(target);
	mount->fstype = xstrdup(mnt_fs_get_fstype(fs) ?: "");
	mount->source = xstrdup(mnt_fs_get_source(fs) ?: "");
	mount->point = target[1] ? strchr(mount->target, '\0') - strlen(target) : "/";
	mount->has_server = mnt_fs_is_netfs(fs) || !strcmp(mount->fstype, "virtiofs") ||
			    !strcmp(mount->fstype, "ceph") ||
			    (!strncmp(mount->fstype, "fuse", 4) && strcmp(mount->fstype, "fusectl"));
	mount->root_unasked = !strcmp(mount->fstype, "nfs") || !strcmp(mount->fstype, "nfs4");
	mount->covered = -1;
	return mount;
}

/* The table stays empty if the process is gone, or there is no /proc. */
static struct mount *parse_table(pid_t pid)
{
	char *path = pid ? xasprintf("/proc/%d/mountinfo", pid) : xstrdup("/proc/self/mountinfo");
	struct libmnt_iter *iter = mnt_new_iter(MNT_ITER_FORWARD);
	struct libmnt_table *table = mnt_new_table();
	struct mount *first = NULL, **link = &first;
	struct libmnt_fs *fs;
	int error;

	if (!iter || !table)
		fail_memory();
	error = -mnt_table_parse_file(table, path);
	fail_if_out_of_descriptors(error);
	while (!error && !mnt_table_next_fs(table, iter, &fs)) {
		*link = new_mount(fs, pid);
		(*link)->table = first;
		link = &(*link)->next;
	}
	mnt_unref_table(table);
	mnt_free_iter(iter);
	free(path);
	return first;
}

static void free_table(struct mount *mount)
{
	for (struct mount *next; mount; mount = next) {
		next = mount->next;
		free(mount->root);
		free(mount->target);
		free(mount->fstype);
		free(mount->source);
		free(mount);
	}
}

static void read_table(pid_t pid)
{
	tables = grow(tables, nr_tables, &tables_capacity, sizeof(*tables));
	tables[nr_tables] = parse_table(pid);
	for (struct mount *mount = tables[nr_tables++]; mount; mount = mount->next) {
		mount->alias = *bucket(mount->dev);
		*bucket(mount->dev) = mount;
	}
}

void mounts_visit(pid_t pid, void (*visit)(const struct mount *mount, void *data), void *data)
{
	struct mount *table = parse_table(pid);

	for (const struct mount *mount = table; mount; mount = mount->next)
		visit(mount, data);
	free_table(table);
}

const struct mount *mounts_own(void)
{
	if (!nr_tables)
		read_table(0);
	return tables[0];
}

static void read_other_tables(void)
{
	size_t count = 0, capacity = 0;
	ino_t *seen = grow(NULL, count, &capacity, sizeof(*seen));
	DIR *proc = proc_open(0, NULL);
	pid_t pid;

	others_read = true;
	seen[count++] = proc_namespace(0, "mnt");
	while ((pid = proc_next(proc))) {
		ino_t id = proc_namespace(pid, "mnt");
		size_t i = 0;

		if (!id) {
			pid = live_thread(pid);
			id = proc_namespace(pid, "mnt");
		}
		while (id && i < count && seen[i] != id)
			i++;
		if (i < count)
			continue;
		seen = grow(seen, count, &capacity, sizeof(*seen));
		seen[count++] = id;
		read_table(pid);
	}
	free(seen);
}

void mounts_forget(void)
{
	while (nr_tables)
		free_table(tables[--nr_tables]);
	memset(by_dev, 0, sizeof(by_dev));
	others_read = false;
}

const struct mount *mount_by_id(const struct mount *table, int id)
{
	while (table && table->id != id)
		table = table->next;
	return table;
}

/* In a chroot, the mount that holds the root is listed only as a parent. */
static bool mentions(const struct mount *mount, int id)
{
	while (mount && mount->id != id && mount->parent != id)
		mount = mount->next;
	return mount;
}

const struct mount *mounts_around(int id)
{
	if (mentions(mounts_own(), id))
		return mounts_own();
	if (!others_read)
		read_other_tables();
	for (size_t i = 1; i < nr_tables; i++)
		if (mentions(tables[i], id))
			return tables[i];
	return NULL;
}

bool mounts_may_lie_below(int id, const char *path)
{
	char *text, *line, *below;
	bool may;

	/* The kernel escapes these. */
	if (!path[1] || strpbrk(path, " \t\n\\#"))
		return true;
	text = read_file("/proc/self/mountinfo", SIZE_MAX, NULL);
	if (!text)
		return true;
	line = xasprintf("\n%d ", id);
	below = xasprintf(" %s/", path);
	may = (atoi(text) != id && !strstr(text, line)) || strstr(text, below);
	free(below);
	free(line);
	free(text);
	return may;
}

/* Whether a mount on @under, other than @except, lies at or above @path. */
static bool is_mounted_over(const struct mount *under, const struct mount *except, const char *path)
{
	for (const struct mount *other = under->table; other; other = other->next)
		if (other->parent == under->id && other != under && other != except &&
		    path_below(path, other->target))
			return true;
	return false;
}

bool mount_is_covered(const struct mount *mount)
{
	const struct mount *child = NULL, *at = mount;
	bool covered = false;

	if (mount->covered >= 0)
		return mount->covered;
	/* A table that changed while it was read could hold a loop: bound the climb. */
	for (const struct mount *bound = mount->table; bound && at && at != child && !covered;
	     bound = bound->next) {
		covered = is_mounted_over(at, child, (child ?: at)->target);
		child = at;
		at = mount_by_id(at->table, at->parent);
	}
	((struct mount *)mount)->covered = covered;
	return covered;
}

void mounts_ask_roots(char *(*ask)(int fd, const void *data), const void *data)
{
	ask_root = ask;
	ask_data = data;
}

const char *mount_root(const struct mount *mount)
{
	struct mount *changed = (struct mount *)mount;
	char *root = NULL;
	int fd;

	if (!mount->root_unasked || !ask_root)
		return mount->root;
	fd = mount_is_covered(mount) ? -1 : reach(mount->target, OBSTACLE_MOUNT(mount->id));
	if (fd >= 0) {
		root = ask_root(fd, ask_data);
		close(fd);
	}
	free(changed->root);
	/* No name is below this. */
	changed->root = root ?: xstrdup("[unknown]");
	changed->root_unasked = false;
	return mount->root;
}

static bool is_better(const struct mount *mount, const struct mount *than)
{
	if (!than)
		return true;
	if (mount_is_covered(mount) != mount_is_covered(than))
		return mount_is_covered(than);
	if (!mount->pid != !than->pid)
		return than->pid;
	/* A chain has the newest first, and of equals the oldest is the familiar one. */
	return strlen(mount->root) <= strlen(than->root);
}

const struct mount *mount_next_alias(uint32_t dev, const struct mount *last)
{
	const struct mount *mount = last ? last->alias : *bucket(dev);

	while (mount && mount->dev != dev)
		mount = mount->alias;
	return mount;
}

static const struct mount *best_mount(uint32_t dev, const char *name, bool own)
{
	const struct mount *best = NULL;

	for (const struct mount *mount = *bucket(dev); mount; mount = mount->alias)
		if (mount->dev == dev && own == !mount->pid &&
		    (!name || path_below(name, mount_root(mount))) && is_better(mount, best))
			best = mount;
	return best;
}

const struct mount *mount_showing(uint32_t dev, const char *name)
{
	const struct mount *mount;

	mounts_own();
	mount = best_mount(dev, name, true);
	if (mount)
		return mount;
	if (!others_read)
		read_other_tables();
	return best_mount(dev, name, false);
}
