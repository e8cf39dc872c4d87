/* SPDX-License-Identifier: GPL-2.0 */
/* The screen's page of how much cache one cgroup or process needs. It has a counter of its own. */
#ifndef PAGECACHETOP_NEED_H
#define PAGECACHETOP_NEED_H

#include "views/sizing.h"

struct need {
	char *name;
	struct activity activity;
	struct sizing sizing;
	struct prediction forecast;
	bool measured;
};

/* Returns NULL, and has said why with note(), if it cannot. */
struct need *need_open(const struct channel *channel, const struct entity *of, enum entity_kind kind);
/* Takes NULL too. */
void need_close(struct need *need);
void need_finish_interval(struct need *need);

#endif
