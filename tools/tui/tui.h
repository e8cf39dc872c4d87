/* SPDX-License-Identifier: GPL-2.0 */
/* The full screen: screen.c changes its state by the keys, and draw.c shows that state. */
#ifndef PAGECACHETOP_TUI_H
#define PAGECACHETOP_TUI_H

#include "mrc/sizing.h"
#include "why/why.h"

struct screen_setup {
	struct source *source;
	const struct top_view *top;	/* to start with, as @table has it */
	const struct table *table;
	struct signals *signals;	/* opened here if they are not open yet */
	const struct channel *channel;	/* for the need page; unused if the source has a timeline */
	double delay;
	uint64_t reports;		/* after which it ends, or 0 */
};

/* Returns false at once if the terminal cannot show a full screen. */
bool screen_run(const struct screen_setup *setup);

/* The rest is for the files of this folder. */

/*
 * need.c: the pages on how much cache is needed, by one cgroup or process, or by each workload.
 * Unless it is of a recording, a page has a counter of its own.
 */

struct need_page {
	char *name;			/* of the one; NULL for a table of workloads */
	struct filter filter;
	struct live live;
	struct sizing sizing;
	struct prediction prediction;
	struct table table;
};

/*
 * Each returns NULL, and has said why, if it cannot. The first is of the @row of a table that is
 * grouped @by.
 */
struct need_page *need_open(const struct screen_setup *setup, unsigned int by, const struct row *row);
struct need_page *need_open_table(const struct screen_setup *setup, const struct view *view);
/* Takes NULL too. */
void need_close(struct need_page *need);
/* To the next interval, or in a recording to that of @entry. */
void need_advance(struct need_page *need, struct source *source, size_t entry);

/* timeline.c: the time lost over a timeline, in cells of equal length. */

#define TIMELINE_LEVELS	8
#define TIMELINE_GAP	(-1)

/* Gives each cell the height of its worst entry, from 0 up. Returns the cell of entry @current. */
size_t timeline_levels(const struct timeline *timeline, size_t current, int *levels, size_t cells);

#define HISTORY_MAX	60
#define SEARCH_MAX	256

enum style { STYLE_PLAIN, STYLE_FIGURE, STYLE_HEADING, STYLE_SELECTED, STYLE_WARNING, NR_STYLES };

struct screen {
	struct screen_setup setup;
	struct source *source;
	unsigned long styles[NR_STYLES];	/* attributes of curses */
	bool unicode;

	struct table tables[NR_TOP_VIEWS], *table;
	size_t groupings[NR_TOP_VIEWS];		/* how often the user has asked for another */
	const struct top_view *top;
	struct focus focus;			/* the rows are about this alone */
	char *focus_name;
	const struct top_view *focus_from;
	const struct top_view *focus_users;	/* the view of it that is not its waits */
	struct need_page *need;			/* while it is shown, in place of the rows */
	char search[SEARCH_MAX];
	bool typing, paused, helping, done;

	/* For a source with a timeline. */
	size_t entry;
	char when[SEARCH_MAX];			/* to go to */
	bool typing_when;
	int last_key;
	struct diagnosis incidents;		/* of the whole timeline, once they are asked for */
	const struct finding *incident;		/* that was gone to last */

	struct row total, waits;		/* of the whole interval */
	char *headline;				/* its costliest finding, or NULL */
	double ratios[HISTORY_MAX];		/* the newest first; negative with no lookups */
	size_t nr_ratios;
	struct query query;
	bool query_is_valid;
	uint64_t query_changes;			/* of the source, when it was made */
	size_t selected, first;			/* ranks */
	size_t page;				/* rows that fit */
	char *message;
};

static inline bool shows_one_need(const struct screen *screen)
{
	return screen->need && screen->need->name;
}

/* draw.c */
void screen_choose_styles(struct screen *screen);
/* Also keeps ->selected among the rows, and in view. */
void screen_draw(struct screen *screen);

#endif
