/* SPDX-License-Identifier: GPL-2.0 */
/* The plain reports of a top view that has --from. */
#ifndef PAGECACHETOP_PAST_H
#define PAGECACHETOP_PAST_H

#include "views/top.h"

/* Calls @print for each report of the span, and tells of gaps. Returns the exit status. */
int past_print(struct top *top, void (*print)(int fd));
/* The keys that only such a report has. */
void past_write_json(struct output *out, const struct machine_stats *machine);

#endif
