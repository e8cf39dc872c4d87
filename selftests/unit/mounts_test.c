// SPDX-License-Identifier: GPL-2.0
/* The mount tables, with /proc replaced by the processes below. */
#include <libmount.h>

#include "sys/internal.h"

#include "kselftest_harness.h"

#define DISK		KDEV(8, 1)
#define VOLUME		KDEV(8, 2)
#define NR_PIDS		4

/* PID 0 is the tool. A process exists if its namespace is not 0. */
static struct {
	ino_t namespace;
	const char *mountinfo;
	unsigned int reads;
} processes[NR_PIDS] = { { 100, "1 0 8:1 / / rw - ext4 disk rw\n" } };

int mnt_table_parse_file(struct libmnt_table *table, const char *path)
{
	const pid_t pid = atoi(path + strlen("/proc/"));
	const char *text = processes[pid].mountinfo;
	FILE *file = fmemopen((void *)text, strlen(text), "r");
	const int error = mnt_table_parse_stream(table, file, path);

	processes[pid].reads++;
	fclose(file);
	return error;
}

ino_t proc_namespace(pid_t pid, const char *type)
{
	return processes[pid].namespace;
}

DIR *proc_open(pid_t pid, const char *folder)
{
	return NULL;
}

pid_t proc_next(DIR *dir)
{
	static pid_t pid;

	do {
		pid = (pid + 1) % NR_PIDS;
	} while (pid && !processes[pid].namespace);
	return pid;
}

pid_t live_thread(pid_t pid)
{
	return pid;
}

int lookup_path(const char *path, uint64_t stall_key)
{
	return -ENOENT;
}

static void set_process(pid_t pid, ino_t namespace, const char *mountinfo)
{
	processes[pid].namespace = namespace;
	processes[pid].mountinfo = mountinfo;
	mounts_invalidate();
}

static const char *target_of(uint32_t dev, const char *name)
{
	const struct mount *mount = mount_for_name(dev, name);

	return mount ? mount->target : "none";
}

TEST(a_mount_is_covered_by_one_on_it_or_above_it)
{
	static const bool covered[] = { [2] = true, [4] = true, [5] = true, [7] = false };

	set_process(0, 100, "1 1 8:1 / / rw - ext4 disk rw\n"
			    "2 1 0:2 / /stacked rw - tmpfs none rw\n"
			    "3 2 0:3 / /stacked rw - tmpfs none rw\n"
			    "4 1 0:4 / /a/b rw - tmpfs none rw\n"
			    "5 4 0:5 / /a/b/c rw - tmpfs none rw\n"
			    "6 1 0:6 / /a rw - xfs none rw\n"
			    "7 1 0:7 / /a\\040b rw - tmpfs none rw\n");
	for (int id = 1; id <= 7; id++) {
		EXPECT_EQ(covered[id], mount_is_covered(mount_by_id(mounts_own(), id)))
			TH_LOG("mount %d", id);
	}
	EXPECT_EQ(3, mount_nearest(mounts_own(), "/stacked/file")->id);
	EXPECT_EQ(7, mount_nearest(mounts_own(), "/a b")->id);
	EXPECT_EQ(1, mount_nearest(mounts_own(), "/ab")->id);
	EXPECT_EQ(3, mount_first_of_type(mounts_own(), "tmpfs")->next_of_type->id);
}

TEST(the_best_mount_is_visible_then_widest_then_oldest)
{
	set_process(0, 100, "1 0 8:1 / / rw - ext4 disk rw\n"
			    "2 1 8:2 / /hidden rw - ext4 volume rw\n"
			    "3 2 0:3 / /hidden rw - tmpfs none rw\n"
			    "4 1 8:2 /db/wal /wal rw - ext4 volume rw\n"
			    "5 1 8:2 /db /old rw - ext4 volume rw\n"
			    "6 1 8:2 /db /new rw - ext4 volume rw\n");
	EXPECT_STREQ("/old", target_of(VOLUME, "/db/wal/1"));
	EXPECT_STREQ("/old", target_of(VOLUME, NULL));
	EXPECT_STREQ("/hidden", target_of(VOLUME, "/dbx"));
	EXPECT_STREQ("none", target_of(KDEV(8, 3), "/db"));
}

TEST(a_chroot_lists_its_root_only_as_a_parent)
{
	set_process(0, 100, "2 1 0:2 / /proc rw - proc none rw\n");
	EXPECT_EQ(mounts_own(), mounts_table_of(1));
	EXPECT_EQ(NULL, mount_by_id(mounts_own(), 1));
	EXPECT_EQ(NULL, mounts_table_of(3));
}

TEST(only_the_namespace_that_answers_is_read_again)
{
	set_process(1, 101, "11 10 8:2 /a /data rw - ext4 volume rw\n");
	set_process(2, 102, "21 20 8:2 /b /data rw - ext4 volume rw\n");
	EXPECT_STREQ("/", target_of(DISK, "/file"));
	EXPECT_EQ(0, processes[1].reads);
	EXPECT_STREQ("/proc/2/root/data", target_of(VOLUME, "/b/file"));

	set_process(2, 102, "21 20 8:2 /b /moved rw - ext4 volume rw\n");
	EXPECT_STREQ("/proc/2/root/moved", target_of(VOLUME, "/b/file"));
	EXPECT_EQ(1, processes[1].reads);
	EXPECT_EQ(2, processes[2].reads);
	EXPECT_EQ(1, mounts_table_of(11)->first->pid);
}

TEST(a_namespace_outlives_its_first_process_and_its_number_is_reused)
{
	static const char mountinfo[] = "11 10 8:2 / /data rw - ext4 volume rw\n";

	set_process(1, 101, mountinfo);
	set_process(2, 101, mountinfo);
	EXPECT_STREQ("/proc/1/root/data", target_of(VOLUME, "/file"));
	set_process(1, 0, NULL);
	EXPECT_STREQ("/proc/2/root/data", target_of(VOLUME, "/file"));
	set_process(2, 0, NULL);
	EXPECT_STREQ("none", target_of(VOLUME, "/file"));
	EXPECT_EQ(NULL, mount_next_of_dev(VOLUME, NULL));
	set_process(3, 101, "11 10 8:2 / /other rw - ext4 volume rw\n");
	EXPECT_STREQ("/proc/3/root/other", target_of(VOLUME, "/file"));
}

TEST_HARNESS_MAIN
