/* SPDX-License-Identifier: GPL-2.0 */
/* A single device-mapper disk that can be slowed down or suspended. */
#ifndef SELFTESTS_MAPPER_H
#define SELFTESTS_MAPPER_H

#include "scratch.h"

#define MAPPER_NAME	"pagecache-test"
#define MAPPER_DEVICE	"/dev/mapper/" MAPPER_NAME
#define NO_MAPPER	"there is no device mapper, or no disk for it"

/* As scratch_mount(), with noatime. Returns false, for a skip, if that cannot be done here. */
bool mapper_mount(struct scratch *fs, const char *type);
/* Resumes, unmounts and removes it. Does nothing if mapper_mount() has not succeeded. */
void mapper_remove(const struct scratch *fs);

/* Each request takes this much longer from now on. */
void mapper_delay(const struct scratch *fs, unsigned int milliseconds);
void mapper_suspend(void);
void mapper_resume(void);

#endif
