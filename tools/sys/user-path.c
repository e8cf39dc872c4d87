// SPDX-License-Identifier: GPL-2.0
#include <linux/openat2.h>

#include "sys/sys.h"

/* Mounts on mounts that are climbed. A table that changed while it was read can hold a loop. */
#define NESTING_MAX	100000

/* Asks nothing of a server. */
static int identify(int fd, struct statx *stx)
{
	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
		     STATX_TYPE | STATX_INO | STATX_MNT_ID, stx);
}

static const char *place_link(const struct user_path *place)
{
	static char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", place->fd);
	return link;
}

const char *user_path_label(const struct user_path *place)
{
	return strlen(place->path) < PATH_MAX ? place->path : place_link(place);
}

/* The name that the kernel has for the place, in whichever namespace. */
static char *kernel_name(const struct user_path *place)
{
	char name[PATH_MAX];
	ssize_t length = readlink(place_link(place), name, sizeof(name) - 1);

	if (length < 0)
		return NULL;
	name[length] = '\0';
	return xstrdup(name);
}

static bool leads_to(const char *path, const struct statx *stx)
{
	int fd = lookup_path(path, STALL_MOUNT(stx->stx_mnt_id));
	struct statx found;
	bool same;

	if (fd < 0)
		return false;
	same = !identify(fd, &found) && found.stx_mnt_id == stx->stx_mnt_id &&
	       found.stx_ino == stx->stx_ino;
	close(fd);
	return same;
}

/* As the module names it: one with no name in our tree is called as it was given. */
static char *choose_name(const struct user_path *place, const char *given, const struct statx *stx)
{
	char *name = kernel_name(place) ?: realpath(given, NULL);

	if (name && *name == '/' && (!strcmp(name, given) || leads_to(name, stx)))
		return name;
	free(name);
	name = xstrdup(given);
	for (size_t length = strlen(name); length > 1 && name[length - 1] == '/';)
		name[--length] = '\0';
	return name;
}

int user_path_try_open(struct user_path *place, const char *given)
{
	int fd = lookup_path(given, STALL_PATH);
	struct statx stx;

	if (fd < 0)
		return fd;
	*place = (struct user_path){ .fd = fd };
	if (identify(fd, &stx)) {
		int error = errno;

		close(place->fd);
		return -error;
	}
	place->mode = stx.stx_mode;
	place->dev = KDEV(stx.stx_dev_major, stx.stx_dev_minor);
	place->mount_id = stx.stx_mask & STATX_MNT_ID ? (int)stx.stx_mnt_id : -1;
	place->path = choose_name(place, given, &stx);
	/* A name with no links in it can be compared with the mount table's. */
	place->has_mounts = S_ISDIR(place->mode) &&
			    (in_helper() || *place->path != '/' ||
			     path_below(place->path, "/proc") || strlen(place->path) >= PATH_MAX ||
			     mounts_may_lie_below(place->mount_id, place->path));
	return 0;
}

int user_path_try_follow(struct user_path *place, const char *link)
{
	const int length = proc_root_length(link);
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char *root, *root_name, *name, *path = NULL;
	struct user_path top = {}, inside = {};
	int error;

	if (!length)
		return user_path_try_open(place, link);
	root = xasprintf("%.*s", length - 1, link);
	top.fd = open(root, O_PATH | O_CLOEXEC);
	inside.fd = top.fd < 0 ? -1 : syscall(SYS_openat2, top.fd, link + length, &how, sizeof(how));
	error = inside.fd < 0 ? -errno : -ENAMETOOLONG;
	root_name = kernel_name(&top);
	name = kernel_name(&inside);
	if (root_name && name && path_below(name, root_name)) {
		path = path_join(root, path_below(name, root_name));
		error = user_path_try_open(place, path);
	}
	close(top.fd);
	close(inside.fd);
	free(root);
	free(root_name);
	free(name);
	free(path);
	return error;
}

void user_path_open(struct user_path *place, const char *given)
{
	int error = user_path_try_open(place, given);

	if (error == -ETIMEDOUT)
		fail("cannot open '%s': %s", given, lookup_strerror(error));
	if (error)
		fail("cannot open '%s': %s; %s", given, strerror(-error),
		     error == -EACCES ? "run this with sudo" : "check the path");
}

