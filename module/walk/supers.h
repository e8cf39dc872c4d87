/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_SUPERS_H
#define _PCT_SUPERS_H

struct super_block;

/* Called with @sb active and no lock. An error ends the iteration. */
typedef int (*pct_super_fn)(struct super_block *sb, void *arg);

int pct_visit_supers(pct_super_fn fn, void *arg);

#endif /* _PCT_SUPERS_H */
