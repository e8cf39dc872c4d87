/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fills a listing by asking about each file that has a name. That needs no
 * module, and sees files with no cached page too; it misses those that are
 * deleted or hidden under a mount.
 */
#ifndef PAGECACHETOP_FILE_SCAN_H
#define PAGECACHETOP_FILE_SCAN_H

#include "listing/listing.h"

enum scan_scope {
	SCAN_CACHED,
	SCAN_ALL,
	SCAN_NAMES,		/* opens no file, and so knows only names and inode numbers */
	SCAN_LINKS,		/* the names of the symbolic links, in place of the files */
};

/* Asks the module if the listing has a channel. A file can come more than once. */
void scan_files(struct listing *listing, const struct user_path *places, size_t count,
		 enum scan_scope scope);

/* Opens @channel, or else says that the kernel will be asked file by file and returns NULL. */
const struct channel *channel_or_scan(struct channel *channel);

#endif
