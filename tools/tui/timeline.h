/* SPDX-License-Identifier: GPL-2.0 */
/* The time lost over the span of a replay, in cells of equal length. */
#ifndef PAGECACHETOP_TIMELINE_H
#define PAGECACHETOP_TIMELINE_H

#include "history/replay.h"

#define TIMELINE_LEVELS	8
#define TIMELINE_GAP	(-1)

/*
 * Gives each cell the height of its worst moment, from 0 up. Returns the cell of moment @current.
 */
size_t timeline_levels(const struct replay *replay, size_t current, int *levels, size_t cells);

/* The moment that lost most; from that one, the next worst, and so on. */
size_t timeline_next_worst(const struct replay *replay, size_t current, bool goes_on);

#endif
