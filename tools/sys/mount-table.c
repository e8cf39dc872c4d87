// SPDX-License-Identifier: GPL-2.0
#include <libmount.h>
#include <sys/sysmacros.h>

#include "sys/internal.h"

/* In a key of ->by_point, this stands for any parent. */
#define ANY_PARENT	(-1)

size_t path_parent_length(const char *path, size_t length)
{
	const char *slash = length > 1 ? memrchr(path, '/', length) : NULL;

	return slash ? MAX(slash - path, 1) : 0;
}

struct mount *mount_map_find(const struct hashmap *map, uint64_t key)
{
	struct mount **slot = hashmap_find(map, key);

	return slot ? *slot : NULL;
}

static bool has_server(struct libmnt_fs *fs, const char *fstype)
{
	return mnt_fs_is_netfs(fs) || !strcmp(fstype, "virtiofs") || !strcmp(fstype, "ceph") ||
	       (!strncmp(fstype, "fuse", 4) && strcmp(fstype, "fusectl"));
}

static struct mount *new_mount(struct libmnt_fs *fs, pid_t pid)
{
	const char *point = mnt_fs_get_target(fs) ?: "/", *fstype = mnt_fs_get_fstype(fs) ?: "";
	struct mount *mount = xcalloc(1, sizeof(*mount));
	const dev_t dev = mnt_fs_get_devno(fs);

	mount->id = mnt_fs_get_id(fs);
	mount->parent = mnt_fs_get_parent_id(fs);
	mount->dev = KDEV(major(dev), minor(dev));
	mount->pid = pid;
	mount->root = xstrdup(mnt_fs_get_root(fs) ?: "/");
	mount->target = pid ? xasprintf("/proc/%d/root%s", pid, point[1] ? point : "") :
			      xstrdup(point);
	mount->point = point[1] ? strchr(mount->target, '\0') - strlen(point) : "/";
	mount->fstype = xstrdup(fstype);
	if (!strcmp(fstype, "overlay"))
		mount->options = xstrdup(mnt_fs_get_fs_options(fs) ?: "");
	mount->has_server = has_server(fs, fstype);
	mount->root_unresolved = !strcmp(fstype, "nfs") || !strcmp(fstype, "nfs4");
	mount->covered = -1;
	return mount;
}

static void index_point(struct mount *mount, int parent)
{
	const uint64_t key = fingerprint_bytes(parent, mount->point, strlen(mount->point));
	struct mount **slot = hashmap_get(&mount->table->by_point, key);

	*slot = *slot ?: mount;
}

/* Mounts are added from the last to the first. */
static void prepend_mount(struct mount_table *table, struct mount *mount)
{
	struct mount **of_type = hashmap_get(&table->by_type, fingerprint_text(0, mount->fstype));

	mount->table = table;
	mount->next = table->first;
	table->first = mount;
	table->count++;
	mount->next_of_type = *of_type;
	*of_type = mount;
	*(struct mount **)hashmap_get(&table->by_id, mount->id) = mount;
	index_point(mount, ANY_PARENT);
	if (mount->parent != mount->id)
		index_point(mount, mount->parent);
}

void mount_table_read(struct mount_table *table, pid_t pid)
{
	char *path __autofree = pid ? xasprintf("/proc/%d/mountinfo", pid) : NULL;
	struct libmnt_iter *iter = mnt_new_iter(MNT_ITER_BACKWARD);
	struct libmnt_table *parsed = mnt_new_table();
	struct libmnt_fs *fs;
	int error;

	if (!iter || !parsed)
		fail_memory();
	*table = (struct mount_table){
		.by_id = MOUNT_MAP, .by_type = MOUNT_MAP, .by_point = MOUNT_MAP,
	};
	error = -mnt_table_parse_file(parsed, path ?: "/proc/self/mountinfo");
	fail_if_out_of_descriptors(error);
	while (!error && !mnt_table_next_fs(parsed, iter, &fs))
		prepend_mount(table, new_mount(fs, pid));
	for (const struct mount *mount = table->first; mount; mount = mount->next) {
		struct mount *parent = *(struct mount **)hashmap_get(&table->by_id, mount->parent);

		if (parent && parent != mount)
			parent->has_mounts = true;
	}
	mnt_unref_table(parsed);
	mnt_free_iter(iter);
}

void mount_table_clear(struct mount_table *table)
{
	for (struct mount *mount = table->first, *next; mount; mount = next) {
		next = mount->next;
		free(mount->root);
		free(mount->target);
		free(mount->fstype);
		free(mount->options);
		free(mount);
	}
	hashmap_clear(&table->by_id);
	hashmap_clear(&table->by_type);
	hashmap_clear(&table->by_point);
	*table = (struct mount_table){};
}

const struct mount *mount_by_id(const struct mount_table *table, int id)
{
	return table ? mount_map_find(&table->by_id, id) : NULL;
}

const struct mount *mount_first_of_type(const struct mount_table *table, const char *fstype)
{
	return mount_map_find(&table->by_type, fingerprint_text(0, fstype));
}

const struct mount *mount_nearest(const struct mount_table *table, const char *path)
{
	const struct mount *mount = NULL;

	for (size_t length = strlen(path); length && !mount;
	     length = path_parent_length(path, length))
		mount = mount_map_find(&table->by_point,
				       fingerprint_bytes(ANY_PARENT, path, length));
	return mount;
}

const struct mount *mount_on_path(const struct mount *parent, const struct mount *except,
				  const char *path, size_t skip)
{
	const struct hashmap *by_point = &parent->table->by_point;
	const struct mount *first = NULL;

	for (size_t length = parent->has_mounts ? strlen(path) : 0; length > skip;
	     length = path_parent_length(path, length)) {
		const struct mount *mount;

		mount = mount_map_find(by_point, fingerprint_bytes(parent->id, path, length));
		if (mount && mount != except)
			first = mount;
	}
	return first;
}

bool mount_is_covered(const struct mount *mount)
{
	const struct mount *child = NULL, *at = mount;
	bool covered = false;

	if (mount->covered >= 0)
		return mount->covered;
	/* A table that changed while it was read can contain a loop, so bound the climb. */
	for (size_t left = mount->table->count; left && at && at != child && !covered; left--) {
		covered = mount_on_path(at, child, (child ?: at)->point, 0);
		child = at;
		at = mount_parent(at);
	}
	((struct mount *)mount)->covered = covered;
	return covered;
}
