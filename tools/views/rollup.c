// SPDX-License-Identifier: GPL-2.0
#include "views/rollup.h"
#include "containers/containers.h"

/* The files that could be put in no directory. */
#define UNNAMED	"[unnamed files]"

/* A directory keeps only the last part of its name, or a deep tree would take its square. */
struct subtotal {
	UT_hash_handle hh;
	struct amounts sum;
	const struct entry *last;	/* the newest file in it */
	size_t length;			/* of the whole name */
	struct subtotal_key {
		struct subtotal *parent;
		uint64_t number;
		char name[];
	} key;
};

static struct subtotal *get_group(struct rollup *rollup, struct subtotal *parent, uint64_t number,
			       const char *name, size_t length)
{
	size_t key_size = sizeof(struct subtotal_key) + length;
	struct subtotal *group;
	struct subtotal_key *key;

	rollup->text = grow(rollup->text, key_size, &rollup->text_capacity, 1);
	key = (struct subtotal_key *)rollup->text;
	memset(key, 0, sizeof(*key));
	key->parent = parent;
	key->number = number;
	memcpy(key->name, name, length);
	HASH_FIND(hh, rollup->by_key, key, key_size, group);
	if (group)
		return group;

	group = xcalloc(1, sizeof(*group) + length);
	memcpy(&group->key, key, key_size);
	group->length = length + (parent ? parent->length : 0);
	HASH_ADD(hh, rollup->by_key, key, key_size, group);
	rollup->all = grow(rollup->all, rollup->count, &rollup->capacity, sizeof(*rollup->all));
	rollup->all[rollup->count++] = group;
	return group;
}

static void add_entry(struct subtotal *group, const struct listing *listing, const struct entry *entry)
{
	struct amounts part;

	entry_share(listing, entry, &part);
	add_amounts(&group->sum, &part);
	group->last = entry;
}

static struct subtotal *named_group(struct rollup *rollup, uint64_t number, const char *name)
{
	return get_group(rollup, NULL, number, name, strlen(name));
}

/* The top of a file's tree. *@rest is what follows it in the file's path, if anything. */
static struct subtotal *top_group(struct rollup *rollup, const struct entry *entry, bool deep,
			       const char **rest)
{
	const struct user_path *place = entry->fs->place;
	unsigned int flags = entry->inode->head.flags;
	const char *path = deep || !place ? entry_path(entry) : NULL;

	*rest = NULL;
	if (place) {
		*rest = path ? path_below(path, place->path) : NULL;
		if (!*rest && (!path || flags & PCT_CUT))
			*rest = "/" UNNAMED "/";
		return named_group(rollup, 0, place->path);
	}
	if (!path || flags & PCT_CUT)
		return named_group(rollup, 0, UNNAMED);
	if (flags & PCT_PSEUDO && flags & PCT_SHMEM)
		return named_group(rollup, 0, "[shared memory]");
	if (flags & PCT_BDEV)
		return named_group(rollup, 0, "[block devices]");
	if (flags & (PCT_PSEUDO | PCT_METADATA))
		return named_group(rollup, 0, path);
	*rest = strchrnul(path, '/');
	return *rest == path ? named_group(rollup, 0, "/") :
			       get_group(rollup, NULL, 0, path, *rest - path);
}

void rollup_by_dir(struct rollup *rollup, const struct listing *listing, size_t depth)
{
	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];
		const char *rest, *slash;
		struct subtotal *group = top_group(rollup, entry, depth, &rest);

		for (size_t level = 0; rest && *rest && level < depth; level++, rest = slash) {
			bool in_root = !level && group->length == 1 && group->key.name[0] == '/';

			slash = strchr(rest + 1, '/');
			if (!slash)
				break;
			group = get_group(rollup, group, 0, rest + in_root, slash - rest - in_root);
		}
		add_entry(group, listing, entry);
	}
	/* A directory comes after its parent. */
	for (size_t i = rollup->count; i--;)
		if (rollup->all[i]->key.parent)
			add_amounts(&rollup->all[i]->key.parent->sum, &rollup->all[i]->sum);
}

void rollup_by_mount(struct rollup *rollup, const struct listing *listing)
{
	const struct filesystem *fs = NULL;
	struct subtotal *group = NULL;

	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];

		if (entry->fs != fs) {
			fs = entry->fs;
			group = NULL;
			for (size_t j = 0; j < rollup->count && !group; j++)
				if (rollup->all[j]->key.number == fs->dev)
					group = rollup->all[j];
			group = group ?: named_group(rollup, fs->dev, filesystem_label(fs));
		}
		add_entry(group, listing, entry);
	}
}

