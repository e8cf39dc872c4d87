// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "cgroup.h"
#include "files.h"
#include "reclaim.h"
#include "watch.h"

#define LIMIT		"4M"
#define FILE_BYTES	(16 << 20)
#define CALL_BYTES	(64 << 10)
#define POLL_US		10000

void reclaimer_prepare(struct reclaimer *reclaimer, const char *path, const char *parent,
		       const char *name)
{
	reclaimer->cgroup = cgroup_create_child(parent, name);
	/* Unlike memory.max, this never kills. */
	cgroup_set(reclaimer->cgroup, "memory.high", LIMIT);
	/* With a sparse file and no atime, no filesystem metadata is charged to the cgroup. */
	reclaimer->fd = must(open(path, O_RDWR | O_CREAT | O_NOATIME, 0644));
	must(ftruncate(reclaimer->fd, FILE_BYTES));
	reclaimer->ino = inode_number(path);
	/* Nor is any page of this program. */
	must(mlockall(MCL_CURRENT));
}

void reclaimer_start(struct reclaimer *reclaimer)
{
	static char buffer[CALL_BYTES];

	reclaimer->pid = fork_named("reclaimer", reclaimer->cgroup);
	if (!reclaimer->pid)
		for (off_t at = 0; ; at = (at + CALL_BYTES) % FILE_BYTES)
			must(pread(reclaimer->fd, buffer, CALL_BYTES, at));
	while (!read_keyed(format("%s/memory.events", reclaimer->cgroup), "high"))
		usleep(POLL_US);
}

void reclaimer_stop(struct reclaimer *reclaimer)
{
	int status;

	must(kill(reclaimer->pid, SIGKILL));
	must(waitpid(reclaimer->pid, &status, 0));
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		die("the reclaimer ended with wait status %#x", status);
}

/* The stress test sometimes exhausts memory, and the module then fails with ENOMEM. */
static void start_when_memory_allows(struct counter *counter)
{
	while ((errno = counter_try_start(counter, COUNTER_TABLE_BYTES)) == ENOMEM)
		usleep(POLL_US);
	if (errno)
		die("cannot start counting: %m");
}

struct counts outlive_a_reclaiming_cgroup(const struct scratch *disk, const struct scratch *tmpfs)
{
	const char *successor = scratch_path(tmpfs, "successor"), *parent = cgroup_create();
	struct reclaimer reclaimer;
	struct counter counter;
	struct counts counts;
	uint64_t ino;

	/* Freed frames are reused on the same CPU. CPU 0 never goes offline. */
	run_on_cpu(0, 0);
	reclaimer_prepare(&reclaimer, scratch_path(disk, "holes"), parent, "dying");
	reclaimer_start(&reclaimer);
	start_when_memory_allows(&counter);
	counter_stop(&counter);
	reclaimer_stop(&reclaimer);
	must(ftruncate(reclaimer.fd, 0));
	close(reclaimer.fd);

	make_cached_file(successor, SUCCESSOR_PAGES);
	ino = inode_number(successor);
	cgroup_remove(reclaimer.cgroup);
	/*
	 * A per-CPU charge stock can keep the cgroup forever. Then only the cause could be
	 * wrong.
	 */
	cgroup_await_freed(parent, 2);
	cgroup_remove(parent);

	start_when_memory_allows(&counter);
	/* After unlink(), whoever drops the last inode reference would remove the pages. */
	must(truncate(successor, 0));
	counter_flush(&counter);
	counts = counter_find(&counter, tmpfs->dev, ino);
	counter_stop(&counter);
	must(unlink(successor));
	return counts;
}
