/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_TRACEFS_H
#define _PCT_TRACEFS_H

#include <linux/types.h>

struct file;

int pct_tracefs_create(void);
void pct_tracefs_remove(void);
int pct_check_access(const struct file *file);

#endif /* _PCT_TRACEFS_H */
