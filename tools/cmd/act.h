/* SPDX-License-Identifier: GPL-2.0 */
/* What warm, evict, lock, save and restore share: options to job, and job to report. */
#ifndef PAGECACHETOP_ACT_H
#define PAGECACHETOP_ACT_H

#include "source/walk/walk.h"
#include "output/output.h"
#include "warm/residency.h"

#define ACT_VIEW(command)									\
	{ .name = #command, .columns = "before,cached,size,file", .more = "cached_ratio,files",	\
	  .sort = "size", .totals = "before,cached,size,files", .labels = "file" }

enum { FIGURE_REMAINING, FIGURE_GONE, FIGURE_REPLACED, NR_ACT_FIGURES };

struct act {
	struct report report;		/* first, so that the footer can get back here */
	struct table table;
	struct fileset files;
	struct loading loading;
	bool dry_run;

	struct listing listing;
	uint64_t listed;		/* the wall_time() before the files were sought */
	struct job *job;
	size_t *rows;
	struct row row;
	struct figure figures[NR_ACT_FIGURES];
};

#define ACT_EMPTY	{ .files = FILESET_EMPTY, .loading = { .jobs = JOBS_DEFAULT, .budget = UNKNOWN } }

struct act_syntax {
	const struct view *view;
	const char *about, *examples;
	const struct arg *own;		/* may be NULL */
	bool loads, charges, has_no_selection;
};

/* Returns false if it was help that was wanted. */
bool act_parse(struct act *act, int argc, char **argv, const struct act_syntax *syntax);
/* Ends the tool if no path, process or cgroup was given. */
void act_require_selection(const struct act *act);

enum gathering {
	GATHER_FILES,			/* whole, cached or not */
	GATHER_PAGES,			/* the same, but of a cgroup only the pages that it has */
	GATHER_CACHED,			/* as that, but files with no page need not come */
};

/* Makes the job, of the selection and the paths after the options. */
void act_gather(struct act *act, enum aim aim, enum gathering gathering, int argc, char **argv);
/* Closes the module and the paths, so that one can be unloaded and the others deleted. */
void act_let_go(struct act *act);
/* After that: makes the job again, of the files as they are now. */
void act_gather_again(struct act *act);
/* Before a load: spares it the files that the module knows to be cached. */
void act_skip_cached(struct act *act);
/* Makes a job with room for @count targets. */
void act_new_job(struct act *act, enum aim aim, size_t count);

/* Takes the argument of --charge-to. Ends the tool unless it means one cgroup. */
void act_charge_to(struct act *act, const char *given);
/* Once the selection is resolved: notes which cgroups the user has picked. */
void act_note_chosen(struct act *act);
/* The cgroup that will use @listed, to be freed; or NULL if the selection names none. */
char *act_user_of(const struct act *act, const struct listed_file *listed);

/* Measures, if that is all that is wanted. Returns whether it was. */
bool act_only_looks(struct act *act);

/* Says what fell short, prints to the output file or @fd, and returns the exit status. */
int act_report(struct act *act, int fd);

#endif
