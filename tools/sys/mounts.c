// SPDX-License-Identifier: GPL-2.0
#include <utlist.h>

#include "sys/sys.h"

/* With more than so many namespaces, to read them all again takes one part in so many of the time. */
#define FEW_NAMESPACES	16
#define REST_FACTOR	200

/* Nothing tells when the mounts of another change. */
struct namespace {
	struct mount_table table;	/* first, so that a mount leads back here */
	UT_hash_handle hh;
	ino_t id;
	pid_t pid;
	unsigned int read_in, seen_in;	/* generations */
};

/* The mounts of one filesystem, in our namespace or in all others. */
struct aliases {
	UT_hash_handle hh;
	uint64_t key;
	struct mount *newest;
	/* Found when they are wanted: the best of all, and of each root. */
	const struct mount *best;
	struct mount *by_root;
};

static struct mount_table own;
static struct namespace *others;
static struct aliases *filesystems;
/* It rises with mounts_invalidate(). The others say in which one that was last done. */
static unsigned int generation = 1, own_read_in, sought_in, all_read_in;
static double all_due;
static char *(*ask_root)(int fd, const void *data);
static const void *ask_data;

static uint64_t key_of(uint32_t dev, bool is_own)
{
	return (uint64_t)dev << 1 | is_own;
}

static struct aliases *find_aliases(uint64_t key)
{
	struct aliases *aliases;

	HASH_FIND_BYHASHVALUE(hh, filesystems, &key, sizeof(key), hash_number(key), aliases);
	return aliases;
}

/* Those of @mount, which is about to come or go. */
static struct aliases *change_aliases(const struct mount *mount)
{
	const uint64_t key = key_of(mount->dev, !mount->pid);
	struct aliases *aliases = find_aliases(key);

	if (!aliases) {
		aliases = xcalloc(1, sizeof(*aliases));
		aliases->key = key;
		HASH_ADD_BYHASHVALUE(hh, filesystems, key, sizeof(key), hash_number(key), aliases);
	}
	aliases->best = NULL;
	HASH_CLEAR(by_root, aliases->by_root);
	return aliases;
}

static void read_table(struct mount_table *table, pid_t pid)
{
	mount_table_read(table, pid);
	for (struct mount *mount = table->first; mount; mount = mount->next) {
		struct aliases *aliases = change_aliases(mount);

		DL_PREPEND2(aliases->newest, mount, earlier_alias, alias);
	}
}

static void clear_table(struct mount_table *table)
{
	for (struct mount *mount = table->first; mount; mount = mount->next) {
		struct aliases *aliases = change_aliases(mount);

		DL_DELETE2(aliases->newest, mount, earlier_alias, alias);
		if (!aliases->newest) {
			HASH_DEL(filesystems, aliases);
			free(aliases);
		}
	}
	mount_table_clear(table);
}

void mounts_visit(pid_t pid, void (*visit)(const struct mount *mount, void *data), void *data)
{
	struct mount_table table = {};

	mount_table_read(&table, pid);
	for (const struct mount *mount = table.first; mount; mount = mount->next)
		visit(mount, data);
	mount_table_clear(&table);
}

struct mount_table *mounts_own(void)
{
	if (own_read_in != generation)
		read_table(&own, 0);
	own_read_in = generation;
	return &own;
}

static void drop(struct namespace *namespace)
{
	clear_table(&namespace->table);
	HASH_DEL(others, namespace);
	free(namespace);
}

/* If its process has left it, it is dropped, to be found anew. */
static void read_again(struct namespace *namespace)
{
	if (namespace->seen_in != generation &&
	    proc_namespace(namespace->pid, "mnt") != namespace->id) {
		drop(namespace);
		return;
	}
	clear_table(&namespace->table);
	read_table(&namespace->table, namespace->pid);
	namespace->read_in = generation;
}

static void meet(ino_t id, pid_t pid)
{
	struct namespace *namespace;

	HASH_FIND(hh, others, &id, sizeof(id), namespace);
	if (namespace && namespace->seen_in == generation)
		return;
	if (!namespace) {
		namespace = xcalloc(1, sizeof(*namespace));
		namespace->id = id;
		HASH_ADD(hh, others, id, sizeof(id), namespace);
	}
	namespace->seen_in = generation;
	/* With another process, it may be another namespace: their numbers are reused. */
	if (namespace->pid != pid && namespace->read_in != generation) {
		namespace->pid = pid;
		read_again(namespace);
	}
}

