/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_LAYERS_H
#define _PCT_LAYERS_H

#include <linux/fs.h>

#include "lib/set.h"

struct pct_walk;

/* The layer directories of the overlays under a path. Initialize @report and @walk. */
struct pct_layers {
	/* The walk's on_layer(), or NULL if it wants no layers. */
	int (*report)(struct pct_walk *walk, u64 layer, dev_t dev, const char *name,
		      size_t name_len);
	struct pct_walk *walk;
	/* The addresses of the layers' root inodes. The caller frees this set. */
	struct pct_set roots;
	size_t traps, roots_found;
	/* Some overlay's layers are unknown, so any file may belong to an overlay. */
	bool unknown;
	/* The filesystem last given to pct_layers_find() may hold files of an overlay. */
	bool here;
};

/* Whether @sb is an overlay on which d_real_inode() may do I/O, or WARN. May sleep. */
bool pct_overlay_is_lazy(struct super_block *sb);

/* Both may sleep. Add all traps before the first call of pct_layers_find(). */
int pct_layers_add_trap(struct pct_layers *layers, const struct inode *trap);
int pct_layers_find(struct pct_layers *layers, struct super_block *sb);
bool pct_may_be_overlaid(const struct pct_layers *layers, const struct inode *inode);

#endif /* _PCT_LAYERS_H */
