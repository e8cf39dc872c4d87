/* SPDX-License-Identifier: GPL-2.0 */
/* A listing of what was cached at some time of a recording. */
#ifndef PAGECACHETOP_PAST_LISTING_H
#define PAGECACHETOP_PAST_LISTING_H

#include "history/replay.h"
#include "listing/fileset.h"

/*
 * In place of fileset_open() and fileset_list_cached(). It takes the last snapshot up to the end
 * of the span, or the first in it if that has only a start. Returns its time.
 */
uint64_t replay_list(struct replay *replay, struct fileset *set, char *const *paths, size_t count,
		     struct listing *listing);

#endif
