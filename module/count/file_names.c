// SPDX-License-Identifier: GPL-2.0
/* Copies a file's name into a counter's table, from any context that holds the RCU read lock. */
#include <linux/fs.h>

#include "compat.h"
#include "count/file_names.h"
#include "lib/paths.h"
#include "limits.h"

/* Returns the length of the path to @dentry, and a digest of its components' hashes. */
static struct pct_directory measure_path(const struct dentry *dentry)
{
	struct pct_directory dir = {};
	const struct dentry *parent;

	while ((parent = READ_ONCE(dentry->d_parent)) != dentry && dir.len < PCT_HOOK_NAME_MAX) {
		u64 hash_len = READ_ONCE(dentry->d_name.hash_len);

		dir.digest = dir.digest * GOLDEN_RATIO_64 + hash_len;
		dir.len += hashlen_len(hash_len) + 1;
		dentry = parent;
	}
	dir.digest += (unsigned long)dentry;
	dir.len += pct_has_many_roots(dentry->d_sb) ? PCT_ROOT_ID_LEN : 0;
	return dir;
}

/*
 * Returns NULL if the dentry has no name or the table is full. A thread tends to use several
 * files of one directory, so @last caches that directory's path; only the thread that owns
 * @last may pass it. For a pseudo dentry, see the locking rule of pct_name_in_filesystem().
 */
struct pct_name_entry *pct_copy_name(struct pct_table *table, const struct dentry *dentry,
				     struct pct_directory *last)
{
	const struct dentry *parent = READ_ONCE(dentry->d_parent);
	struct pct_directory dir = measure_path(parent);
	size_t own = READ_ONCE(dentry->d_name.len) + 1;
	size_t size = min_t(size_t, dir.len + own, PCT_HOOK_NAME_MAX);
	struct pct_name_entry *entry;
	struct pct_name name;

	pct_assert_rcu();
	entry = pct_table_alloc(table, struct_size(entry, buffer, size), PCT_ROOM_COMMON);
	if (!entry)
		return NULL;
	pct_name_init(&name, entry->buffer, size);
	if (last && last->digest == dir.digest && parent != dentry &&
	    pct_name_from_root(&name, dentry, parent) && name.start == name.buffer + last->len) {
		name.start = memcpy(name.buffer, last->text, last->len);
		entry->flags = PCT_RELATIVE;
	} else {
		entry->flags = pct_name_in_filesystem(&name, dentry);
		if (entry->flags & PCT_NAMELESS)
			return NULL;
		/* Do not cache the path if a rename raced with building it. */
		if (last && entry->flags == PCT_RELATIVE && name.start == name.buffer &&
		    measure_path(READ_ONCE(dentry->d_parent)).digest == dir.digest) {
			*last = dir;
			last->text = name.start;
		}
	}
	entry->text = name.start;
	entry->len = pct_name_len(&name);
	return entry;
}
