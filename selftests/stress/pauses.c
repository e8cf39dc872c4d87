// SPDX-License-Identifier: GPL-2.0
/*
 * Workers that pause all listeners for a while. Otherwise the listeners would overlap, and the
 * hooks would hardly ever be detached.
 */
#include "lib/module.h"
#include "lib/reclaim.h"
#include "stress.h"

static void pause_listeners(void)
{
	while (atomic_exchange(&shared->hooks_paused, true))
		random_sleep(200);
}

static void wait_seconds(int seconds)
{
	while (seconds-- && !shared->stop)
		sleep(1);
}

bool outlive_cgroups(void)
{
	wait_seconds(5 + pick(30));
	pause_listeners();
	while (module_hooked())
		random_sleep(200);
	for (int times = 2 + pick(3); times; times--) {
		/*
		 * ext4 or XFS: btrfs would charge its metadata to the cgroup, and so keep it
		 * alive.
		 */
		struct counts c = outlive_a_reclaiming_cgroup(&filesystems[pick(2)],
							      &filesystems[FILESYSTEMS - 1]);

		if (c.removed != SUCCESSOR_PAGES || c.removed_by[PCT_CAUSE_TRUNCATE] != c.removed)
			die("of %lu truncated pages, %lu count as removed and %lu as truncated",
			    SUCCESSOR_PAGES, c.removed, c.removed_by[PCT_CAUSE_TRUNCATE]);
	}
	shared->hooks_paused = false;
	return true;
}

bool reload_module(void)
{
	int error;

	wait_seconds(20 + pick(40));
	pause_listeners();
	shared->unloading = true;
	shared->unloads++;
	for (int times = 1 + pick(3); times; times--) {
		while ((error = module_try_unload())) {
			tolerate("rmmod", error, EWOULDBLOCK, EBUSY);
			random_sleep(20);
		}
		random_sleep(200);
		module_load();
		random_sleep(200);
	}
	shared->unloads++;
	shared->unloading = false;
	shared->hooks_paused = false;
	return true;
}
