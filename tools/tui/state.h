/* SPDX-License-Identifier: GPL-2.0 */
/* The full screen: screen.c changes this state, and draw.c shows it. */
#ifndef PAGECACHETOP_STATE_H
#define PAGECACHETOP_STATE_H

#include <curses.h>

#include "tui/need.h"
#include "views/top.h"

#define HISTORY_MAX	60
#define SEARCH_MAX	256

enum style {
	STYLE_PLAIN,
	STYLE_FIGURE,
	STYLE_HEADING,
	STYLE_SELECTED,
	STYLE_WARNING,
	NR_STYLES,
};

/* The top of the screen. A ratio is negative where there were no lookups. */
struct summary {
	uint64_t cached, dirty;		/* bytes, or UNKNOWN */
	double misses, refaults;	/* pages a second */
	uint64_t waited;		/* nanoseconds */
	struct row lookups;		/* with its hits */
	double ratios[HISTORY_MAX];	/* the newest first */
	size_t nr_ratios;
};

struct screen {
	struct top *top;
	WINDOW *window;
	attr_t styles[NR_STYLES];
	bool unicode;

	struct table tables[TOP_VIEWS_MAX + 1];	/* by the places of the views */
	struct entity *focus;		/* held; the rows are about it alone */
	const struct top_view *focus_from;
	const struct top_view *focus_users;	/* the view of it that is not its waits */
	struct need *need;		/* while it is shown, in place of the rows */
	char search[SEARCH_MAX];
	bool typing, paused, helping, done;

	/* Of a replay. */
	size_t moment;
	char when[SEARCH_MAX];		/* to go to */
	bool typing_when;
	int last_key;

	struct summary summary;
	struct report report;
	double report_as_of;		/* the collection that it points into, or 0 */
	size_t selected, first;		/* ranks */
	size_t page;			/* rows that fit */
	char *message;
};

void screen_choose_styles(struct screen *screen);
/* Also keeps ->selected among the rows, and in view. */
void screen_draw(struct screen *screen);

#endif
