// SPDX-License-Identifier: GPL-2.0
/* Counts the cached names in a directory, of which there can be many millions. */
#include <linux/log2.h>

#include "compat.h"
#include "limits.h"
#include "walk/children.h"
#include "walk/inodes.h"

/* What a name that does not fit in its dentry is allocated with: a count, an RCU head and a NUL. */
#define NAME_OVERHEAD	17

static void add_child(struct pct_children *children, const struct dentry *child)
{
	const u32 len = child->d_name.len;

	children->dentries++;
	children->negative += !READ_ONCE(child->d_inode) && !d_in_lookup(child);
	children->bytes += sizeof(*child) +
			   (len < DNAME_INLINE_LEN ? 0 : roundup_pow_of_two(len + NAME_OVERHEAD));
}

/* Fails for a dying dentry, and for the cursor of a readdir, which moves within the list. */
static bool try_hold(struct dentry *child, unsigned int *seq)
{
	bool held;

	spin_lock_nested(&child->d_lock, DENTRY_D_LOCK_NESTED);
	held = (int)d_count(child) >= 0 && !(child->d_flags & DCACHE_DENTRY_CURSOR);
	if (held)
		dget_dlock(child);
	*seq = raw_read_seqcount(&child->d_seq);
	spin_unlock(&child->d_lock);
	return held;
}

/*
 * The lock is dropped after each batch, and a reference to the last child keeps our position. New
 * children are added at the head, so the count ends however fast they are created.
 */
int pct_count_children(struct dentry *parent, struct pct_children *children)
{
	struct dentry *child, *cursor = NULL;
	unsigned int seq = 0;
	int budget, err;

	might_sleep();
	do {
		spin_lock(&parent->d_lock);
		/* If a rename may have moved the cursor, start again. */
		if (cursor && !read_seqcount_retry(&cursor->d_seq, seq)) {
			child = pct_next_child(parent, cursor);
		} else {
			*children = (struct pct_children){};
			child = pct_next_child(parent, NULL);
		}
		for (budget = PCT_INODE_BATCH; child; child = pct_next_child(parent, child)) {
			add_child(children, child);
			if (--budget <= 0 && try_hold(child, &seq))
				break;
		}
		spin_unlock(&parent->d_lock);
		dput(cursor);
		cursor = child;
		err = pct_yield();
	} while (cursor && !err);
	dput(cursor);
	return err;
}
