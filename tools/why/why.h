/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds why workloads lose time, and what would fix it. All of this reads only the rows and the
 * needs that a source gives, so it is the same for a recording as for the running machine.
 */
#ifndef PAGECACHETOP_WHY_H
#define PAGECACHETOP_WHY_H

#include "output/output.h"

/* What diagnose() asks of a source. */
#define WHY_NEEDS	(NEED_FILES | NEED_TASK_KEYS | NEED_WAITS | NEED_WORKLOAD | NEED_SUSPECTS | \
			 NEED_MACHINE)
/* The columns that are metrics. A label that changes with each report would start a new series. */
#define WHY_METRICS	"waited,saves,finding,victim,culprit"
/* A finding costs at least this share of one thread's time. */
#define LOST_SHARE_MIN	0.05

/* These are valid in the enclosing block. */
#define WHEN_TEXT(time)		format_timestamp((char[TIMESTAMP_MAX]) {}, time)
#define SIZE_TEXT(bytes)	format_size((char[NUMBER_MAX]) {}, bytes)
#define TIME_TEXT(nanoseconds)	format_duration((char[NUMBER_MAX]) {}, nanoseconds)

enum finding_kind {
	FINDING_NEIGHBOR,
	FINDING_LIMIT,
	FINDING_MACHINE,
	FINDING_DROPPED,
	FINDING_COLD,
	FINDING_READAHEAD,
	FINDING_DIRTY,
	FINDING_SYNC,
	FINDING_METADATA,
	FINDING_STALLED,
	FINDING_NOT_CACHE,
	NR_FINDING_KINDS,
};

extern const char *const finding_names[NR_FINDING_KINDS];
extern const struct view why_view;

/* One cause of one workload's lost time. It owns its texts, including those of the row. */
struct finding {
	struct row row;
	enum finding_kind kind;
	char *culprit_cgroup;	/* NULL unless that differs from the victim's */
	char *limit;		/* the cgroup whose limit evicts its pages, or NULL */
	bool repeats;		/* it reads again what reclaim has evicted */
	double covered;		/* the share of its time that went to row.file */
	/* Entries of a timeline. All but the time lost comes from the worst one. */
	size_t first, last, worst;
	uint64_t worst_waited;
	struct workload_need need;	/* the victim's, if it has points */
};

/* The time lost in one interval. Times are as wall_time(). */
struct moment {
	uint64_t since, until, waited[NR_FINDING_KINDS];
};

struct lost_file {
	char *path;
	uint64_t waited;
};

/* Zero-initialize it, and set the selection. */
struct diagnosis {
	const struct filter *selection;	/* of the victims; any workload can be a culprit */
	struct hashmap findings;	/* of struct finding */
	struct hashmap latest;		/* the index of the last one of each victim and kind */
	struct hashmap moments;		/* of struct moment */
	struct hashmap files;		/* of struct lost_file */
	bool is_partial;		/* an interval was incomplete */
};

/* If so, the user wants to hear of ordinary waits too, such as those of a backup or for fsync. */
static inline bool selects_victims(const struct diagnosis *diagnosis)
{
	return filter_has_users(diagnosis->selection) || diagnosis->selection->paths.count;
}

static inline struct finding *finding_at(const struct diagnosis *diagnosis, size_t index)
{
	return hashmap_at(&diagnosis->findings, index);
}

/* diagnose.c: adds the findings of the current interval of @source, which is that @entry. */
void diagnose(struct diagnosis *diagnosis, struct source *source, size_t entry);

/* incidents.c: findings over time. */

/* Takes ownership of the texts. A finding that goes on extends the earlier one. */
void diagnosis_add(struct diagnosis *diagnosis, struct finding *finding);
/* Diagnoses a whole timeline, and leaves @source at any of its entries. */
void diagnose_timeline(struct diagnosis *diagnosis, struct source *source);
/* The costliest finding, or the next one @after another. NULL after the last. */
const struct finding *next_costliest(const struct diagnosis *diagnosis, const struct finding *after);
struct report diagnosis_report(struct diagnosis *diagnosis, const struct table *table);
void diagnosis_clear(struct diagnosis *diagnosis);
/* Who lost how much time, and where. The caller frees the text, which is not escaped. */
char *finding_headline(const struct row *row);

/* fixes.c: sets the fix and what it saves, from the cgroups of @source and finished @needs. */
void prescribe(struct finding *finding, struct source *source, const struct needs *needs);
/* Finishes @needs, and does that for each finding. */
void prescribe_all(struct diagnosis *diagnosis, struct source *source, struct needs *needs);

/* html.c */
void write_html(struct output *out, const struct diagnosis *diagnosis, const struct report *report);

#endif
