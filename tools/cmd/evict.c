// SPDX-License-Identifier: GPL-2.0
#include "cmd/act.h"
#include "cmd/cmd.h"

const struct view evict_view = ACT_VIEW(evict);

int cmd_evict(int argc, char **argv)
{
	/* Static, as all is left for exit to free. */
	static struct act act = ACT_EMPTY;
	bool sync = false;
	const struct arg args[] = { { "--sync",
				      "write dirty pages back first, so that they can go too",
				      .flag = &sync },
				    {} };
	const struct act_syntax syntax = {
		&evict_view,
		"Usage: pagecachetop evict [OPTIONS] [PATH...]\n"
		"Drop the files at or under the paths from the cache, and say what stayed.",
		"Examples:\n"
		"  pagecachetop evict --sync /backup\n"
		"  sudo pagecachetop evict --unit backup",
		.own = args,
	};

	if (!act_parse(&act, argc, argv, &syntax))
		return STATUS_DONE;
	act_require_selection(&act);
	act_gather(&act, AIM_EVICTED, GATHER_CACHED, argc, argv);
	act.job->syncs = sync;
	if (!act_only_looks(&act))
		job_evict(act.job);
	return act_report(&act, STDOUT_FILENO);
}
