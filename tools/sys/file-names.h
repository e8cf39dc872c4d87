/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the names that the module has into paths, by the mount tables. */
#ifndef PAGECACHETOP_FILE_NAMES_H
#define PAGECACHETOP_FILE_NAMES_H

#include "sys/mounts.h"

/* What the module knows of a file. */
struct file_name {
	uint32_t dev;		/* the filesystem that @name belongs to */
	uint64_t ino;
	unsigned int flags;	/* enum pct_file_flag */
	const char *name;
	const char *fstype;	/* NULL if not known */
};

/*
 * A path for the file, else a label in brackets that says what it is, or NULL
 * for a nameless one. The text lasts until the next call.
 */
const char *file_path(const struct file_name *file);

/* Where a filesystem is mounted, or a label for it. It lasts as that of file_path(). */
const char *filesystem_path(uint32_t dev, const char *fstype);

/* Where no mount was found, marks the result as incomplete if one may be out of sight. */
void beware_unseen_mounts(void);

#endif
