/* SPDX-License-Identifier: GPL-2.0 */
/* A FUSE server that speaks the protocol itself, because libfuse 3.14 lacks passthrough. */
#ifndef SELFTESTS_FUSE_H
#define SELFTESTS_FUSE_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Serves a "file" with the contents of @backing, and an empty "dir". The kernel caches no
 * entries or attributes.
 */
struct fuse_server {
	const char *backing;
	bool no_link_count;
	bool passthrough;	/* cleared if the kernel does not offer it */

	const char *file, *dir;
	pid_t pid;
};

void fuse_start(struct fuse_server *server, const char *mount_point);
/* Stop the server, so that it answers no more requests. */
void fuse_stall(const struct fuse_server *server);
void fuse_resume(const struct fuse_server *server);

#endif
