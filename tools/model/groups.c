// SPDX-License-Identifier: GPL-2.0
/* Groups the rows of an interval, and names the groups. A group is found by a hash of its keys. */
#include "model/groups.h"

#define UNNAMED		"[unnamed files]"

enum { TEXT_DIR = NR_WORKLOAD_KINDS, TEXT_CGROUP };

static const char *path_of(const struct file *file)
{
	return file->path ?: file->base ? file->base->path : NULL;
}

/* For files that are in no directory and on no mount. NULL for all others. */
static const char *kind_of_file(struct file *file)
{
	const unsigned int flags = file_base(file)->flags;

	if (flags & PCT_PSEUDO && flags & PCT_SHMEM)
		return "[shared memory]";
	return flags & PCT_BDEV ? "[block devices]" : NULL;
}

static const char *mount_of(const struct groups *groups, struct file *file)
{
	return (groups->view->rows == ROWS_CONTENTS ? NULL : kind_of_file(file)) ?: file->fs->mount ?:
	       UNNAMED;
}

/*
 * A path whose directories are the groups that @file can be in. The topmost of them is its first
 * *@top bytes, where 0 stands for the root. The path is valid until the next call.
 */
static const char *path_for_dirs(struct file *file, size_t *top)
{
	const char *path = file->flags & PCT_TRUNCATED ? NULL : path_of(file);
	const struct user_path *upath = file->fs->upath;
	static char *made_up;

	if (upath) {
		*top = upath->path[1] ? strlen(upath->path) : 0;
		if (path && path_below(path, upath->path))
			return path;
		free(made_up);
		made_up = xasprintf("%.*s%s", (int)*top, upath->path, path ? "" : "/" UNNAMED "/");
		return made_up;
	}
	if (kind_of_file(file) || !path || file_base(file)->flags & (PCT_PSEUDO | PCT_METADATA)) {
		path = kind_of_file(file) ?: path ?: UNNAMED;
		*top = strlen(path);
	} else {
		*top = strchrnul(path, '/') - path;
	}
	return path;
}

/* The length of the name that stands for @cgroup at @depth. */
static size_t cgroup_length(const char *cgroup, size_t depth)
{
	return *cgroup == '/' ? cgroup_prefix(cgroup, depth) : strlen(cgroup);
}

/* If so, a removed cgroup is one with a later cgroup of its name. */
static bool goes_by_name(unsigned int by, size_t depth)
{
	return by & BY_WORKLOAD || (by & BY_CGROUP && !(by & BY_DIR) && depth != SIZE_MAX);
}

uint64_t hash_cgroup_names(unsigned int by, size_t depth, const char *cgroup)
{
	const char *const *names;
	uint64_t hash;

	if (by & BY_WORKLOAD)
		by = workload_of(cgroup)->names[WORKLOAD_CONTAINER] ? BY_CONTAINER : BY_CGROUP;
	hash = fingerprint_bytes(by, cgroup, by & BY_CGROUP ? cgroup_length(cgroup, depth) : 0);
	if (!(by & BY_ANY_WORKLOAD))
		return hash;
	names = workload_of(cgroup)->names;
	if (by & BY_CONTAINER)
		hash = fingerprint_text(hash, names[WORKLOAD_CONTAINER]);
	if (by & BY_POD || (by & BY_CONTAINER && names[WORKLOAD_CONTAINER]))
		hash = fingerprint_text(hash, names[WORKLOAD_POD]);
	return by & BY_UNIT ? fingerprint_text(hash, names[WORKLOAD_UNIT]) : hash;
}

/* Names are slow to look up, and many rows share a cgroup. So @known, if given, caches them. */
static uint64_t hash_cgroup(struct hashmap *known, unsigned int by, size_t depth,
			    const struct cgroup *cgroup)
{
	uint64_t *hash;

	if (cgroup && by & BY_CGROUP && !goes_by_name(by, depth))
		return cgroup->id + 1;
	if (!cgroup || !cgroup->name)
		return 0;
	if (!known)
		return hash_cgroup_names(by, depth, cgroup->name);
	hash = hashmap_get(known, (uintptr_t)cgroup);
	if (known->was_added)
		*hash = hash_cgroup_names(by, depth, cgroup->name);
	return *hash;
}

