/* SPDX-License-Identifier: GPL-2.0 */
/* A top view, and how it turns an interval into rows. Nothing here looks at the machine. */
#ifndef PAGECACHETOP_GROUPS_H
#define PAGECACHETOP_GROUPS_H

#include "activity/interval.h"
#include "output/report.h"

/* The name of the row for all that there was no room to tell apart. */
#define OTHER		"other"
/* Each has a digit on the screen. */
#define TOP_VIEWS_MAX	9

/* A usage's part in a row. */
struct share {
	const struct usage *usage;
	bool as_victim;			/* it counts only towards "lost" */
};

struct groups;

/* What is not said to be needed is optional. */
struct top_view {
	struct view view;
	unsigned int place;		/* needed: among the views, from 1 */
	const char *summary, *about, *example;	/* needed: for the help */

	enum entity_kind row_kind;	/* what a row is about */
	enum group_by by;		/* or what those have in common that it adds up */
	/* The choices of --by, and the view for each, this one first. They end with NULL. */
	const char *by_usage;
	const struct top_view *const *by_views;
	/* The view that takes --depth. If it is none of those, that leads to it from this one. */
	const struct top_view *to_depth;
	/* Which usages it adds up. By default, those of the tasks that pass the filter. */
	bool (*takes)(const struct usage *usage);
	/* A cgroup's row also has what reclaim took of its pages. */
	bool has_victims;
	/* Orders the usages of one entity. Those that differ get rows of their own. */
	int (*split)(const struct usage_key *a, const struct usage_key *b, bool by_pid);
	/* Adds to the texts of a row, and to the total. */
	void (*finish_row)(struct row *row, const struct share *shares, size_t count);
	void (*finish_total)(struct row *total, const struct groups *groups);

	/* What it asks of the counting: see struct activity. */
	bool prefer_files, name_victims, has_suspects;
	/* On the screen: the view that Enter leads to, and what that calls its rows. */
	const char *opens, *plural;
};

/* Makes it a command, a tab and a part of the manual. */
#define TOP_VIEW(view)	\
	static const struct top_view *entry __attribute__((used, section("top_views"))) = &(view)
/* The linker gathers them between these. */
extern const struct top_view *const __start_top_views[], *const __stop_top_views[];

size_t top_view_count(void);
/* NULL if there is none. */
const struct top_view *top_view_at(unsigned int place);
const struct top_view *top_view_named(const char *name);

static inline const struct top_view *top_view_of(const struct table *table)
{
	return (const struct top_view *)table->view;
}

/* The shares that make up one row. */
struct group {
	struct entity *entity;
	unsigned int first, count;
};

/* Start from zero. A row is only made when it is wanted, as most are never shown. */
struct groups {
	const struct top_view *view;
	struct share *shares;
	struct group *at;
	size_t count;
	struct crowd_sum crowd;		/* the files that are in the total, and have no group */
	struct row total;
};

/* The rows of @table's view. With @only, those of the usages about that entity. */
void groups_build(struct groups *groups, const struct interval *interval, const struct table *table,
		  const struct entity *only);
void groups_free(struct groups *groups);

/* What row @index is about. In a view that adds up cgroups or files, a group stands for them. */
struct usage_key groups_key(const struct groups *groups, size_t index);
/* Fills in its numbers, and no text. */
void groups_numbers(const struct groups *groups, size_t index, struct row *row);
/* Fills in all of it with the entities' own texts, but for what its cgroup belongs to. */
void groups_row(const struct groups *groups, size_t index, struct row *row);

/* A row with zero for every count, and nothing else known. */
struct row blank_row(void);
/* Adds the counts in @from. What is not known in either, is not in @to. */
void row_add_counts(struct row *to, const struct row *from);

/* For the views. */

/* Any key is about NULL. */
static inline bool is_about(const struct usage_key *key, const struct entity *entity)
{
	if (entity && entity->by) {
		const struct entity *member = entity->by >= GROUP_DIR ? key->file : key->cgroup;

		return member && member->group == entity;
	}
	return !entity || entity == key->file || entity == key->process || entity == key->cgroup;
}

struct entity *key_entity(const struct usage_key *key, enum entity_kind kind);
const char *entity_text(const struct entity *entity);
/* By age and not by address, so that equal rows keep their places on the screen. */
int compare_entities(const struct entity *a, const struct entity *b);
/* A ->split by process, cgroup and cause. Without their PIDs, processes go by their names. */
int compare_doers(const struct usage_key *a, const struct usage_key *b, bool by_pid);
/* Adds what is cached, dirty and under writeback. @entity may be "other". */
void add_figures(struct row *total, const struct entity *entity);
/* As main_cgroup(), of row @index. */
const struct entity *groups_cgroup(const struct groups *groups, size_t index, bool victims);
/* How many cgroups beside @cgroup have looked up or dirtied pages in it. */
size_t groups_other_users(const struct groups *groups, size_t index, const struct entity *cgroup);
/* The cgroup in which most of it was done, or with @victims, the one that lost most. */
const struct entity *main_cgroup(const struct share *shares, size_t count, bool victims);

#endif
