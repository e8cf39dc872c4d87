// SPDX-License-Identifier: GPL-2.0
/* A hybrid host: the memory controller is on cgroup v1, and cgroup v2 is mounted as well. */
#include <sys/mount.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/watch.h"

#define PAGES	4096
/* memory.stat lags behind, and the reader's own code can be charged too. */
#define SLACK	512

/* The controller can move to v1 only if no cgroup has ever used it, so this is a single case. */
TEST(the_hierarchy_with_the_memory_controller_is_used)
{
	const char *memory, *db, *file;
	struct command tool;
	struct scratch fs;
	json_object *row;

	scratch_mount(&fs, "ext4");
	memory = new_dir(fs.dir, "memory");
	if (mount("memory", memory, "cgroup", 0, "memory"))
		SKIP(return, "the memory controller cannot be put on version 1: %s", strerror(errno));
	db = new_dir(memory, "db");
	file = scratch_path(&fs, "file");
	make_file(file, PAGES);

	watch_start(&tool, "cgroup", "--cgroup", "/db", "--path", file);
	read_in_cgroup(new_dir(db, "worker"), file);
	row = watch_row(watch_finish(&tool), "cgroup", "/db/worker");
	EXPECT_EQ(PAGES, json_int(row, "lookups"));
	EXPECT_LE(labs((long)json_pages(row, "cached") - PAGES), SLACK);
	EXPECT_EQ(mincore_pages(file), total_pages(ls_json("--cgroup", "/db", file)));
	EXPECT_EQ(PAGES, row_pages(ls_json("--cgroup", db, "--by", "cgroup", file), "cgroup",
				   "/db/worker"));
	/* The parent's own line of memory.stat leaves its children out. */
	EXPECT_EQ(0, run_tool(&tool, "baseline", "-J", "--cgroup", "/db", "--", "true"));
	EXPECT_LE(labs((long)json_pages(tool.json, "initial") - PAGES), SLACK);

	EXPECT_EQ(3, run_tool(&tool, "ls", "--cgroup", new_dir(CGROUP_ROOT, "unified")));
	EXPECT_NE(NULL, strstr(tool.err, "the memory line of /proc/PID/cgroup"));
	must(rmdir(CGROUP_ROOT "/unified"));
	must(umount(memory));
	EXPECT_EQ(3, run_tool(&tool, "ls", "--cgroup", "/db"));
	EXPECT_NE(NULL, strstr(tool.err, "which is on version 1, are not mounted here"));
}

PAGECACHE_TEST_MAIN
