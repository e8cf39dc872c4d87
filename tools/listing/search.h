/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel drops a file's name and keeps its pages. These find such files by
 * reading directories, and stop as soon as none is left.
 */
#ifndef PAGECACHETOP_SEARCH_H
#define PAGECACHETOP_SEARCH_H

#include "listing/listing.h"

/*
 * Looks for the unplaced entries. Those that it finds get their names, and stop
 * being unplaced. If it cannot look everywhere, the result is marked incomplete.
 */
void search_unplaced(struct listing *listing);

/* Looks for the names that are missing or cut short: of the entries in @which, or of all. */
void search_names(struct listing *listing, const struct sort_item *which, size_t count);

#endif
