/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the cgroups or the files of the finished interval into groups, which become its extras. */
#ifndef PAGECACHETOP_GROUPING_H
#define PAGECACHETOP_GROUPING_H

#include "activity/activity.h"

/*
 * A group of cgroups has no name if it is what belongs to no container, pod or unit. @depth bounds
 * the levels of an ancestor, and of a directory below the filter's path or the root.
 *
 * With @figures, groups of cgroups get what is charged to them, and no page is in two. Those that
 * hold cache are then there too if they did nothing. Groups of files get the sums of their files.
 */
void activity_learn_groups(struct activity *activity, enum group_by by, size_t depth, bool figures);

#endif
