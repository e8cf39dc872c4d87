/* SPDX-License-Identifier: GPL-2.0 */
/* These fill in the finished interval with what is costly to learn. Texts last until the next wait. */
#ifndef PAGECACHETOP_LEARN_H
#define PAGECACHETOP_LEARN_H

#include "activity/activity.h"
#include "activity/file-facts.h"

/*
 * Names @file, which may be NULL, and adds a question for its @size if it grew, or for its @pages.
 */
void activity_wonder(struct activity *activity, struct file_questions *questions,
		     struct entity *file, bool size, bool pages);
/* The same with the answers, for one file or for all. */
void activity_learn_file(struct activity *activity, struct entity *file, bool pages);
void activity_learn_files(struct activity *activity, bool sizes, bool pages);
/* The figures of the cgroups. */
void activity_learn_cgroups(struct activity *activity);
/* Makes its extras the cgroups with none below them that hold cache, and pass the filter. */
void activity_learn_idle_cgroups(struct activity *activity);

#endif
