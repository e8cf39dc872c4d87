// SPDX-License-Identifier: GPL-2.0
#include <sys/inotify.h>

#include "containers/containers.h"

/* A cgroup outside any container, under which a container can appear. */
struct watched {
	UT_hash_handle hh, by_name;
	int descriptor;
	char name[];
};

static struct watched *by_descriptor, *by_name;
static int inotify = -1;

static void warn_once(int error)
{
	static bool warned;

	if (!warned)
		note("cannot watch for new containers: %s; %s; raise %s", strerror(error),
		     "short-lived ones may be shown by ID",
		     "fs.inotify.max_user_watches or max_user_instances");
	warned = true;
}

/* The kernel does not drop the watch on a removed cgroup by itself. */
static void unwatch(const char *name)
{
	struct watched *watched;

	HASH_FIND(by_name, by_name, name, strlen(name), watched);
	if (!watched)
		return;
	inotify_rm_watch(inotify, watched->descriptor);
	HASH_DELETE(by_name, by_name, watched);
	HASH_DEL(by_descriptor, watched);
	free(watched);
}

static bool watch(struct cgroup_node *node, void *unused)
{
	struct watched *watched;
	int descriptor;

	if (workload_queue_lookup(node->name))
		return false;
	descriptor = inotify_add_watch(inotify, node->directory,
				       IN_CREATE | IN_DELETE | IN_ONLYDIR);
	if (descriptor < 0 && errno == ENOSPC)
		warn_once(errno);
	HASH_FIND_INT(by_descriptor, &descriptor, watched);
	if (watched || descriptor < 0)
		return true;
	unwatch(node->name);
	watched = xcalloc(1, sizeof(*watched) + strlen(node->name) + 1);
	watched->descriptor = descriptor;
	stpcpy(watched->name, node->name);
	HASH_ADD_INT(by_descriptor, descriptor, watched);
	HASH_ADD(by_name, by_name, name, strlen(watched->name), watched);
	return true;
}

void container_watch_start(void)
{
	if (inotify >= 0)
		return;
	inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (inotify < 0)
		warn_once(errno);
	cgroups_visit(NULL, watch, NULL);
	workloads_look_up();
}

int container_watch_fd(void)
{
	return inotify;
}

static void handle_event(const struct inotify_event *event)
{
	char *name __autofree = NULL;
	const struct watched *parent;

	if (event->mask & IN_Q_OVERFLOW)
		cgroups_visit(NULL, watch, NULL);
	HASH_FIND_INT(by_descriptor, &event->wd, parent);
	if (!parent || !(event->mask & IN_ISDIR) || !event->len)
		return;
	name = xasprintf("%s/%s", parent->name[1] ? parent->name : "", event->name);
	if (event->mask & IN_CREATE)
		cgroups_visit(name, watch, NULL);
	else
		unwatch(name);
}

void container_watch_read(void)
{
	uint64_t buffer[4096];
	const ssize_t length = read(inotify, buffer, sizeof(buffer));

	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const void *)((const char *)buffer + at);

		handle_event(event);
		at += sizeof(*event) + event->len;
	}
	workloads_look_up();
}
