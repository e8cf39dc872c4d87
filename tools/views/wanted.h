/* SPDX-License-Identifier: GPL-2.0 */
/* Which files a report has any use for, so that the others cost little. */
#ifndef PAGECACHETOP_WANTED_H
#define PAGECACHETOP_WANTED_H

#include "activity/activity.h"
#include "views/groups.h"

/* Whether anything in @table, or any filter of @activity, tells one file from another. */
bool wants_files(const struct table *table, const struct activity *activity);

/* Whether the first @rows of @table, or with 0 all, can be made with files left in the crowd. */
bool allows_crowd(const struct table *table, size_t rows);

/* Gives usages of their own to the files that those rows need, of the part about @only. */
void call_out_wanted(struct activity *activity, const struct table *table, size_t rows,
		     const struct entity *only);

#endif
