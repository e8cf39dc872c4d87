// SPDX-License-Identifier: GPL-2.0
/* Lockdown cannot be lifted, so this runs only in a guest, and after the other tests. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "lib/lib.h"
#include "lib/counter.h"

#define LOCKDOWN "/sys/kernel/security/lockdown"

TEST(confidentiality_closes_what_is_already_open)
{
	struct pct_start_request request = { .table_size = PCT_TABLE_MIN };
	int control = must(open(WALK_FS, O_WRONLY)), channel = must(open(CHANNEL, O_RDWR));
	int event = must(open(TRACEFS "/events/filemap/find_get_page/enable", O_WRONLY));
	struct command tool;

	if (!getenv("PAGECACHE_TEST_GUEST"))
		SKIP(return, "this would lock the machine down until it is rebooted");

	/* What Secure Boot sets. */
	write_text(LOCKDOWN, "integrity");
	EXPECT_EQ(0, walk(WALK_FS, "/dev/null"));
	EXPECT_EQ(0, run_tool(&tool, "-b", "-d", "0.1", "-n", "1"));

	write_text(LOCKDOWN, "confidentiality");
	EXPECT_EQ(EPERM, write(control, "/", 1) < 0 ? errno : 0);
	EXPECT_EQ(EPERM, ioctl(channel, PCT_IOC_START, &request) ? errno : 0);
	EXPECT_EQ(-1, write(event, "1", 1));
	EXPECT_EQ(EPERM, walk(WALK_FILE, "/dev/null"));
	EXPECT_EQ(3, run_tool(&tool, "-b", "-n", "1"));
	EXPECT_NE(NULL, strstr(tool.err, "lock")) TH_LOG("%s", tool.err);
}

PAGECACHE_TEST_MAIN
