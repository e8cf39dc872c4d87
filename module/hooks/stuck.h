/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_STUCK_H
#define _PCT_STUCK_H

struct pct_counter;

/* @counter must have been started. May sleep. */
void pct_find_stuck(const struct pct_counter *counter);

#endif /* _PCT_STUCK_H */
