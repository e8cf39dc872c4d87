// SPDX-License-Identifier: GPL-2.0
/* Unlike fts(3) and nftw(3), this gives inode numbers without a stat(2) of each file. */
#include <linux/openat2.h>

#include "sys/sys.h"

/* Directories below this depth are closed on the way down, and found again by "..". */
#define LEVELS_OPEN	64
#define ENTRY_BUFFER	(32 << 10)

struct level {
	int fd;
	dev_t dev;		/* these two only while it is closed */
	ino_t ino;
	size_t length;		/* of its path */
	size_t first, next;	/* its subdirectories, in the stack of names */
};

struct descent {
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
	/* O_NOATIME is for the owner. */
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

static void report_trouble(struct crawl *crawl, const char *name, int error)
{
	/* What went away or was replaced meanwhile is not missing, nor is another mount. */
	if (error != ENOENT && error != ENOTDIR && error != ELOOP && error != EXDEV)
		crawl->trouble(crawl, crawl_path(crawl, name), error);
}

static void take_entry(struct descent *descent, int fd, struct dirent64 *entry)
{
	struct crawl *crawl = descent->crawl;
	const char *name = entry->d_name;
	struct stat st;

	if (name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2])))
		return;
	if (entry->d_type == DT_UNKNOWN) {
		if (fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT)) {
			report_trouble(crawl, name, errno);
			return;
		}
		entry->d_type = IFTODT(st.st_mode);
	}
	crawl->entries++;
	helper_heartbeat();
	descent->stopped = !crawl->visit(crawl, fd, entry);
	if (entry->d_type == DT_DIR &&
	    (!crawl->enters || crawl->enters(crawl, crawl_path(crawl, name)))) {
		size_t size = strlen(name) + 1;

		descent->names = grow(descent->names, descent->names_used + size,
				      &descent->names_capacity, 1);
		memcpy(descent->names + descent->names_used, name, size);
		descent->names_used += size;
	}
}

/* Reads the directory @fd, whose path is in place, and makes it the deepest level. */
static void enter(struct descent *descent, int fd)
{
	ssize_t size = 0;

	descent->levels = grow(descent->levels, descent->depth, &descent->levels_capacity,
			       sizeof(*descent->levels));
	descent->levels[descent->depth++] = (struct level){
		.fd = fd, .length = descent->crawl->length,
		.first = descent->names_used, .next = descent->names_used,
	};
	descent->stopped = descent->crawl->opened && !descent->crawl->opened(descent->crawl, fd);
	while (!descent->stopped && (size = getdents64(fd, descent->buffer, ENTRY_BUFFER)) > 0) {
		for (ssize_t at = 0; at < size && !descent->stopped;) {
			struct dirent64 *entry = (struct dirent64 *)(descent->buffer + at);

			take_entry(descent, fd, entry);
			at += entry->d_reclen;
		}
	}
	if (size < 0)
		report_trouble(descent->crawl, "", errno);
}

static void go_down(struct descent *descent, struct level *level)
{
	const char *name = descent->names + level->next;
	struct crawl *crawl = descent->crawl;
	int fd = crawl_open(crawl, level->fd, name, O_DIRECTORY);
	struct stat st;

	helper_heartbeat();
	level->next += strlen(name) + 1;
	if (fd < 0) {
		report_trouble(crawl, name, errno);
		return;
	}
	/* The way back needs the right to search the directory below. */
	if (descent->depth > LEVELS_OPEN && !faccessat(fd, ".", X_OK, AT_EACCESS) &&
	    !fstat(level->fd, &st)) {
		close(level->fd);
		level->fd = -1;
		level->dev = st.st_dev;
		level->ino = st.st_ino;
	}
	crawl_path(crawl, name);
	crawl->length += 1 + strlen(name);
	enter(descent, fd);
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

static void go_up(struct descent *descent, const struct level *level)
{
	struct level *parent = --descent->depth ? &descent->levels[descent->depth - 1] : NULL;

	descent->names_used = level->first;
	if (parent)
		descent->crawl->length = parent->length;
	if (parent && parent->fd < 0 && !descent->stopped) {
		parent->fd = open_parent(level->fd, parent);
		/* Something was moved, and what is left of the parent is out of reach. */
		if (parent->fd < 0 && parent->next < descent->names_used)
			report_trouble(descent->crawl, "", ESTALE);
	}
	if (level->fd >= 0)
		close(level->fd);
}

void crawl_tree(struct crawl *crawl, int fd, const char *path)
{
	struct descent descent = { .crawl = crawl };

	fd = crawl_open(crawl, fd, ".", O_DIRECTORY);
	if (fd < 0) {
		crawl->trouble(crawl, path, errno);
		return;
	}
	crawl_set_dir(crawl, xstrdup(path));
	descent.buffer = xreallocarray(NULL, ENTRY_BUFFER, 1);
	enter(&descent, fd);
	while (descent.depth) {
		struct level *level = &descent.levels[descent.depth - 1];

		if (!descent.stopped && level->fd >= 0 && level->next < descent.names_used)
			go_down(&descent, level);
		else
			go_up(&descent, level);
	}
	free(descent.buffer);
	free(descent.names);
	free(descent.levels);
	crawl_set_dir(crawl, NULL);
}
