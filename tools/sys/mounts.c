// SPDX-License-Identifier: GPL-2.0
/*
 * The mount tables of all namespaces, indexed by filesystem.
 *
 * mounts_invalidate() starts a new generation, which makes every table stale. A host can have
 * hundreds of namespaces, so a stale table is read again only when it is about to give an answer.
 * All tables are read only when none has the answer.
 */
#include <utlist.h>

#include "sys/internal.h"

/* With more namespaces than this, reading all tables may use only 1/REREAD_RATIO of the time. */
#define FEW_NAMESPACES	16
#define REREAD_RATIO	200

/* A mount namespace other than ours. */
struct namespace {
	struct mount_table table;
	ino_t id;
	pid_t pid;			/* a process in it, or 0 if the namespace is gone */
	unsigned int read_in, seen_in;	/* generations */
};

/* The mounts of one filesystem, either in our namespace or in all others. */
struct fs_mounts {
	struct mount *newest;
	/* Filled in on demand: the best mount overall, and the best one for each root. */
	const struct mount *best;
	struct hashmap by_root;
};

static struct mount_table own;
/* The kernel reuses namespace and device numbers, so these do not grow without bound. */
static struct hashmap namespaces = HASHMAP_OF(struct namespace *);
static struct hashmap filesystems = HASHMAP_OF(struct fs_mounts);
/* The current generation, and the last one in which each step was done. */
static unsigned int generation = 1, own_read_in, scanned_in, all_read_in;
static double next_read_of_all;
static char *(*resolve_root)(int fd, const void *data);
static const void *resolve_data;

static uint64_t fs_key(uint32_t dev, bool is_own)
{
	return (uint64_t)dev << 1 | is_own;
}

/* Returns NULL if there are no such mounts. */
static struct fs_mounts *find_fs(uint32_t dev, bool is_own)
{
	struct fs_mounts *fs = hashmap_find(&filesystems, fs_key(dev, is_own));

	return fs && fs->newest ? fs : NULL;
}

/* Returns the entry that @mount is about to join or leave, with its cached choices reset. */
static struct fs_mounts *reset_fs(const struct mount *mount)
{
	struct fs_mounts *fs = hashmap_get(&filesystems, fs_key(mount->dev, !mount->pid));

	hashmap_clear(&fs->by_root);
	*fs = (struct fs_mounts){ .newest = fs->newest, .by_root = MOUNT_MAP };
	return fs;
}

static void read_table(struct mount_table *table, pid_t pid)
{
	mount_table_read(table, pid);
	for (struct mount *mount = table->first; mount; mount = mount->next) {
		struct fs_mounts *fs = reset_fs(mount);

		DL_PREPEND2(fs->newest, mount, prev_of_dev, next_of_dev);
	}
}

static void clear_table(struct mount_table *table)
{
	for (struct mount *mount = table->first; mount; mount = mount->next) {
		struct fs_mounts *fs = reset_fs(mount);

		DL_DELETE2(fs->newest, mount, prev_of_dev, next_of_dev);
	}
	mount_table_clear(table);
}

struct mount_table *mounts_own(void)
{
	if (own_read_in != generation)
		read_table(&own, 0);
	own_read_in = generation;
	return &own;
}

void mounts_invalidate(void)
{
	clear_table(&own);
	generation++;
}

static struct namespace *namespace_at(size_t position)
{
	return *(struct namespace **)hashmap_at(&namespaces, position);
}

static void drop_namespace(struct namespace *ns)
{
	clear_table(&ns->table);
	ns->pid = 0;
}

/* Returns false if the table was not stale. If its process has left, the next scan finds it. */
static bool refresh_namespace(struct namespace *ns)
{
	if (!ns->pid || ns->read_in == generation)
		return false;
	if (ns->seen_in != generation && proc_namespace(ns->pid, "mnt") != ns->id) {
		drop_namespace(ns);
	} else {
		clear_table(&ns->table);
		read_table(&ns->table, ns->pid);
		ns->read_in = generation;
	}
	return true;
}

static void add_namespace(ino_t id, pid_t pid)
{
	struct namespace **slot = hashmap_get(&namespaces, id);
	struct namespace *ns = *slot ?: xcalloc(1, sizeof(*ns));

	*slot = ns;
	if (ns->seen_in == generation)
		return;
	ns->id = id;
	ns->seen_in = generation;
	/* If the process differs, this may be a new namespace with a reused number. */
	if (ns->pid != pid && ns->read_in != generation) {
		ns->pid = pid;
		refresh_namespace(ns);
	}
}

