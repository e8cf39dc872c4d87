// SPDX-License-Identifier: GPL-2.0
#include <libmount.h>
#include <sys/sysmacros.h>

#include "sys/sys.h"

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
	mount->options =
		strcmp(mount->fstype, "overlay") ? NULL : xstrdup(mnt_fs_get_fs_options(fs) ?: "");
	mount->point = target[1] ? strchr(mount->target, '\0') - strlen(target) : "/";
	mount->has_server =
		mnt_fs_is_netfs(fs) || !strcmp(mount->fstype, "virtiofs") ||
		!strcmp(mount->fstype, "ceph") ||
		(!strncmp(mount->fstype, "fuse", 4) && strcmp(mount->fstype, "fusectl"));
	mount->root_unasked = !strcmp(mount->fstype, "nfs") || !strcmp(mount->fstype, "nfs4");
	mount->covered = -1;
	return mount;
}

/* Where the first of @fstype is in ->types, or would be. */
static size_t find_type(const struct mount_table *table, const char *fstype)
{
	size_t i = 0;

	while (i < 2 * table->nr_types && strcmp(table->types[i]->fstype, fstype))
		i += 2;
	return i;
}

static void add_mount(struct mount_table *table, struct mount *mount)
{
	const size_t type = find_type(table, mount->fstype);

	if (type == 2 * table->nr_types) {
		table->types = xreallocarray(table->types, 2 * ++table->nr_types, sizeof(mount));
		table->types[type] = mount;
	} else {
		table->types[type + 1]->next_of_type = mount;
	}
	table->types[type + 1] = mount;
	mount->table = table;
	table->count++;
	HASH_ADD_BYHASHVALUE(by_id, table->by_id, id, sizeof(mount->id), hash_number(mount->id),
			     mount);
}

void mount_table_read(struct mount_table *table, pid_t pid)
{
	char *path = pid ? xasprintf("/proc/%d/mountinfo", pid) : xstrdup("/proc/self/mountinfo");
	struct libmnt_iter *iter = mnt_new_iter(MNT_ITER_FORWARD);
	struct libmnt_table *parsed = mnt_new_table();
	struct mount **link = &table->first;
	struct libmnt_fs *fs;
	int error;

	if (!iter || !parsed)
		fail_memory();
	error = -mnt_table_parse_file(parsed, path);
	fail_if_out_of_descriptors(error);
	while (!error && !mnt_table_next_fs(parsed, iter, &fs)) {
		*link = new_mount(fs, pid);
		add_mount(table, *link);
		link = &(*link)->next;
	}
	for (const struct mount *mount = table->first; mount; mount = mount->next) {
		struct mount *parent = (struct mount *)mount_parent(mount);

		if (parent && parent != mount)
			parent->has_mounts = true;
	}
	mnt_unref_table(parsed);
	mnt_free_iter(iter);
	free(path);
}

void mount_table_clear(struct mount_table *table)
{
	HASH_CLEAR(by_id, table->by_id);
	HASH_CLEAR(by_point, table->by_point);
	for (struct mount *mount = table->first, *next; mount; mount = next) {
		next = mount->next;
		free(mount->root);
		free(mount->target);
		free(mount->fstype);
		free(mount->source);
		free(mount->options);
		free(mount);
	}
	free(table->types);
	*table = (struct mount_table){};
}

const struct mount *mount_by_id(const struct mount_table *table, int id)
{
	const struct mount *mount = NULL;

	if (table)
		HASH_FIND_BYHASHVALUE(by_id, table->by_id, &id, sizeof(id), hash_number(id), mount);
	return mount;
}

const struct mount *mount_first_of_type(const struct mount_table *table, const char *fstype)
{
	const size_t type = find_type(table, fstype);

	return type < 2 * table->nr_types ? table->types[type] : NULL;
}

size_t path_parent_length(const char *path, size_t length)
{
	const char *slash = length > 1 ? memrchr(path, '/', length) : NULL;

	return slash ? MAX(slash - path, 1) : 0;
}

/* The last one whose point is the first @length bytes of @path. */
static const struct mount *mounted_at(struct mount_table *table, const char *path, size_t length)
{
	const struct mount *found;

	for (struct mount *mount = table->by_point ? NULL : table->first; mount;
	     mount = mount->next) {
		HASH_FIND(by_point, table->by_point, mount->point, strlen(mount->point),
			  mount->twin);
		if (mount->twin)
			HASH_DELETE(by_point, table->by_point, mount->twin);
		HASH_ADD_KEYPTR(by_point, table->by_point, mount->point, strlen(mount->point),
				mount);
	}
	HASH_FIND(by_point, table->by_point, path, length, found);
	return found;
}

const struct mount *mount_nearest(struct mount_table *table, const char *path)
{
	const struct mount *mount = NULL;

	for (size_t length = strlen(path); length && !mount;
	     length = path_parent_length(path, length))
		mount = mounted_at(table, path, length);
	return mount;
}

/* Whether a mount on @under, other than @except, lies at or above @path. */
static bool is_mounted_over(const struct mount *under, const struct mount *except, const char *path)
{
	for (size_t length = under->has_mounts ? strlen(path) : 0; length;
	     length = path_parent_length(path, length))
		for (const struct mount *other = mounted_at(under->table, path, length); other;
		     other = other->twin)
			if (other->parent == under->id && other != under && other != except)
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
	for (size_t left = mount->table->count; left && at && at != child && !covered; left--) {
		covered = is_mounted_over(at, child, (child ?: at)->point);
		child = at;
		at = mount_parent(at);
	}
	((struct mount *)mount)->covered = covered;
	return covered;
}
