// SPDX-License-Identifier: GPL-2.0
#include "tui/timeline.h"

/* The scale is at least this, in seconds lost each second, so that a quiet night looks quiet. */
#define SHARE_MIN	0.01

static uint64_t length_of(const struct moment *moment)
{
	return moment->time - MIN(moment->start, moment->time);
}

static double share_of(const struct moment *moment)
{
	/* The last one of a run can be an instant. */
	return moment->waited / 1e6 / MAX(length_of(moment), 100);
}

/* Where the clock stepped back, the line goes on. */
size_t timeline_levels(const struct replay *replay, size_t current, int *levels, size_t cells)
{
	double most = SHARE_MIN, whole = 1, at = 0;
	size_t cursor = 0;

	for (size_t i = 0; i < replay->count; i++) {
		most = MAX(most, share_of(&replay->moments[i]));
		whole += replay_gap(replay, i) + length_of(&replay->moments[i]);
	}
	for (size_t cell = 0; cell < cells; cell++)
		levels[cell] = TIMELINE_GAP;
	for (size_t i = 0; i < replay->count; i++) {
		const struct moment *moment = &replay->moments[i];
		const int level = share_of(moment) / most * (TIMELINE_LEVELS - 1) + 0.5;
		const double start = at + replay_gap(replay, i);

		at = start + length_of(moment);
		for (size_t cell = start / whole * cells;
		     cell <= at / whole * cells && cell < cells; cell++)
			levels[cell] = MAX(levels[cell], level);
		if (i == current)
			cursor = (start + at) / 2 / whole * cells;
	}
	return cursor;
}

static bool is_worse(const struct moment *a, const struct moment *b)
{
	return share_of(a) > share_of(b) || (share_of(a) == share_of(b) && a < b);
}

size_t timeline_next_worst(const struct replay *replay, size_t current, bool goes_on)
{
	const struct moment *worst = NULL, *before = &replay->moments[current];

	for (const struct moment *moment = replay->moments;
	     moment < replay->moments + replay->count; moment++)
		if ((!goes_on || is_worse(before, moment)) && (!worst || is_worse(moment, worst)))
			worst = moment;
	return worst ? (size_t)(worst - replay->moments) : current;
}
