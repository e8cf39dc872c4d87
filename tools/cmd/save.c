// SPDX-License-Identifier: GPL-2.0
#include "cmd/act.h"
#include "cmd/cmd.h"
#include "warm/ranges-file.h"

const struct view save_view = ACT_VIEW(save);

static bool is_standard_output(const char *path)
{
	struct stat file, output;

	return !stat(path, &file) && !fstat(STDOUT_FILENO, &output) &&
	       file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

static bool has_any(const struct job *job, const struct excerpt *excerpts)
{
	for (size_t i = 0; i < job->count; i++)
		if (job->targets[i].state == TARGET_MEASURED && excerpts[i].pages.count)
			return true;
	return false;
}

int cmd_save(int argc, char **argv)
{
	/* Static, as all is left for exit to free. */
	static struct act act = ACT_EMPTY;
	static struct excerpt *excerpts;
	const struct act_syntax syntax = {
		&save_view,
		"Usage: pagecachetop save [OPTIONS] [PATH...] --output-file FILE\n"
		"Write to FILE which pages are cached at or under the paths, or on the whole\n"
		"machine, for restore to load them again. The report goes to standard output.",
		"Example:\n"
		"  sudo pagecachetop save /db --output-file /var/tmp/db.ranges",
	};
	const char *path;

	if (!act_parse(&act, argc, argv, &syntax))
		return STATUS_DONE;
	path = act.table.output_file;
	act.table.output_file = NULL;
	if (!path && !act.dry_run)
		fail_usage("save needs --output-file");
	if (path && !strcmp(path, "-"))
		path = "/dev/stdout";
	act_gather(&act, AIM_SAVED, GATHER_CACHED, argc, argv);
	excerpts = job_excerpts(act.job);
	job_tell_shortfalls(act.job, NULL, false);
	if (act.dry_run)
		return act_report(&act, STDOUT_FILENO);
	if (act.job->stopped || (!is_complete() && !has_any(act.job, excerpts))) {
		note("'%s' is left as it was", path);
		return act_report(&act, STDOUT_FILENO);
	}
	ranges_write(path, act.job, excerpts);
	return act_report(&act, is_standard_output(path) ? STDERR_FILENO : STDOUT_FILENO);
}
