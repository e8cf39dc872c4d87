/* SPDX-License-Identifier: GPL-2.0 */
/* Which parts of a file are cached, drawn in plain characters. */
#ifndef PAGECACHETOP_PICTURE_H
#define PAGECACHETOP_PICTURE_H

#include "report/output.h"

enum page_state {
	PAGE_DIRTY	= BIT(0),
	PAGE_WRITEBACK	= BIT(1),
	PAGE_MAPPED	= BIT(2),
	PAGE_LOCKED	= BIT(3),
	PAGE_ACTIVE	= BIT(4),	/* only where the user asks, as it splits runs */
};

/* Cached pages that follow each other and are in one state. */
struct run {
	uint64_t first, count, active;
	unsigned int state;
	unsigned int file;
};

/* Draws the first @pages pages of a file, in lines of at most @width characters. */
void draw_picture(struct output *out, const struct run *runs, size_t count, uint64_t pages,
		  unsigned int width);
/* What the characters mean; the letters only if @states are known. */
void draw_legend(struct output *out, bool states, unsigned int width);

#endif
