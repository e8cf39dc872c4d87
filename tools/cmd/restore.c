// SPDX-License-Identifier: GPL-2.0
#include "cmd/act.h"
#include "cmd/cmd.h"
#include "warm/ranges-file.h"

const struct view restore_view = ACT_VIEW(restore);

/* The filesystem that @path seems to be on, so that one that stalls costs only its own files. */
static uint32_t stall_key_of(const char *path)
{
	const struct mount *best = mount_nearest(mounts_own(), path);

	return best ? best->dev : 0;
}

static void make_job(struct act *act, const struct saved_files *saved)
{
	act_new_job(act, AIM_RESTORED, saved->count);
	act->job->charges = saved->charges;
	for (const struct saved_file *file = saved->at; file < saved->at + saved->count; file++) {
		struct target *target = &act->job->targets[act->job->count++];
		const size_t directory = basename(file->path) - file->path;
		const bool is_beside = file > saved->at &&
				       !strncmp(file->path, file[-1].path, directory) &&
				       !strchr(file[-1].path + directory, '/');

		*target = (struct target){
			.path = file->path, .excerpt = &file->excerpt,
			.stall_key = is_beside ? target[-1].stall_key : stall_key_of(file->path),
		};
	}
}

int cmd_restore(int argc, char **argv)
{
	/* Static, as all is left for exit to free. */
	static struct act act = ACT_EMPTY;
	static struct saved_files saved;
	const struct arg args[] = {
		{ "--budget SIZE", "read at most so much; by default, what fits in free memory",
		  .size = &act.loading.budget },
		{}
	};
	const struct act_syntax syntax = {
		&restore_view,
		"Usage: pagecachetop restore [OPTIONS] FILE\n"
		"Load the pages that save wrote to FILE and no others, the active ones first.\n"
		"Each is charged to the cgroup that had it, if that exists.\n"
		"Files that are gone or were replaced are skipped, and counted.",
		"Example:\n"
		"  sudo pagecachetop restore /var/tmp/db.ranges --rate 200M",
		.own = args, .loads = true, .charges = true, .has_no_selection = true,
	};

	if (!act_parse(&act, argc, argv, &syntax))
		return STATUS_DONE;
	if (argc - optind != 1)
		fail_usage("restore needs one file, as save wrote it");
	ranges_read(argv[optind], &saved);
	act.loading.evicts_nothing = act.loading.budget == UNKNOWN;
	if (channel_open(&act.files.channel))
		act.listing.channel = &act.files.channel;
	make_job(&act, &saved);
	if (!act_only_looks(&act))
		job_load(act.job, &act.loading);
	return act_report(&act, STDOUT_FILENO);
}
