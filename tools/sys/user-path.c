// SPDX-License-Identifier: GPL-2.0
#include <linux/openat2.h>

#include "sys/internal.h"

/* Bounds the climb to parent mounts, as a table that changed while it was read can have a loop. */
#define NESTING_MAX	100000

/* Never contacts the server of a network filesystem. */
static int stat_cached(int fd, struct statx *stx)
{
	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
		     STATX_TYPE | STATX_INO | STATX_MNT_ID, stx);
}

static const char *fd_link(int fd)
{
	static char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return link;
}

const char *user_path_label(const struct user_path *upath)
{
	return strlen(upath->path) < PATH_MAX ? upath->path : fd_link(upath->fd);
}

/* Returns the kernel's path for the descriptor, which may belong to another mount namespace. */
static char *kernel_name(int fd)
{
	char name[PATH_MAX];
	ssize_t length = readlink(fd_link(fd), name, sizeof(name) - 1);

	return length < 0 ? NULL : xstrndup(name, length);
}

static bool leads_to(const char *path, const struct statx *stx)
{
	int fd = lookup_path(path, STALL_MOUNT(stx->stx_mnt_id));
	struct statx found;
	bool same;

	if (fd < 0)
		return false;
	same = !stat_cached(fd, &found) && found.stx_mnt_id == stx->stx_mnt_id &&
	       found.stx_ino == stx->stx_ino;
	close(fd);
	return same;
}

/* Like the module, uses the canonical path if that leads to the file, or else the given one. */
static char *choose_name(const struct user_path *upath, const char *given, const struct statx *stx)
{
	char *name = kernel_name(upath->fd) ?: realpath(given, NULL);

	if (name && *name == '/' && (!strcmp(name, given) || leads_to(name, stx)))
		return name;
	free(name);
	name = xstrdup(given);
	for (size_t length = strlen(name); length > 1 && name[length - 1] == '/';)
		name[--length] = '\0';
	return name;
}

/*
 * Searches the text of mountinfo, as the cached table may be stale. The text is read into
 * *@mountinfo on first use, so that many paths can share it.
 */
static bool may_have_mounts_below(const struct user_path *upath, char **mountinfo)
{
	char *line __autofree = xasprintf("\n%d ", upath->mount_id);
	char *below __autofree = xasprintf(" %s/", upath->path);
	const char *path = upath->path;
	char *text;

	/* Only a canonical path, without the characters that mountinfo escapes, can be compared. */
	if (in_helper() || *path != '/' || !path[1] || path_below(path, "/proc") ||
	    strlen(path) >= PATH_MAX || strpbrk(path, " \t\n\\#"))
		return true;
	text = *mountinfo ?: read_kernel_file("/proc/self/mountinfo");
	*mountinfo = text;
	/* A path on a mount of another namespace has no line here. */
	return !text || (atoi(text) != upath->mount_id && !strstr(text, line)) ||
	       strstr(text, below);
}

static int try_open(struct user_path *upath, const char *given, char **mountinfo)
{
	int fd = lookup_path(given, STALL_PATH);
	struct statx stx;

	if (fd < 0)
		return fd;
	*upath = (struct user_path){ .fd = fd };
	if (stat_cached(fd, &stx)) {
		int error = errno;

		close(upath->fd);
		return -error;
	}
	upath->mode = stx.stx_mode;
	upath->dev = KDEV(stx.stx_dev_major, stx.stx_dev_minor);
	upath->mount_id = stx.stx_mask & STATX_MNT_ID ? (int)stx.stx_mnt_id : -1;
	upath->path = choose_name(upath, given, &stx);
	upath->has_mounts = S_ISDIR(upath->mode) && may_have_mounts_below(upath, mountinfo);
	return 0;
}

int user_path_try_open(struct user_path *upath, const char *given)
{
	char *mountinfo __autofree = NULL;

	return try_open(upath, given, &mountinfo);
}

int user_path_try_follow(struct user_path *upath, const char *link)
{
	char *root __autofree = NULL, *root_name __autofree = NULL, *name __autofree = NULL;
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	const size_t length = proc_root_length(link);
	int root_fd, fd, error;

	if (!length)
		return user_path_try_open(upath, link);
	root = xstrndup(link, length - 1);
	root_fd = open(root, O_PATH | O_CLOEXEC);
	fd = root_fd < 0 ? -1 : syscall(SYS_openat2, root_fd, link + length, &how, sizeof(how));
	error = fd < 0 ? -errno : -ENAMETOOLONG;
	root_name = kernel_name(root_fd);
	name = kernel_name(fd);
	close(root_fd);
	close(fd);
	if (root_name && name && path_below(name, root_name)) {
		char *path __autofree = path_join(root, path_below(name, root_name));

		error = user_path_try_open(upath, path);
	}
	return error;
}