/* It is made of ids and not of pointers, so that it means the same in the next interval. */
static uint64_t hash_keys(const struct groups *groups, unsigned int by, size_t depth,
			  const struct key *key, struct hashmap *known)
{
	const bool is_listing = groups->view->rows == ROWS_CONTENTS;
	uint64_t hash = by & BY_ANY_FILE && key->no_file;

	/* A listing may lack the ids of its files. */
	if (by & BY_FILE)
		hash = fingerprint(hash,
				   key->file && !is_listing ? key->file->id : (uintptr_t)key->file);
	/* In a listing, a filesystem is one row however often it is mounted. */
	if (by & BY_MOUNT && key->file)
		hash = is_listing ? fingerprint(hash, key->file->fs->dev) :
				    fingerprint_text(hash, mount_of(groups, key->file));
	if (by & BY_LABEL && key->file)
		hash = fingerprint_text(hash, key->file->label);
	if (by & BY_NODE)
		hash = fingerprint(hash, key->node);
	if (by & BY_PROCESS)
		hash = fingerprint(hash, key->task ? key->task->id : 0);
	if (by & BY_COMMAND)
		hash = fingerprint_text(hash, key->task ? key->task->command : NULL);
	if (by & BY_CAUSE)
		hash = fingerprint(hash, key->wait << 8 | (is_drop(key) ? PCT_CAUSE_DROP : key->cause));
	if (by & BY_ANY_CGROUP)
		hash = fingerprint(hash, hash_cgroup(known, by, depth, key->cgroup));
	return hash;
}

uint64_t groups_hash(const struct groups *groups, const struct key *key)
{
	return hash_keys(groups, groups->by, groups->depth, key, NULL);
}

static inline void add_member(struct groups *groups, struct group *group, struct member member)
{
	groups->members = grow(groups->members, groups->nr_members, &groups->capacity,
			       sizeof(member));
	groups->members[groups->nr_members++] = member;
	if (groups->nr_members >= 1 << 30)
		fail_memory();
	if (group->last)
		groups->members[group->last - 1].next = groups->nr_members;
	else
		group->first = groups->nr_members;
	group->last = groups->nr_members;
}

static void add_to_group(struct groups *groups, uint64_t hash, size_t dir_length,
			 struct member member)
{
	struct group *group = hashmap_get(&groups->map, hash);

	group->dir_length = dir_length;
	add_member(groups, group, member);
}

/*
 * Goes down the directories of @file for at most @depth levels, and returns @hash with the last of
 * them. With @adding, the member joins that directory. In a listing it also joins those above,
 * as in du(1).
 */
static uint64_t descend(struct groups *groups, struct file *file, size_t depth, uint64_t hash,
			const struct member *adding)
{
	const bool is_listing = groups->view->rows == ROWS_CONTENTS;
	size_t length, hashed = 0;
	const char *path = path_for_dirs(file, &length);

	/* The user's path is the file itself. */
	if (!is_listing && file->fs->upath && !path[length] && strchr(path, '/'))
		length = strrchr(path, '/') - path;
	hash = fingerprint(hash, BY_DIR);
	for (;; depth--) {
		const char *slash = depth && path[length] ? strchr(path + length + 1, '/') : NULL;

		hash = fingerprint_bytes(hash, path + hashed, length - hashed);
		hashed = length;
		if (adding && (is_listing || !slash))
			add_to_group(groups, hash, length, *adding);
		if (!slash)
			return hash;
		length = slash - path;
	}
}

static bool is_in_focus(struct groups *groups, const struct key *key)
{
	const struct focus *focus = &groups->focus;
	uint64_t hash;

	if (!focus->by)
		return true;
	hash = hash_keys(groups, focus->by, focus->depth, key, &groups->focus_hashes);
	if (focus->by & BY_DIR && key->file)
		hash = descend(groups, key->file, focus->depth, hash, NULL);
	return hash == focus->hash;
}

static bool view_takes(const struct groups *groups, const struct key *key)
{
	if (groups->view->rows == ROWS_REMOVALS)
		return key->cause;
	if (groups->view->rows == ROWS_WAITS)
		return key->wait;
	/* A wait makes a row only in a table that shows it. */
	if (key->wait && (!(groups->needs & NEED_WAITS) || is_total_only(key) ||
			  (key->no_file && groups->by & BY_ANY_FILE)))
		return false;
	return key->roles & ROLE_TASK;
}

static void add_row(struct groups *groups, struct key key, struct member member)
{
	uint64_t hash;

	if (member.as_victim)
		key.cgroup = key.charged;
	hash = hash_keys(groups, groups->by, groups->depth, &key, &groups->cgroup_hashes);
	add_member(groups, &groups->all, member);
	if (groups->by & BY_DIR && key.file)
		descend(groups, key.file, groups->depth, hash, &member);
	else if (!is_total_only(&key))
		add_to_group(groups, hash, 0, member);
}

