/* SPDX-License-Identifier: GPL-2.0 */
/* Where memory ran short in an interval, and the suspects. */
#ifndef PAGECACHETOP_SHORTAGES_H
#define PAGECACHETOP_SHORTAGES_H

#include "activity/interval.h"
#include "output/output.h"

/* Two lines for people, safe for a terminal. The caller frees them. */
void shortage_lines(const struct shortage *shortage, char *lines[2]);
void shortages_write_json(struct output *out, const struct interval *interval);

#endif
