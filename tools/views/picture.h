/* SPDX-License-Identifier: GPL-2.0 */
/* Which parts of a file are cached, drawn in plain characters. */
#ifndef PAGECACHETOP_PICTURE_H
#define PAGECACHETOP_PICTURE_H

#include "channel/records.h"
#include "output/output.h"

/* Cached pages that follow each other and are in one state. */
struct run {
	uint64_t first, count, active;
	unsigned int state;	/* enum page_state; PAGE_ACTIVE only if the user asks, as it splits runs */
	unsigned int file;
};

/* Draws the first @pages pages of a file, in lines of at most @width characters. */
void draw_picture(struct output *out, const struct run *runs, size_t count, uint64_t pages,
		  unsigned int width);
/* What the characters mean; the letters only if @states are known. */
void draw_legend(struct output *out, bool states, unsigned int width);

#endif
