// SPDX-License-Identifier: GPL-2.0
#include <linux/openat2.h>

#include "sys/sys.h"

/* Empty unless the helper of the last lookup was given up. */
static char give_up_reason[128];

/* Tries O_DIRECTORY first, because O_PATH alone does not trigger an automount. */
static int open_piece(int dirfd, const char *path, uint64_t resolve)
{
	int fd = -ENOTDIR;

	for (int pass = 0; pass < 2 && fd == -ENOTDIR; pass++) {
		struct open_how how = {
			.flags = O_PATH | O_CLOEXEC | (pass ? 0 : O_DIRECTORY), .resolve = resolve,
		};

		fd = resolve ? syscall(SYS_openat2, dirfd, path, &how, sizeof(how)) :
			       openat(dirfd, path, how.flags);
		if (fd < 0)
			fd = -errno;
	}
	return fd;
}

size_t proc_root_length(const char *path)
{
	int length = 0;

	return sscanf(path, "/proc/%*[0-9]/root/%n", &length) == EOF ? 0 : length;
}

/*
 * Opens @path relative to @fd, in pieces of less than PATH_MAX bytes, and closes @fd.
 * The @resolve flags do not apply to the first @root bytes.
 */
static int open_pieces(int fd, const char *path, size_t root, uint64_t resolve)
{
	do {
		size_t length = root ?: strnlen(path, PATH_MAX);
		const char *slash = length == PATH_MAX ? memrchr(path, '/', PATH_MAX - 1) : NULL;
		char piece[PATH_MAX + 1];
		int dirfd = fd;

		length = slash ? (size_t)(slash + 1 - path) : length;
		*(char *)mempcpy(piece, path, length) = '\0';
		fd = open_piece(dirfd, piece, root ? 0 : resolve);
		if (dirfd != AT_FDCWD)
			close(dirfd);
		path += length + strspn(path + length, "/");
		root = 0;
	} while (fd >= 0 && *path);
	return fd;
}

static int open_long(const char *path, uint64_t resolve)
{
	return open_pieces(AT_FDCWD, path, MIN(proc_root_length(path), PATH_MAX), resolve);
}

bool lookup_is_cached(const char *path)
{
	const int fd = open_long(path, RESOLVE_CACHED | RESOLVE_NO_SYMLINKS);

	if (fd >= 0)
		close(fd);
	return fd != -EAGAIN;
}

int lookup_path_nofollow(const char *path, size_t trusted)
{
	char *start __autofree = trusted ? xstrndup(path, trusted) : NULL;
	const int fd = start ? open_long(start, 0) : AT_FDCWD;
	const char *rest = start ? path + trusted + strspn(path + trusted, "/") : path;

	if (trusted && (fd < 0 || !*rest))
		return fd;
	return open_pieces(fd, rest, 0, RESOLVE_NO_SYMLINKS);
}

static void run(void *data, size_t step)
{
	int fd = open_long(data, 0);

	if (fd >= 0)
		helper_send_fd(fd);
}

static void give_up(void *data, size_t step, const char *why)
{
	snprintf(give_up_reason, sizeof(give_up_reason), "%s", why);
}

int lookup_path(const char *path, uint64_t stall_key)
{
	struct helper_job job = {
		.steps = 1, .data = (void *)path, .run = run, .give_up = give_up,
		.stall_key = stall_key,
	};
	int fd = open_long(path, in_helper() ? 0 : RESOLVE_CACHED);

	*give_up_reason = '\0';
	fail_if_out_of_descriptors(-fd);
	if (fd >= 0 || fd == -ENOENT || in_helper())
		return fd;
	helper_run(&job);
	if (job.fd >= 0)
		return job.fd;
	/* The lookup does not block. Repeat it for its errno, or for a path like /dev/stdin. */
	return *give_up_reason ? -ETIMEDOUT : open_long(path, 0);
}

const char *lookup_strerror(int error)
{
	return *give_up_reason ? give_up_reason : strerror(-error);
}
