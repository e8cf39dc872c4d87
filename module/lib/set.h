/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_SET_H
#define _PCT_SET_H

#include <linux/types.h>

/*
 * A growable set of nonzero numbers, with no locking. A zeroed structure is an empty set.
 * Either every key is added with a value, or none is.
 */
struct pct_set {
	u64 *slots;
	size_t count;
	unsigned int order;
	/* If set, an array of values, one for each slot, follows the slots. */
	bool has_values;
};

bool pct_set_has(const struct pct_set *set, u64 key);
int pct_set_add(struct pct_set *set, u64 key);
void *pct_set_get(const struct pct_set *set, u64 key);
int pct_set_put(struct pct_set *set, u64 key, void *value);
void pct_set_free(struct pct_set *set);

#endif /* _PCT_SET_H */
