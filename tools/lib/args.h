/* SPDX-License-Identifier: GPL-2.0 */
/* A command's options as one table, which drives both their reading and their help. */
#ifndef PAGECACHETOP_ARGS_H
#define PAGECACHETOP_ARGS_H

#include <getopt.h>
#include <sys/types.h>

#include "lib/message.h"
#include "lib/words.h"

/* Start from zero. */
struct pids {
	pid_t *at;
	size_t count, capacity;
};

void pids_add(struct pids *pids, pid_t pid);
bool pids_have(const struct pids *pids, pid_t pid);

/* A table of them ends with one that has no usage. */
struct arg {
	const char *usage;	/* as "-d, --delay SECONDS" or "--by file|dir" */
	const char *help;	/* with none, several share a line */

	/* Where it goes, which also says how it is read. */
	bool *flag;
	const char **text;
	const char **file;
	uint64_t *count, *size;
	double *factor, *seconds;
	struct words *words;	/* these two take one more each time */
	struct pids *pids;
	unsigned int *choice;	/* the place of one of those in the usage */

	uint64_t min, max;	/* of a count; a @max of 0 is none */
	/* Optional: called once it is stored, with optarg still set. */
	void (*then)(void);
};

struct syntax {
	const char *about;	/* the lines of the help before the options */
	const struct arg *tables[6];
	bool runs_command;	/* the options end at the first word that is none */
};

/* Ends the tool if one is wrong. Returns false if it has printed the help, up to the options. */
bool parse_args(int argc, char **argv, const struct syntax *syntax);

#endif