static void require_open(const char *given, int error)
{
	if (error == -ETIMEDOUT)
		fail("cannot open '%s': %s", given, lookup_strerror(error));
	if (error)
		fail("cannot open '%s': %s; %s", given, strerror(-error),
		     error == -EACCES ? "run this with sudo" : "check the path");
}

void user_path_open(struct user_path *upath, const char *given)
{
	require_open(given, user_path_try_open(upath, given));
}

struct user_path *user_paths_open(char *const *given, size_t count)
{
	char *mountinfo __autofree = NULL;
	struct user_path *paths = xcalloc(count, sizeof(*paths));

	/* Each path holds a descriptor, and a shell wildcard can expand to thousands. */
	if (count > 100)
		raise_open_file_limit();
	for (size_t i = 0; i < count; i++)
		require_open(given[i], try_open(&paths[i], given[i], &mountinfo));
	return paths;
}

void user_path_report_error(const char *given, int error)
{
	incomplete("'%s' is left out: %s%s", given,
		   error == -ETIMEDOUT ? lookup_strerror(error) : strerror(-error),
		   error == -EACCES ? "; run this with sudo" : "");
}

struct find_job {
	char *const *given;
	struct user_path *paths;
	size_t found;
};

static void find_one(void *data, size_t step)
{
	const char *given = ((const struct find_job *)data)->given[step];
	struct user_path upath;
	int error = user_path_try_open(&upath, given);

	/* The list may be the output of this tool, which escapes some bytes of a name. */
	if ((error == -ENOENT || error == -ENAMETOOLONG) && strstr(given, "\\x")) {
		char *unescaped __autofree = text_unescape(xstrdup(given));

		error = user_path_try_open(&upath, unescaped);
	}
	if (error) {
		user_path_report_error(given, error);
		return;
	}
	helper_send(&upath, sizeof(upath), upath.path);
	user_path_close(&upath);
}

static void take_found(void *data, size_t step, const void *head, const char *path)
{
	struct find_job *job = data;
	struct user_path *upath = &job->paths[job->found++];

	*upath = *(const struct user_path *)head;
	upath->fd = -1;
	upath->path = xstrdup(path);
}

static void give_up(void *data, size_t step, const char *why)
{
	incomplete("'%s' is left out: %s", ((const struct find_job *)data)->given[step], why);
}

size_t user_paths_find(struct user_path *paths, char *const *given, size_t count)
{
	struct find_job job = { given, paths, 0 };

	helper_run(&(struct helper_job){
		.steps = count, .data = &job, .run = find_one, .take = take_found,
		.give_up = give_up, .stall_key = STALL_PATH,
	});
	return job.found;
}

int user_path_reopen(struct user_path *upath)
{
	const int fd = lookup_path(upath->path, STALL_PATH);
	struct statx stx;

	if (fd < 0)
		return fd;
	if (stat_cached(fd, &stx) || (stx.stx_mode ^ upath->mode) & S_IFMT) {
		close(fd);
		return -ESTALE;
	}
	upath->fd = fd;
	return 0;
}

void user_path_close(struct user_path *upath)
{
	close(upath->fd);
	free(upath->path);
}

static int open_for_reading(const char *path)
{
	int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	int fd = open(path, flags | O_NOATIME);

	return fd < 0 && errno == EPERM ? open(path, flags) : fd;
}

int user_path_read(const struct user_path *upath)
{
	int fd = open_for_reading(fd_link(upath->fd));

	return fd < 0 && errno == ENOENT ? open_for_reading(upath->path) : fd;
}

const struct mount *user_path_mount(const struct user_path *upath)
{
	return mount_by_id(mounts_table_of(upath->mount_id), upath->mount_id);
}

/* Whether @mount is a descendant of the mount @id, attached to it at or below @point. */
static bool descends(const struct mount *mount, int id, const char *point, bool *behind_server)
{
	*behind_server = false;
	for (int i = 0; mount && mount->id != id && i < NESTING_MAX; i++) {
		if (!path_below(mount->point, point))
			break;
		*behind_server |= mount->has_server;
		if (mount->parent == id)
			return true;
		mount = mount_parent(mount);
	}
	return false;
}

bool user_path_visit_mounts(const struct user_path *upath, user_path_mount_fn *visit, void *data)
{
	char *point __autofree = NULL;
	const struct mount_table *table;

	if (!upath->has_mounts || upath->one_mount)
		return true;
	/* A chroot or a detached tree that contains no mount is in no table. */
	table = mounts_table_of(upath->mount_id);
	if (!table)
		return mounts_own()->first;
	point = kernel_name(upath->fd) ?: xstrdup(upath->path);
	for (const struct mount *mount = table->first; mount; mount = mount->next) {
		char *path __autofree = NULL;
		const char *rest = path_below(mount->point, point);
		bool behind_server;

		if (!rest || !descends(mount, upath->mount_id, point, &behind_server))
			continue;
		path = path_join(upath->path, rest);
		visit(mount, path, behind_server, data);
	}
	return true;
}