/* In a walk, the rows of a file follow each other. With millions of files, that saves the hash. */
static void group_runs_of_files(struct groups *groups)
{
	const struct rowset *rows = &groups->source->interval.rows;
	struct group *group = NULL;

	for (size_t i = 0; i < rows->rows.count; i++) {
		if (!i || rowset_key(rows, i)->file != rowset_key(rows, i - 1)->file)
			group = memset(hashmap_append(&groups->map), 0, sizeof(*group));
		add_member(groups, group, (struct member){ .row = i });
		add_member(groups, &groups->all, (struct member){ .row = i });
	}
}

/* Fetches what the keys and sums depend on. That is much cheaper for all rows at once. */
static void prepare_rows(struct groups *groups)
{
	struct source *source = groups->source;
	const struct rowset *rows = &source->interval.rows;
	const unsigned int by = groups->by | groups->focus.by;
	unsigned int needs = keys_need(by) & source->needs & (NEED_PATH | NEED_MOUNT | NEED_LABEL);
	struct hashmap cgroups = {};
	struct file **files;
	size_t count = 0;

	if (groups->view->rows == ROWS_ACTIVITY && groups->by & BY_ANY_FILE)
		needs |= groups->needs & (NEED_SIZE | NEED_STATES);
	if (!needs && !(by & BY_ANY_WORKLOAD))
		return;
	files = xreallocarray(NULL, rows->rows.count, sizeof(*files));
	for (size_t i = 0; i < rows->rows.count; i++) {
		const struct key *key = rowset_key(rows, i);

		if (key->file && view_takes(groups, key))
			files[count++] = key->file;
		if (key->cgroup && by & BY_ANY_WORKLOAD &&
		    hashmap_add(&cgroups, (uintptr_t)key->cgroup))
			workload_queue_lookup(key->cgroup->name);
	}
	source_describe(source, files, count, needs);
	hashmap_clear(&cgroups);
	free(files);
}

void groups_build(struct groups *groups)
{
	const struct rowset *rows = &groups->source->interval.rows;
	const bool has_victims = view_has(groups->view, FIELD(lost));
	const bool counts_files_once = groups->view->rows == ROWS_ACTIVITY &&
				       groups->view->by & (BY_DIR | BY_MOUNT | BY_LABEL);
	struct hashmap files = {};

	groups->by = groups->view->by;
	if (groups->by & BY_COMMAND && groups->needs & NEED_PID)
		groups->by |= BY_PROCESS;
	groups->map.value_size = sizeof(struct group);
	groups->cgroup_hashes.value_size = sizeof(uint64_t);
	groups->focus_hashes.value_size = sizeof(uint64_t);
	prepare_rows(groups);
	if (groups->by == BY_FILE && groups->view->rows == ROWS_CONTENTS && rows->only_appends) {
		group_runs_of_files(groups);
		return;
	}
	if (groups->by & BY_FILE)
		hashmap_reserve(&groups->map, rows->rows.count);
	for (size_t i = 0; i < rows->rows.count; i++) {
		const struct key *key = rowset_key(rows, i);

		if (view_takes(groups, key) && is_in_focus(groups, key))
			add_row(groups, *key, (struct member){
				.row = i,
				.repeats_file = counts_files_once &&
					!hashmap_add(&files, (uintptr_t)file_base(key->file)),
			});
		if (has_victims && key->roles & ROLE_VICTIM && is_reclaim(key) &&
		    is_in_focus(groups, key))
			add_row(groups, *key, (struct member){ .row = i, .as_victim = true });
	}
	hashmap_clear(&files);
	if (has_victims ? groups->needs & (NEED_CACHED | NEED_STATES) :
			  groups->needs & NEED_SLAB && groups->source->ops->cgroup_cache)
		groups_add_cache(groups);
}

void groups_free(struct groups *groups)
{
	for (size_t i = 0; groups->by & BY_ANY_CGROUP && i < groups_count(groups); i++) {
		struct group_cache *cache = group_at(groups, i)->cache;

		free(cache ? cache->cgroup.name : NULL);
		free(cache);
	}
	hashmap_clear(&groups->map);
	hashmap_clear(&groups->cgroup_hashes);
	hashmap_clear(&groups->focus_hashes);
	free(groups->members);
	for (size_t i = 0; i < ARRAY_SIZE(groups->texts); i++)
		free(groups->texts[i]);
	*groups = (struct groups){};
}

struct key groups_key(const struct groups *groups, size_t index)
{
	const struct group *group = group_at(groups, index);
	const struct member *member;
	struct key key;

