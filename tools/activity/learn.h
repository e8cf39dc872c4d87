/* SPDX-License-Identifier: GPL-2.0 */
/* These fill in the finished interval with what is costly to learn. Texts last until the next wait. */
#ifndef PAGECACHETOP_LEARN_H
#define PAGECACHETOP_LEARN_H

#include "activity/activity.h"

/* The sizes of the files that grew, what is dirty of each file, and the cgroups' figures. */
void activity_learn_sizes(struct activity *activity);
void activity_learn_pages(struct activity *activity);
void activity_learn_cgroups(struct activity *activity);
/* The name of a file, which may be NULL, and if asked for, what ask_file_pages() finds. */
void activity_learn_file(struct activity *activity, struct entity *file, bool pages);
/* Makes its extras the cgroups with none below them that hold cache, and pass the filter. */
void activity_learn_idle_cgroups(struct activity *activity);

#endif