/* Reads the tables of new namespaces, and drops those of the ones that have gone. */
static void seek_others(void)
{
	const ino_t ours = proc_namespace(0, "mnt");
	struct namespace *namespace, *next;
	DIR *proc = proc_open(0, NULL);
	pid_t pid;

	sought_in = generation;
	while ((pid = proc_next(proc))) {
		ino_t id = proc_namespace(pid, "mnt");

		if (!id) {
			pid = live_thread(pid);
			id = proc_namespace(pid, "mnt");
		}
		if (id && id != ours)
			meet(id, pid);
	}
	HASH_ITER(hh, others, namespace, next) {
		if (namespace->seen_in != generation && namespace->read_in != generation)
			drop(namespace);
	}
}

static void read_all_others(void)
{
	const double started = monotonic_time();
	struct namespace *namespace, *next;

	all_read_in = generation;
	if (sought_in != generation)
		seek_others();
	HASH_ITER(hh, others, namespace, next) {
		if (namespace->read_in != generation)
			read_again(namespace);
	}
	all_due = started;
	if (HASH_COUNT(others) > FEW_NAMESPACES)
		all_due += REST_FACTOR * (monotonic_time() - started);
}

void mounts_invalidate(void)
{
	clear_table(&own);
	generation++;
}

/* In a chroot, the mount that holds the root is listed only as a parent. */
static bool mentions(const struct mount_table *table, int id)
{
	const struct mount *mount = mount_by_id(table, id) ?: table->first;

	while (mount && mount->id != id && mount->parent != id)
		mount = mount->next;
	return mount;
}

const struct mount_table *mounts_around(int id)
{
	if (mentions(mounts_own(), id))
		return &own;
	for (struct namespace *namespace = others; namespace; namespace = namespace->hh.next) {
		const ino_t its = namespace->id;

		if (!mentions(&namespace->table, id))
			continue;
		if (namespace->read_in != generation)
			read_again(namespace);
		HASH_FIND(hh, others, &its, sizeof(its), namespace);
		if (namespace && mentions(&namespace->table, id))
			return &namespace->table;
		break;
	}
	if (all_read_in == generation)
		return NULL;
	read_all_others();
	return mounts_around(id);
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

void mounts_set_root_resolver(char *(*ask)(int fd, const void *data), const void *data)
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
	fd = mount_is_covered(mount) ? -1 : lookup_path(mount->target, STALL_MOUNT(mount->id));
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

/* Of equals, the oldest is the familiar one. */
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
	const struct aliases *aliases;

	if (last && (last->alias || last->pid))
		return last->alias;
	aliases = last ? NULL : find_aliases(key_of(dev, true));
	aliases = aliases ?: find_aliases(key_of(dev, false));
	return aliases ? aliases->newest : NULL;
}

static void sort_by_root(struct aliases *aliases)
{
	for (struct mount *mount = aliases->newest, *rival; mount; mount = mount->alias) {
		const char *root = mount_root(mount);

		HASH_FIND(by_root, aliases->by_root, root, strlen(root), rival);
		if (!is_better(mount, rival, true))
			continue;
		if (rival)
			HASH_DELETE(by_root, aliases->by_root, rival);
		HASH_ADD_KEYPTR(by_root, aliases->by_root, root, strlen(root), mount);
	}
}

static const struct mount *best_mount(struct aliases *aliases, const char *name)
{
	const struct mount *best = NULL, *mount;

	if (!aliases)
		return NULL;
	for (mount = aliases->best ? NULL : aliases->newest; mount; mount = mount->alias)
		if (is_better(mount, aliases->best, true))
			aliases->best = mount;
	/* The roots of NFS are all alike until they have been asked for. */
	if (!name || (!aliases->best->has_server && path_below(name, mount_root(aliases->best))))
		return aliases->best;
	if (!aliases->by_root)
		sort_by_root(aliases);
	for (size_t length = MAX(strlen(name), 1); length;
	     length = path_parent_length(name, length)) {
		HASH_FIND(by_root, aliases->by_root, *name ? name : "/", length, mount);
		if (mount && is_better(mount, best, false))
			best = mount;
	}
	return best;
}

/* The table that gives the answer is read again first, and the others only if none does. */
const struct mount *mount_for_name(uint32_t dev, const char *name)
{
	const struct mount *mount;

	mounts_own();
	mount = best_mount(find_aliases(key_of(dev, true)), name);
	while (!mount) {
		mount = best_mount(find_aliases(key_of(dev, false)), name);
		if (mount && ((struct namespace *)mount->table)->read_in != generation) {
			read_again((struct namespace *)mount->table);
			mount = NULL;
		} else if (!mount && sought_in != generation) {
			seek_others();
		} else if (!mount && all_read_in != generation && monotonic_time() >= all_due) {
			read_all_others();
		} else {
			break;
		}
	}
	return mount;
}