/* Reads the tables of new namespaces, and drops the tables of namespaces that are gone. */
static void scan_namespaces(void)
{
	const ino_t ours = proc_namespace(0, "mnt");
	DIR *proc = proc_open(0, NULL);
	pid_t pid;

	scanned_in = generation;
	while ((pid = proc_next(proc))) {
		ino_t id = proc_namespace(pid, "mnt");

		if (!id) {
			pid = live_thread(pid);
			id = proc_namespace(pid, "mnt");
		}
		if (id && id != ours)
			add_namespace(id, pid);
	}
	for (size_t i = 0; i < namespaces.count; i++) {
		struct namespace *ns = namespace_at(i);

		if (ns->seen_in != generation && ns->read_in != generation)
			drop_namespace(ns);
	}
}

static void refresh_all(void)
{
	const double started = monotonic_time();
	size_t count = 0;

	all_read_in = generation;
	if (scanned_in != generation)
		scan_namespaces();
	for (size_t i = 0; i < namespaces.count; i++) {
		refresh_namespace(namespace_at(i));
		count += !!namespace_at(i)->pid;
	}
	next_read_of_all = started;
	if (count > FEW_NAMESPACES)
		next_read_of_all += REREAD_RATIO * (monotonic_time() - started);
}

const struct mount_table *mounts_table_of(int id)
{
	if (hashmap_find(&mounts_own()->by_id, id))
		return &own;
	for (size_t i = 0; i < namespaces.count; i++) {
		struct namespace *ns = namespace_at(i);

		if (hashmap_find(&ns->table.by_id, id) &&
		    (!refresh_namespace(ns) || hashmap_find(&ns->table.by_id, id)))
			return &ns->table;
	}
	if (all_read_in == generation)
		return NULL;
	refresh_all();
	return mounts_table_of(id);
}

void mounts_set_root_resolver(char *(*resolve)(int fd, const void *data), const void *data)
{
	resolve_root = resolve;
	resolve_data = data;
}

const char *mount_root(const struct mount *mount)
{
	struct mount *writable = (struct mount *)mount;
	char *root = NULL;
	int fd;

	if (!mount->root_unresolved || !resolve_root)
		return mount->root;
	fd = mount_is_covered(mount) ? -1 : lookup_path(mount->target, STALL_MOUNT(mount->id));
	if (fd >= 0) {
		root = resolve_root(fd, resolve_data);
		close(fd);
	}
	free(writable->root);
	/* No file name matches this placeholder. */
	writable->root = root ?: xstrdup("[unknown]");
	writable->root_unresolved = false;
	return mount->root;
}

/* On a tie the older mount wins, as its path is the one that people know. */
static bool is_better(const struct mount *mount, const struct mount *than, bool is_older)
{
	if (!than)
		return true;
	if (mount_is_covered(mount) != mount_is_covered(than))
		return mount_is_covered(than);
	return strlen(mount->root) < strlen(than->root) + is_older;
}

const struct mount *mount_next_of_dev(uint32_t dev, const struct mount *last)
{
	const struct fs_mounts *fs;

	if (last && (last->next_of_dev || last->pid))
		return last->next_of_dev;
	fs = last ? NULL : find_fs(dev, true);
	fs = fs ?: find_fs(dev, false);
	return fs ? fs->newest : NULL;
}

static void index_roots(struct fs_mounts *fs)
{
	for (struct mount *mount = fs->newest; mount; mount = mount->next_of_dev) {
		const char *root = mount_root(mount);
		const uint64_t key = fingerprint_bytes(0, root, strlen(root));
		struct mount **slot = hashmap_get(&fs->by_root, key);

		if (is_better(mount, *slot, true))
			*slot = mount;
	}
}

static const struct mount *best_mount(struct fs_mounts *fs, const char *name)
{
	const struct mount *best = NULL, *mount;

	if (!fs)
		return NULL;
	for (mount = fs->best ? NULL : fs->newest; mount; mount = mount->next_of_dev)
		if (is_better(mount, fs->best, true))
			fs->best = mount;
	/* On NFS, ->best was chosen before the roots were resolved, so it may not be the best. */
	if (!name || (!fs->best->has_server && path_below(name, mount_root(fs->best))))
		return fs->best;
	if (!fs->by_root.count)
		index_roots(fs);
	name = *name ? name : "/";
	for (size_t length = strlen(name); length; length = path_parent_length(name, length)) {
		mount = mount_map_find(&fs->by_root, fingerprint_bytes(0, name, length));
		if (mount && is_better(mount, best, false))
			best = mount;
	}
	return best;
}

const struct mount *mount_for_name(uint32_t dev, const char *name)
{
	const struct mount *mount;

	mounts_own();
	mount = best_mount(find_fs(dev, true), name);
	while (!mount) {
		mount = best_mount(find_fs(dev, false), name);
		if (mount) {
			if (refresh_namespace(container_of(mount->table, struct namespace, table)))
				mount = NULL;
		} else if (scanned_in != generation) {
			scan_namespaces();
		} else if (all_read_in != generation && monotonic_time() >= next_read_of_all) {
			refresh_all();
		} else {
			break;
		}
	}
	return mount;
}
