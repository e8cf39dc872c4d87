/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that group rows share. */
#ifndef PAGECACHETOP_GROUPS_H
#define PAGECACHETOP_GROUPS_H

#include "model/model.h"

/* A row's place in a group. A row can have several. */
struct member {
	uint32_t row : 30;
	/* Another member has the same file, perhaps by a name in another directory or mount. */
	uint32_t repeats_file : 1;
	/* The group is that of the cgroup whose pages the row evicted. It counts only as "lost". */
	uint32_t as_victim : 1;
	uint32_t next;
};

#define for_each_member(groups, group, member)							\
	for (const struct member *member = (group)->first ?					\
		&(groups)->members[(group)->first - 1] : NULL;					\
	     member; member = member->next ? &(groups)->members[member->next - 1] : NULL)

/* What memory.stat says of a group of cgroups. */
struct group_cache {
	struct cgroup_cache figures;
	struct cgroup cgroup;		/* one of them, to name a group that has no rows */
};

static inline struct group *group_at(const struct groups *groups, size_t index)
{
	return hashmap_at(&groups->map, index);
}

/* The hash under which the group of @key is found, unless it goes by a directory. */
uint64_t groups_hash(const struct groups *groups, const struct key *key);
/* The same for all cgroups of one group, also in a later interval. */
uint64_t hash_cgroup_names(unsigned int by, size_t depth, const char *cgroup);

/* cgroup-cache.c */

/* Gives each group of cgroups its ->cache, and may add groups that have no rows. */
void groups_add_cache(struct groups *groups);
void groups_total_cache(const struct groups *groups, struct row *total);

#endif