/* The group of a cgroup. */
struct member {
	UT_hash_handle hh;
	uint64_t id;
	struct subtotal *group;
};

/* Gets the name of a cgroup, or NULL for the pages that are not charged. */
typedef struct subtotal *group_fn(struct rollup *rollup, uint64_t id, const char *cgroup, size_t how);

static void add_charges(struct rollup *rollup, const struct listing *listing, group_fn *group_of,
			size_t how)
{
	struct member *members = NULL, *member, *next;

	for (const struct entry *entry = listing->entries; entry < listing->entries + listing->count;
	     entry++) {
		const struct pct_charge_record *charge = NULL;

		while ((charge = entry_next_charge(listing, entry, charge))) {
			const uint64_t id = charge->cgroup;
			struct amounts part;

			HASH_FIND_BYHASHVALUE(hh, members, &id, sizeof(id), hash_number(id), member);
			if (!member) {
				member = xcalloc(1, sizeof(*member));
				member->id = id;
				member->group = group_of(rollup, id, listing_cgroup_name(listing, id), how);
				HASH_ADD_BYHASHVALUE(hh, members, id, sizeof(id), hash_number(id), member);
			}
			charge_share(entry, charge, &part);
			if (member->group->last == entry) {
				part.files = 0;
				part.size = 0;
				part.span = 0;
			}
			add_amounts(&member->group->sum, &part);
			member->group->last = entry;
		}
	}
	HASH_ITER(hh, members, member, next) {
		HASH_DEL(members, member);
		free(member);
	}
}

static struct subtotal *group_of_cgroup(struct rollup *rollup, uint64_t id, const char *cgroup,
					size_t depth)
{
	if (!cgroup || *cgroup != '/' || depth == SIZE_MAX)
		return named_group(rollup, id, cgroup ?: "[not charged]");
	return get_group(rollup, NULL, 0, cgroup, cgroup_prefix(cgroup, depth));
}

void rollup_by_cgroup(struct rollup *rollup, const struct listing *listing, size_t depth)
{
	add_charges(rollup, listing, group_of_cgroup, depth);
}

/* That of a container has its pod's name first, and the length of that as its number. */
static struct subtotal *group_of_workload(struct rollup *rollup, uint64_t id, const char *cgroup,
					  size_t kind)
{
	const char *const *names = workload_of(cgroup)->names;
	const char *pod = kind == WORKLOAD_CONTAINER && names[kind] ? names[WORKLOAD_POD] ?: "" : "";
	char *name = xasprintf("%s%s%s", pod, *pod ? " " : "", names[kind] ?: "");
	struct subtotal *group = named_group(rollup, strlen(pod), name);

	free(name);
	return group;
}

void rollup_by_workload(struct rollup *rollup, const struct listing *listing, enum workload_kind kind)
{
	rollup->of_workloads = true;
	rollup->kind = kind;
	listing_expect_workloads(listing);
	add_charges(rollup, listing, group_of_workload, kind);
}

static void name_workload(struct rollup *rollup, size_t pod_length)
{
	struct row *row = &rollup->row;

	row->unit = *rollup->text ? rollup->text : NULL;
	row->pod = pod_length || rollup->kind == WORKLOAD_POD ? row->unit : NULL;
	row->container = pod_length ? rollup->text + pod_length + 1 : row->unit;
	if (pod_length)
		rollup->text[pod_length] = '\0';
}

struct row *rollup_row(struct rollup *rollup, size_t index)
{
	const struct subtotal *group = rollup->all[index];
	struct row *row = &rollup->row;

	row_set_amounts(row, &group->sum);
	row->dev = group->last ? group->last->fs->dev : UNKNOWN;
	row->fstype = group->last ? group->last->fs->type : NULL;

	rollup->text = grow(rollup->text, group->length, &rollup->text_capacity, 1);
	rollup->text[group->length] = '\0';
	for (const struct subtotal *part = group; part; part = part->key.parent) {
		size_t start = part->key.parent ? part->key.parent->length : 0;

		memcpy(rollup->text + start, part->key.name, part->length - start);
	}
	/* The view shows one of them. */
	row->dir = rollup->text;
	row->mount = row->dir;
	row->cgroup = row->dir;
	if (rollup->of_workloads)
		name_workload(rollup, group->key.number);
	return row;
}

void rollup_free(struct rollup *rollup)
{
	HASH_CLEAR(hh, rollup->by_key);
	for (size_t i = 0; i < rollup->count; i++)
		free(rollup->all[i]);
	free(rollup->all);
	free(rollup->text);
}
