/* SPDX-License-Identifier: GPL-2.0 */
/* Turns records into the usages of the running interval, as far as they pass the filter. */
#ifndef PAGECACHETOP_INTAKE_H
#define PAGECACHETOP_INTAKE_H

#include "activity/state.h"

/* The first @used bytes of its buffer, which are overwritten. */
void intake_answer(struct activity *activity, size_t used);
/* As the count of struct sleepers. @data is the activity. */
void intake_waiting(void *data, struct usage_key key, const struct waiting *waiting);
/* A usage of a recording, whose entities are placed. */
void intake_past(struct activity *activity, const struct usage *past);

#endif
