// SPDX-License-Identifier: GPL-2.0
#include "tui/tui.h"

/* The scale is at least this, in seconds lost each second, so that a quiet night looks quiet. */
#define SHARE_MIN	0.01

static uint64_t length_of(const struct timeline_entry *entry)
{
	return sub_or_zero(entry->time, entry->start);
}

static double share_of(const struct timeline_entry *entry)
{
	/* The last interval of a run can have zero length. */
	return entry->waited / 1e6 / MAX(length_of(entry), 100);
}

/* The timeline continues across a backward step of the clock. */
size_t timeline_levels(const struct timeline *timeline, size_t current, int *levels, size_t cells)
{
	double most = SHARE_MIN, whole = 1, at = 0;
	size_t cursor = 0;

	for (size_t i = 0; i < timeline->count; i++) {
		most = MAX(most, share_of(&timeline->at[i]));
		whole += timeline->at[i].gap + length_of(&timeline->at[i]);
	}
	for (size_t cell = 0; cell < cells; cell++)
		levels[cell] = TIMELINE_GAP;
	for (size_t i = 0; i < timeline->count; i++) {
		const struct timeline_entry *entry = &timeline->at[i];
		const int level = share_of(entry) / most * (TIMELINE_LEVELS - 1) + 0.5;
		const double start = at + timeline->at[i].gap;

		at = start + length_of(entry);
		for (size_t cell = start / whole * cells;
		     cell <= at / whole * cells && cell < cells; cell++)
			levels[cell] = MAX(levels[cell], level);
		if (i == current)
			cursor = (start + at) / 2 / whole * cells;
	}
	return cursor;
}
