/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments of processes, from /proc. */
#ifndef PAGECACHETOP_CMDLINES_H
#define PAGECACHETOP_CMDLINES_H

#include "activity/entities.h"

/* Sets the detail of each process, once in an @interval. One that has ended keeps what it has. */
void ask_cmdlines(struct entities *entities, uint64_t interval);

#endif
