/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A recording as a source. It uses nothing of the running system, and holds no lock between calls.
 */
#ifndef PAGECACHETOP_REPLAY_H
#define PAGECACHETOP_REPLAY_H

#include "source/collector.h"
#include "source/recording/db.h"

/* Zero-initialize it, read replay_args(), and fill in the collector. */
struct replay {
	struct collector collector;
	const char *path, *since, *until;
	bool sums;			/* one report has the whole span */
	double delay;			/* or else so many seconds of it; with 0, one interval */

	struct db db;
	uint64_t first, last;		/* the times that the file spans */
	struct timeline timeline;	/* of the chosen span, in the order of recording */
	size_t next;			/* its entry that the next report starts with */
	struct user_path *upaths;	/* the filter's paths, made absolute */
	size_t nr_paths;
	uint64_t known_from[NR_FIELDS];	/* see tables_known_from() */
	char *selects[NR_TABLES];

	/* id-map.c */
	uint64_t chapter;
	struct hashmap chapter_rows, aliases;

	/* cgroup-tree.c */
	struct recorded_cgroup *tree;
	uint64_t tree_chapter, tree_interval;
};

/* replay.c */

/* The options that set @replay. The array is static. */
const struct arg *replay_args(struct replay *replay);
/* Returns whether --from was given. Exits if the options conflict. */
bool replay_is_wanted(const struct replay *replay);

/*
 * Each opens the recording, and exits if that has nothing of the span. The first gives
 * what tasks did, report by report. The second gives the last snapshot of the cache up to the end
 * of the span, or the first in it if the span has only a start.
 */
struct source *replay_activity(struct replay *replay, unsigned int needs);
struct source *replay_contents(struct replay *replay, unsigned int needs);
/*
 * curves.c: after replay_activity(), replaces @needs with their peaks over the timeline's entries
 * from @first up to @end. They are not finished.
 */
void replay_needs(struct replay *replay, size_t first, size_t end, struct needs *needs);

/* The rest is for the files of this folder. */

void replay_open(struct replay *replay);
/* Makes the running interval store the fields of @tables that exist since interval @first. */
void replay_choose_fields(struct replay *replay, unsigned int tables, uint64_t first);
/* Matches a file against the filter's paths. On a match, it also sets the file's upath. */
enum match replay_match_file(const struct replay *replay, struct file *file);

/* id-map.c: makes entities of the rows of the catalog. Each takes a row's id, or 0 for "other". */

/* Entities that no row holds are dropped when the chapter changes. 0 forgets all ids. */
void id_map_turn_to(struct replay *replay, uint64_t chapter);
struct cgroup *id_map_cgroup(struct replay *replay, uint64_t id);
void id_map_task(struct replay *replay, uint64_t id, struct key *key);
struct file *id_map_file(struct replay *replay, uint64_t id);
/* Sets the names and numbers of @file to those in that row of "paths". */
void read_path(struct replay *replay, uint64_t id, struct file *file);

/* Reads a workload from the columns at @column. Returns the cgroup's name, to be freed. */
char *read_cgroup_name(struct query *query, int column);
#define CGROUP_COLUMNS	"c.name, c.container, c.container_id, c.pod, c.unit"

/* cgroup-tree.c: the recorded cgroups and their figures. */

/* Updates the tree to the end of an interval of the current chapter. */
void tree_load(struct replay *replay, uint64_t interval);
/* For struct source_ops. */
void tree_visit(struct source *source, cgroup_visit_fn *visit, void *data);
struct cgroup_cache tree_cache(struct source *source, const char *name);

static inline struct replay *replay_of(struct source *source)
{
	return container_of(source, struct replay, collector.source);
}

#endif
