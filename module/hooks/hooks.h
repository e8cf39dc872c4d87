/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_HOOKS_H
#define _PCT_HOOKS_H

#include <linux/types.h>

int pct_hooks_init(void);
void pct_hooks_exit(void);

int pct_hooks_get(char *message, size_t size);
void pct_hooks_put(void);

#endif /* _PCT_HOOKS_H */