	if (!group->first)
		return (struct key){ .cgroup = &group->cache->cgroup };
	member = &groups->members[group->first - 1];
	key = *rowset_key(&groups->source->interval.rows, member->row);
	if (member->as_victim)
		key.cgroup = key.charged;
	return key;
}

struct focus groups_focus(const struct groups *groups, size_t index)
{
	const struct key key = groups_key(groups, index);

	if ((groups->by & BY_ANY_FILE && !key.file) || (groups->by == BY_PROCESS && !key.task) ||
	    (!(groups->by & ~BY_ANY_CGROUP) && !key.cgroup))
		return (struct focus){};
	if (groups->by & BY_FILE)
		return (struct focus){ BY_FILE, SIZE_MAX,
				       hash_keys(groups, BY_FILE, SIZE_MAX, &key, NULL) };
	return (struct focus){ groups->by, groups->depth, hashmap_key(&groups->map, index) };
}

/* A copy of the first @length bytes of @text, which may be NULL. */
static const char *keep_text(struct groups *groups, size_t slot, const char *text, size_t length)
{
	replace_text(&groups->texts[slot], text ? xstrndup(text, length) : NULL);
	return groups->texts[slot];
}

static void name_file(struct groups *groups, size_t index, struct row *row)
{
	const size_t length = group_at(groups, index)->dir_length;
	struct file *file = row->key.file;
	size_t top;

	if (!file) {
		row->file = row->key.no_file ? NULL : OTHER;
		row->dir = row->file;
		row->mount = row->file;
		row->label = row->file;
		return;
	}
	row->file = path_of(file);
	row->holder = file->holder;
	row->label = file->label;
	row->fstype = file->fs->type;
	row->charged_to = file_base(file)->charged_to;
	if (groups->by & BY_MOUNT)
		row->mount = mount_of(groups, file);
	if (groups->by & BY_DIR)
		row->dir = length ? keep_text(groups, TEXT_DIR, path_for_dirs(file, &top), length) :
			   "/";
}

static void name_cgroup(struct groups *groups, size_t index, struct row *row)
{
	const bool is_merged = goes_by_name(groups->by, groups->depth) ||
			       (groups->by & BY_ANY_CGROUP && !(groups->by & BY_CGROUP));
	const struct cgroup *cgroup = groups->by & BY_ANY_CGROUP ? row->key.cgroup :
				      groups_main_cgroup(groups, index, false);

	if (!cgroup || (is_merged && !cgroup->name))
		row->cgroup = OTHER;
	else if (goes_by_name(groups->by, groups->depth))
		row->cgroup = keep_text(groups, TEXT_CGROUP, cgroup->name,
					cgroup_length(cgroup->name, groups->depth));
	else
		row->cgroup = cgroup->name;
}

static void name_workload(struct groups *groups, const char *cgroup, struct row *row)
{
	const char **const names[NR_WORKLOAD_KINDS] = { &row->container, &row->pod, &row->unit };
	const struct workload *workload = workload_of(cgroup);
	const bool is_other = groups->by & BY_ANY_WORKLOAD &&
			      !(row->key.cgroup && row->key.cgroup->name);

	for (enum workload_kind kind = 0; kind < NR_WORKLOAD_KINDS; kind++)
		*names[kind] = is_other ? OTHER : keep_text(groups, kind, workload->names[kind],
							    SIZE_MAX);
	/* All that is in no container is one group, whatever pods it is in. */
	if ((groups->by & (BY_CONTAINER | BY_POD | BY_CGROUP)) == BY_CONTAINER && !row->container)
		row->pod = NULL;
}

void groups_name(struct groups *groups, size_t index, struct row *row)
{
	const bool has_cgroup = groups->by & (BY_ANY_CGROUP | BY_PROCESS);
	const struct task *task = row->key.task;

	row->host = groups->source->host;
	row->cause = cause_name(&row->key);
	row->command = task ? task->command : OTHER;
	row->cmdline = task ? task->cmdline : NULL;
	if (groups->by & BY_ANY_FILE)
		name_file(groups, index, row);
	if (has_cgroup)
		name_cgroup(groups, index, row);
	if (groups->view->rows == ROWS_REMOVALS) {
		const struct cgroup *victim = groups_main_cgroup(groups, index, true);

		row->charged_to = victim ? victim->name : NULL;
	}
	if (groups->needs & NEED_WORKLOAD)
		name_workload(groups, has_cgroup ? row->cgroup : row->charged_to, row);
}
