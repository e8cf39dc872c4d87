// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the layers of an overlay. Once an overlay dentry is reclaimed, no exported interface
 * tells which inode was behind it, or where the layers are. But to detect overlapping layers,
 * overlayfs keeps a "trap" inode for each layer: a dead directory with no dentry, whose
 * i_private points to the layer's root inode.
 *
 * That pointer is only compared, never dereferenced. If an overlay has no trap, its layers are
 * unknown.
 */
#include <linux/seq_file.h>
#include <linux/sizes.h>

#include "compat.h"
#include "lib/alloc.h"
#include "lib/identity.h"
#include "lib/paths.h"
#include "limits.h"
#include "walk/inodes.h"
#include "walk/layers.h"

/* An overlay whose mount options are longer than this is assumed to be lazy. */
#define OPTIONS_BYTES	SZ_16K

/* Only its mount options show that an overlay has data-only layers, or checks fs-verity. */
static bool has_lazy_options(struct super_block *sb)
{
	size_t size;

	/* Most options are short, so start small: this buffer adds to a walk's peak memory. */
	for (size = SZ_1K; size <= OPTIONS_BYTES; size *= 2) {
		struct seq_file options = {
			.buf = pct_zalloc(size, PCT_MEM_NAME),
			.size = size - 1,
		};
		bool lazy;

		if (!options.buf)
			return true;
		lazy = sb->s_op->show_options(&options, sb->s_root) || strstr(options.buf, "::") ||
		       strstr(options.buf, ",datadir+=") || strstr(options.buf, ",verity=");
		pct_free(options.buf, size, PCT_MEM_NAME);
		if (lazy || !seq_has_overflowed(&options))
			return lazy;
	}
	return true;
}

bool pct_overlay_is_lazy(struct super_block *sb)
{
	if (sb->s_magic != OVERLAYFS_SUPER_MAGIC)
		return false;
	/* d_real() descends into a layer that is itself an overlay, whose options we cannot see. */
	return PCT_OVERLAY_METADATA || (PCT_LAZY_OVERLAY_DATA && sb->s_stack_depth > 1) ||
	       has_lazy_options(sb);
}

int pct_layers_add_trap(struct pct_layers *layers, const struct inode *trap)
{
	/* With nested overlays, the layer does not hold the pages either. */
	if (!layers->report || trap->i_sb->s_stack_depth > 1)
		return 0;
	layers->traps++;
	if (pct_set_add(&layers->roots, (unsigned long)trap->i_private) < 0)
		return -ENOMEM;
	return layers->report(layers->walk, pct_id_of_address(trap->i_private),
			      trap->i_sb->s_dev, "", 0);
}

static int report_root(struct inode *root, void *arg)
{
	char *buffer = pct_alloc(PATH_MAX, PCT_MEM_NAME);
	struct pct_layers *layers = arg;
	unsigned int flags = PCT_NAMELESS;
	struct dentry *dentry;
	struct pct_name name;
	int err = 0;

	if (!buffer)
		return -ENOMEM;
	layers->here = true;
	layers->roots_found++;
	pct_name_init(&name, buffer, PATH_MAX);
	dentry = d_find_alias(root);
	rcu_read_lock();
	if (dentry)
		flags = pct_name_in_filesystem(&name, dentry);
	rcu_read_unlock();
	dput(dentry);
	if (flags == PCT_RELATIVE)
		err = layers->report(layers->walk, pct_id_of_address(root), root->i_sb->s_dev,
				     name.start, pct_name_len(&name));
	pct_free(buffer, PATH_MAX, PCT_MEM_NAME);
	return err;
}

int pct_layers_find(struct pct_layers *layers, struct super_block *sb)
{
	layers->here = layers->unknown;
	if (layers->roots_found == layers->roots.count)
		return 0;
	return pct_scan_directories(sb, &layers->roots, report_root, layers);
}

/* Returns false only if @inode has a single known name, with no ancestor in @roots. */
static bool may_be_in_layer(const struct pct_set *roots, const struct inode *inode)
{
	const struct dentry *at, *parent;
	unsigned int depth = 0;
	bool may = true;

	rcu_read_lock();
	at = READ_ONCE(inode->i_nlink) == 1 ? pct_first_alias(inode) : NULL;
	if (at && d_unhashed(at))
		at = NULL;
	for (; at && depth < PCT_DEPTH_MAX; at = parent, depth++) {
		parent = READ_ONCE(at->d_parent);
		if (parent == at) {
			may = READ_ONCE(at->d_flags) & DCACHE_DISCONNECTED;
			break;
		}
		if (pct_set_has(roots, (unsigned long)d_inode_rcu(parent)))
			break;
	}
	rcu_read_unlock();
	return may;
}

bool pct_may_be_overlaid(const struct pct_layers *layers, const struct inode *inode)
{
	return layers->here && S_ISREG(inode->i_mode) &&
	       (layers->unknown || pct_may_have_pseudo(inode->i_sb) ||
		may_be_in_layer(&layers->roots, inode));
}
