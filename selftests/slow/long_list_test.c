// SPDX-License-Identifier: GPL-2.0
/* More paths on standard input than a process may have descriptors or mappings. */
#include <fcntl.h>
#include <sys/resource.h>

#include "lib/acted.h"
#include "lib/lib.h"

#define FILES	100000

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 3000

static json_object *piped(const char *command)
{
	return acted(0, NULL,
		     ARGV("sh", "-c",
			  format("cat list | \"$0\" %s -J --limit 1 --files-from -", command),
			  tool_path()));
}

TEST(every_command_takes_them_with_64_descriptors)
{
	FILE *list;

	enter_scratch("ext4");
	list = fopen("list", "w");
	for (int i = 0; i < FILES; i++) {
		put_text(format("file-%d", i), "text");
		fprintf(list, "file-%d\n", i);
	}
	fclose(list);
	sync();
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	EXPECT_EQ(FILES, total_pages(piped("ls")));
	EXPECT_EQ(FILES, total_of(piped("evict"), "before"));
	EXPECT_EQ(0, mincore_pages("file-99999"));
	EXPECT_EQ(FILES, total_pages(piped("warm")));
	EXPECT_EQ(1, mincore_pages("file-99999"));
	EXPECT_EQ(FILES, total_pages(piped("check --min 1")));
}

PAGECACHE_TEST_MAIN
