// SPDX-License-Identifier: GPL-2.0
#include <sys/inotify.h>

#include "containers/containers.h"

/* A cgroup that is in no container. */
struct watched {
	UT_hash_handle hh, by_name;
	int descriptor;
	char name[];
};

static struct watched *by_descriptor, *by_name;
static int inotify = -1;

static void say_blind(int error)
{
	static bool said;

	if (!said)
		note("a container that soon ends may show its id, as inotify fails: %s; see %s",
		     strerror(error), "fs.inotify.max_user_watches and max_user_instances");
	said = true;
}

/* The kernel would keep the watch on a removed cgroup for good. */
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
	descriptor = inotify_add_watch(inotify, node->directory, IN_CREATE | IN_DELETE | IN_ONLYDIR);
	if (descriptor < 0 && errno == ENOSPC)
		say_blind(errno);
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
		say_blind(errno);
	cgroups_visit(NULL, watch, NULL);
	workloads_look_up();
}

int container_watch_fd(void)
{
	return inotify;
}

static void take_event(const struct inotify_event *event)
{
	const struct watched *parent;
	char *name;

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
	free(name);
}

void container_watch_read(void)
{
	uint64_t buffer[4096];
	const ssize_t length = read(inotify, buffer, sizeof(buffer));

	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const void *)((const char *)buffer + at);

		take_event(event);
		at += sizeof(*event) + event->len;
	}
	workloads_look_up();
}
