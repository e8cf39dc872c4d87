/* SPDX-License-Identifier: GPL-2.0 */
/* What the counts do not tell of a file, and must be asked of its filesystem. */
#ifndef PAGECACHETOP_FILE_FACTS_H
#define PAGECACHETOP_FILE_FACTS_H

#include "activity/entities.h"
#include "channel/channel.h"

/* Directory entries that may yet be read. Start from zero. */
struct allowance {
	double entries;
	double as_of;
};

/*
 * Looks for the files that the last answer brought with no name: under the
 * filter's path if there is one, else for the large ones on their filesystems.
 * Memory is short when this is needed, so it gives up when @allowance is spent.
 */
void find_nameless_files(struct entities *entities, const struct channel *channel,
		   struct allowance *allowance);

/* These two follow entities_name_file(), and change the base of a link. */

/* Brings @file->size up to date, if its path still leads to it. */
void ask_file_size(struct entity *file, const struct channel *channel);

/* Sets its ->charged_to, ->dirty and ->writeback, if its path still leads to it, page by page. */
void ask_file_pages(struct entity *file, const struct channel *channel);

#endif
