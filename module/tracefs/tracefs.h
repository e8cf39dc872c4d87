/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_TRACEFS_H
#define _PCT_TRACEFS_H

int pct_tracefs_create(void);
void pct_tracefs_remove(void);

#endif /* _PCT_TRACEFS_H */
