/* SPDX-License-Identifier: GPL-2.0 */
/* The files of the host, also from a container that shares its PID namespace. Paths are absolute. */
#ifndef PAGECACHETOP_HOST_FILES_H
#define PAGECACHETOP_HOST_FILES_H

#include <sys/types.h>

#include "lib/words.h"

/* A process that has the host's mounts: 1, or 0 for our own. */
pid_t host_process(void);

bool host_has(const char *path);
/* As read_file(), for a regular file alone. */
char *host_read(const char *path, size_t max);
/* Adds the names in the directory. */
void host_list(const char *path, struct words *names);

#endif
