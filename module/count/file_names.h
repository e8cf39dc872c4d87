/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_FILE_NAMES_H
#define _PCT_FILE_NAMES_H

#include "count/entries.h"

struct dentry;

struct pct_name_entry *pct_copy_name(struct pct_table *table, const struct dentry *dentry,
				     struct pct_directory *last);

#endif /* _PCT_FILE_NAMES_H */
