/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Our layer between SQLite and its files. It keeps a checksum in the bytes that SQLite reserves at
 * the end of each page, and ensures that a reader writes nothing. These URI options control it:
 *
 *	checksums=1	write checksums, and fail with SQLITE_CORRUPT on reading a wrong one
 *	readonly_shm=1	a reader: open the log read-only, as SQLite then does its index
 *	unlocked=1	take no locks, so that a reader can keep that index in its own memory
 */
#ifndef PAGECACHETOP_VFS_H
#define PAGECACHETOP_VFS_H

#include "lib/lib.h"

/* As in schema.sql. */
#define RECORDING_PAGE_BYTES	1024
#define CHECKSUM_BYTES		16

/* Makes it SQLite's default VFS. A process either reads recordings or writes them. */
void vfs_register(bool only_reads);
bool page_checksum_matches(const void *page);

#endif
