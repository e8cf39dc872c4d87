// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/acted.h"
#include "lib/command.h"
#include "lib/report.h"
#include "lib/scratch.h"
#include "lib/util.h"

static bool without_module;

char *resident(const char *path)
{
	const int fd = must(open(path, O_RDONLY | O_NOATIME));
	const uint64_t pages = howmany((uint64_t)must(lseek(fd, 0, SEEK_END)), PAGE_BYTES);
	unsigned char *cached = calloc(pages + 1, 1);
	char *text = "";
	void *map;

	/* Otherwise khugepaged may read in the pages that the mapping lacks. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	map = mmap(NULL, pages * PAGE_BYTES, PROT_NONE, MAP_SHARED, fd, 0);
	must(mincore(map, pages * PAGE_BYTES, cached));
	munmap(map, pages * PAGE_BYTES);
	prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
	close(fd);
	for (uint64_t page = 0, first = 0; page < pages; page++) {
		if (!cached[page])
			first = page + 1;
		else if (!cached[page + 1])
			text = format("%s%s%lu-%lu", text, *text ? " " : "", first, page);
	}
	free(cached);
	return text;
}

char *bytes(uint64_t pages)
{
	return format("%lu", pages * PAGE_BYTES);
}

char *page_range(uint64_t first, uint64_t end)
{
	return format("%s-%s", bytes(first), bytes(end));
}

void enter_scratch(const char *type)
{
	const bool is_overlay = !strcmp(type, "overlay");
	struct scratch fs;

	scratch_mount(&fs, is_overlay ? "ext4" : type);
	must(chdir(is_overlay ? new_overlay(fs.dir, "over", new_dir(fs.dir, "lower")) : fs.dir));
}

void put_text(const char *path, const char *text)
{
	close(must(creat(path, 0644)));
	if (*text)
		write_text(path, text);
}

char *times_of(const char *path)
{
	struct stat st;

	must(stat(path, &st));
	return format("%ld.%ld %ld.%ld %ld.%ld", st.st_atim.tv_sec, st.st_atim.tv_nsec,
		      st.st_mtim.tv_sec, st.st_mtim.tv_nsec, st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
}

void use_module(bool uses)
{
	without_module = !uses;
}

struct json_object *acted(int status, const char *why, const char *const argv[])
{
	struct command command;
	const char *said;

	command_run_as(&command, without_module ? lose_sys_admin : NULL, argv);
	said = strstr(command.err, "file by file") ? strchr(command.err, '\n') + 1 : command.err;
	if (command.status != status || !command.json ||
	    json_flag(command.json, "complete") != (status != 3) ||
	    (why ? !strstr(said, why) : *said))
		die("%s %s the module: wanted status %d and '%s'; got %d: %s%.2000s", argv[1],
		    without_module ? "without" : "with", status, why ?: "", command.status,
		    command.err, command.out);
	return command.json;
}
