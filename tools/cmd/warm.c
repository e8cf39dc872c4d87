// SPDX-License-Identifier: GPL-2.0
#include "cmd/act.h"
#include "cmd/cmd.h"

const struct view warm_view = ACT_VIEW(warm);

int cmd_warm(int argc, char **argv)
{
	/* Static, as all is left for exit to free. */
	static struct act act = ACT_EMPTY;
	const struct act_syntax syntax = {
		&warm_view,
		"Usage: pagecachetop warm [OPTIONS] [PATH...]\n"
		"Load the files at or under the paths into the cache, but for their holes.",
		"Examples:\n"
		"  pagecachetop warm /db --exclude '*.log' --rate 200M\n"
		"  find /srv -mtime -1 -type f -print0 | pagecachetop warm -0 --files-from -",
		.loads = true, .charges = true,
	};

	if (!act_parse(&act, argc, argv, &syntax))
		return STATUS_DONE;
	act_require_selection(&act);
	act_gather(&act, AIM_LOADED, GATHER_FILES, argc, argv);
	act_skip_cached(&act);
	if (!act_only_looks(&act))
		job_load(act.job, &act.loading);
	return act_report(&act, STDOUT_FILENO);
}
