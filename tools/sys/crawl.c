// SPDX-License-Identifier: GPL-2.0
/* Unlike fts(3) and nftw(3), this gives inode numbers without a stat(2) of each file. */
#include <linux/openat2.h>

#include "sys/sys.h"

/* To save descriptors, deeper directories are closed on the way down, and reopened by "..". */
#define LEVELS_OPEN	64
#define ENTRY_BUFFER	(32 << 10)

struct level {
	int fd;
	dev_t dev;		/* @dev and @ino are set only while @fd is closed */
	ino_t ino;
	size_t length;		/* of its path */
	size_t first, next;	/* offsets of its subdirectories in the stack of names */
};

struct crawl_state {
	struct crawl *crawl;
	struct level *levels;
	size_t depth, levels_capacity;
	char *names;
	size_t names_used, names_capacity;
	char *buffer;
	bool stopped;
};

static int open_once(const struct crawl *crawl, int dirfd, const char *name, int flags)
{
	struct open_how how = { .flags = flags, .resolve = RESOLVE_NO_XDEV };

	if (crawl->has_mounts)
		return syscall(SYS_openat2, dirfd, name, &how, sizeof(how));
	return openat(dirfd, name, flags);
}

int crawl_open(const struct crawl *crawl, int dirfd, const char *name, int flags)
{
	int fd;

	flags |= O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
	fd = open_once(crawl, dirfd, name, flags | O_NOATIME);
	/* Only the file's owner may use O_NOATIME. */
	return fd < 0 && errno == EPERM ? open_once(crawl, dirfd, name, flags) : fd;
}

const char *crawl_path(struct crawl *crawl, const char *name)
{
	size_t length = strlen(name);

	crawl->path = grow(crawl->path, crawl->length + length + 1, &crawl->capacity, 1);
	crawl->path[crawl->length] = '/';
	memcpy(crawl->path + crawl->length + 1, name, length + 1);
	return crawl->path;
}

void crawl_set_dir(struct crawl *crawl, char *path)
{
	free(crawl->path);
	crawl->path = path;
	crawl->length = path && strcmp(path, "/") ? strlen(path) : 0;
	crawl->capacity = crawl->length;
}

static void report_error(struct crawl *crawl, const char *name, int error)
{
	/* An entry that was removed or replaced meanwhile is not an error, nor is a mount point. */
	if (error != ENOENT && error != ENOTDIR && error != ELOOP && error != EXDEV)
		crawl->on_error(crawl, crawl_path(crawl, name), error);
}

static void visit_entry(struct crawl_state *state, int fd, struct dirent64 *entry)
{
	struct crawl *crawl = state->crawl;
	const char *name = entry->d_name;
	struct stat st;

	if (name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2])))
		return;
	if (entry->d_type == DT_UNKNOWN) {
		if (fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT)) {
			report_error(crawl, name, errno);
			return;
		}
		entry->d_type = IFTODT(st.st_mode);
	}
	crawl->entries++;
	helper_heartbeat();
	state->stopped = !crawl->visit(crawl, fd, entry);
	if (entry->d_type == DT_DIR &&
	    (!crawl->should_enter || crawl->should_enter(crawl, crawl_path(crawl, name)))) {
		size_t size = strlen(name) + 1;

		state->names = grow(state->names, state->names_used + size,
				    &state->names_capacity, 1);
		memcpy(state->names + state->names_used, name, size);
		state->names_used += size;
	}
}

/* Pushes a level for the directory @fd, and reads it. ->path must already be its path. */
static void enter_dir(struct crawl_state *state, int fd)
{
	ssize_t size = 0;

	state->levels = grow(state->levels, state->depth, &state->levels_capacity,
			     sizeof(*state->levels));
	state->levels[state->depth++] = (struct level){
		.fd = fd, .length = state->crawl->length,
		.first = state->names_used, .next = state->names_used,
	};
	state->stopped = state->crawl->opened && !state->crawl->opened(state->crawl, fd);
	while (!state->stopped && (size = getdents64(fd, state->buffer, ENTRY_BUFFER)) > 0) {
		for (ssize_t at = 0; at < size && !state->stopped;) {
			struct dirent64 *entry = (struct dirent64 *)(state->buffer + at);

			visit_entry(state, fd, entry);
			at += entry->d_reclen;
		}
	}
	if (size < 0)
		report_error(state->crawl, "", errno);
}

static void go_down(struct crawl_state *state, struct level *level)
{
	const char *name = state->names + level->next;
	struct crawl *crawl = state->crawl;
	int fd = crawl_open(crawl, level->fd, name, O_DIRECTORY);
	struct stat st;

	helper_heartbeat();
	level->next += strlen(name) + 1;
	if (fd < 0) {
		report_error(crawl, name, errno);
		return;
	}
	/* Reopening the parent by ".." will need search permission on the child. */
	if (state->depth > LEVELS_OPEN && !faccessat(fd, ".", X_OK, AT_EACCESS) &&
	    !fstat(level->fd, &st)) {
		close(level->fd);
		level->fd = -1;
		level->dev = st.st_dev;
		level->ino = st.st_ino;
	}
	crawl_path(crawl, name);
	crawl->length += 1 + strlen(name);
	enter_dir(state, fd);
}

static int open_parent(int fd, const struct level *parent)
{
	struct stat st;

	fd = openat(fd, "..", O_PATH | O_CLOEXEC);
	if (fd < 0 || (!fstat(fd, &st) && st.st_dev == parent->dev && st.st_ino == parent->ino))
		return fd;
	close(fd);
	return -1;
}

static void go_up(struct crawl_state *state, const struct level *level)
{
	struct level *parent = --state->depth ? &state->levels[state->depth - 1] : NULL;

	state->names_used = level->first;
	if (parent)
		state->crawl->length = parent->length;
	if (parent && parent->fd < 0 && !state->stopped) {
		parent->fd = open_parent(level->fd, parent);
		/* A directory was moved, so the rest of the parent cannot be read. */
		if (parent->fd < 0 && parent->next < state->names_used)
			report_error(state->crawl, "", ESTALE);
	}
	if (level->fd >= 0)
		close(level->fd);
}

void crawl_tree(struct crawl *crawl, int fd, const char *path)
{
	struct crawl_state state = { .crawl = crawl };

	fd = crawl_open(crawl, fd, ".", O_DIRECTORY);
	if (fd < 0) {
		crawl->on_error(crawl, path, errno);
		return;
	}
	crawl_set_dir(crawl, xstrdup(path));
	state.buffer = xreallocarray(NULL, ENTRY_BUFFER, 1);
	enter_dir(&state, fd);
	while (state.depth) {
		struct level *level = &state.levels[state.depth - 1];

		if (!state.stopped && level->fd >= 0 && level->next < state.names_used)
			go_down(&state, level);
		else
			go_up(&state, level);
	}
	free(state.buffer);
	free(state.names);
	free(state.levels);
	crawl_set_dir(crawl, NULL);
}
