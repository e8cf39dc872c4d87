// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"

#define DEFAULT_COMMAND	"file"

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
};

/* Beside the top views. */
static const struct command commands[] = {
	{ "record", cmd_record, "record the views above in a file, for --from to replay" },
	{ "serve", cmd_serve, "serve the metrics of each workload to Prometheus" },
	{ "why", cmd_why, "find why a workload is slow, and what would fix it" },
	{ "size", cmd_size, "predict how much memory each workload needs" },
	{ "ls", cmd_ls, "list what the cache holds, under a path or on the whole machine" },
	{ "map", cmd_map, "show which parts of a file are cached" },
	{ "check", cmd_check, "test that enough of some files is cached, or little enough" },
	{ "baseline", cmd_baseline,
	  "measure how much cache a command uses, and whether that has grown" },
	{ "warm", cmd_warm, "load files into the cache" },
	{ "evict", cmd_evict, "drop files from the cache" },
	{ "lock", cmd_lock, "load files, and keep them in memory" },
	{ "save", cmd_save, "save the list of cached pages to a file" },
	{ "restore", cmd_restore, "load the pages that were saved" },
	{ "doctor", cmd_doctor, "check the installation, and that the numbers are right" },
	{}
};

static int help(void)
{
	puts("Usage: pagecachetop [COMMAND] [OPTIONS]\n"
	     "Show what the page cache holds and what it is doing, and act on it.");
	for (const struct top_view *top = top_views; top < top_views + NR_TOP_VIEWS; top++)
		printf("  %-10s%s\n", top->groupings->name, top->summary);
	for (const struct command *command = commands; command->name; command++)
		printf("  %-10s%s\n", command->name, command->summary);
	puts("With no command, " DEFAULT_COMMAND " is run. Each takes --help; see also pagecachetop(8).\n"
	     "Exit status: 0 done, 1 check failed, 2 wrong usage, 3 could not do it all.\n"
	     "Examples:\n"
	     "  sudo pagecachetop why    who is slow, and why?\n"
	     "  sudo pagecachetop ls     what is in the cache?");
	return STATUS_DONE;
}

static int start_command(const char *name, int argc, char **argv)
{
	const struct command *command = commands;

	while (command->name && strcmp(command->name, name))
		command++;
	if (command->name || top_view_named(name)) {
		set_command_name(name);
		argv[0] = (char *)name;
		return (command->run ?: cmd_top)(argc, argv);
	}
	if (strchr(name, '/'))
		fail_usage("'%s' is not a command; to list it, run: pagecachetop ls %s", name,
			   name);
	fail_usage("'%s' is not a command", name);
}

static int dispatch(int argc, char **argv)
{
	const char *first = argc > 1 ? argv[1] : "-";

	if (!strcmp(first, "-h") || !strcmp(first, "--help") || !strcmp(first, "help"))
		return help();
	if (!strcmp(first, "-V") || !strcmp(first, "--version")) {
		puts("pagecachetop " PCT_VERSION);
		return STATUS_DONE;
	}
	if (*first == '-')
		return start_command(DEFAULT_COMMAND, argc, argv);
	return start_command(first, argc - 1, argv + 1);
}

/*
 * A file that we open must not get the number of a closed standard stream. The placeholder is
 * opened in the wrong direction, so that using it still fails.
 */
static void hold_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd ? O_RDONLY : O_WRONLY) != fd)
			fail("descriptor %d is closed, and /dev/null cannot replace it", fd);
}

int main(int argc, char **argv)
{
	int status;

	hold_standard_streams();
	status = dispatch(argc, argv);
	if (fflush(stdout) || ferror(stdout))
		fail("cannot write to standard output: %s", strerror(errno));
	return status;
}