struct user_path *user_paths_open(char *const *given, size_t count)
{
	struct user_path *places = xcalloc(count, sizeof(*places));

	/* Each holds a descriptor, and a shell's wildcard can give thousands. */
	if (count > 100)
		raise_open_file_limit();
	for (size_t i = 0; i < count; i++)
		user_path_open(&places[i], given[i]);
	return places;
}

void user_path_report_error(const char *given, int error)
{
	incomplete("'%s' is left out: %s%s", given,
		   error == -ETIMEDOUT ? lookup_strerror(error) : strerror(-error),
		   error == -EACCES ? "; run this with sudo" : "");
}

struct finding {
	char *const *given;
	struct user_path *places;
	size_t found;
};

static void find_one(void *data, size_t step)
{
	const char *given = ((const struct finding *)data)->given[step];
	struct user_path place;
	int error = user_path_try_open(&place, given);

	/* The list may come from a table, which escapes some bytes of a name. */
	if ((error == -ENOENT || error == -ENAMETOOLONG) && strstr(given, "\\x")) {
		char *unescaped = text_unescape(xstrdup(given));

		error = user_path_try_open(&place, unescaped);
		free(unescaped);
	}
	if (error) {
		user_path_report_error(given, error);
		return;
	}
	helper_send(&place, sizeof(place), place.path);
	user_path_close(&place);
}

static void take_found(void *data, size_t step, const void *head, const char *path)
{
	struct finding *finding = data;
	struct user_path *place = &finding->places[finding->found++];

	*place = *(const struct user_path *)head;
	place->fd = -1;
	place->path = xstrdup(path);
}

static void give_up(void *data, size_t step, const char *why)
{
	incomplete("'%s' is left out: %s", ((const struct finding *)data)->given[step], why);
}

size_t user_paths_find(struct user_path *places, char *const *given, size_t count)
{
	struct finding finding = { given, places, 0 };

	helper_run(&(struct helper_job){
		.steps = count, .data = &finding, .run = find_one, .take = take_found,
		.give_up = give_up, .stall_key = STALL_PATH,
	});
	return finding.found;
}

int user_path_reopen(struct user_path *place)
{
	const int fd = lookup_path(place->path, STALL_PATH);
	struct statx stx;

	if (fd < 0)
		return fd;
	if (identify(fd, &stx) || (stx.stx_mode ^ place->mode) & S_IFMT) {
		close(fd);
		return -ESTALE;
	}
	place->fd = fd;
	return 0;
}

void user_path_close(struct user_path *place)
{
	close(place->fd);
	free(place->path);
}

static int open_for_reading(const char *path)
{
	int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	int fd = open(path, flags | O_NOATIME);

	return fd < 0 && errno == EPERM ? open(path, flags) : fd;
}

int user_path_read(const struct user_path *place)
{
	int fd = open_for_reading(place_link(place));

	return fd < 0 && errno == ENOENT ? open_for_reading(place->path) : fd;
}

const struct mount *user_path_mount(const struct user_path *place)
{
	return mount_by_id(mounts_around(place->mount_id), place->mount_id);
}

/* Whether @mount is on the mount @id at or below @point, or on another that is. */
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

bool user_path_visit_mounts(const struct user_path *place, user_path_mount_fn *visit, void *data)
{
	const struct mount_table *table;
	char *point;

	if (!place->has_mounts || place->one_mount)
		return true;
	/* A chroot or a detached tree with no mount in it is in no table. */
	table = mounts_around(place->mount_id);
	if (!table)
		return mounts_own()->first;
	point = kernel_name(place) ?: xstrdup(place->path);
	for (const struct mount *mount = table->first; mount; mount = mount->next) {
		const char *rest = path_below(mount->point, point);
		bool behind_server;
		char *path;

		if (!rest || !descends(mount, place->mount_id, point, &behind_server))
			continue;
		path = path_join(place->path, rest);
		visit(mount, path, behind_server, data);
		free(path);
	}
	free(point);
	return true;
}
