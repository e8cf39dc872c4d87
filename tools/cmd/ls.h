/* SPDX-License-Identifier: GPL-2.0 */
/* One run of ls: ls.c measures, and ls-rows.c prints. */
#ifndef PAGECACHETOP_LS_H
#define PAGECACHETOP_LS_H

#include "history/past-listing.h"
#include "output/report.h"
#include "views/rollup.h"

enum grouping { BY_FILE, BY_DIR, BY_MOUNT, BY_CGROUP, BY_CONTAINER, BY_POD, BY_UNIT };
enum { FIGURE_KERNEL, FIGURE_UNACCOUNTED, FIGURE_SWAP, NR_FIGURES };

struct ls {
	struct report report;		/* first, so that the footer can get back here */
	struct table table;
	enum grouping by;
	uint64_t depth;
	struct fileset files;
	struct replay replay;

	struct listing listing;
	struct figure figures[NR_FIGURES];
	struct rollup rollup;

	/* Which texts file_row() fills in; they are not free. */
	bool with_file, with_holder, with_charged_to, with_workload, holder_in_file;
	bool for_people;
	char **users;		/* of each entry: the cgroup as which it is shown, or NULL */
	struct row row;
	char *text;
};

static inline bool shows_files(const struct ls *ls)
{
	return ls->by == BY_FILE &&
	       (table_uses(&ls->table, "file") || ls->table.format == FORMAT_PROMETHEUS);
}

static inline bool needs_directories(const struct ls *ls)
{
	return ls->by == BY_DIR && (ls->depth || !ls->files.has_paths);
}

void ls_print(struct ls *ls);

#endif
