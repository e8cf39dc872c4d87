/* SPDX-License-Identifier: GPL-2.0 */
/*
 * While the tool takes its signals as input, none can end a write that blocks.
 * If a reader takes nothing for a few seconds, a signal that asks to end then
 * has its default effect.
 */
#ifndef PAGECACHETOP_WRITE_GUARD_H
#define PAGECACHETOP_WRITE_GUARD_H

#include <signal.h>

/* These signals, which ask to end, are blocked from now on. */
void guard_signals(const sigset_t *ending);
/* One of them was taken, and the last report is on its way. */
void guard_remember(int number);

/* Around each write that can block. */
void guard_begin(void);
void guard_end(void);

#endif
