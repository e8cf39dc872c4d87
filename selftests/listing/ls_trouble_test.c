// SPDX-License-Identifier: GPL-2.0
/* What the tool does when it may not measure, cannot, or cannot write the result. */
#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fuse.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../../module/limits.h"
#include "lib/lib.h"
#include "lib/listed.h"

#define NOBODY		65534
#define FUSE_PAGES	3

static void must_refuse(const struct command *command, const char *advice)
{
	if (command->status != 3 || *command->out || lines_in(command->err) != 1 ||
	    strncmp(command->err, "pagecachetop: ", 14) || !strstr(command->err, advice))
		die("wanted status 3 and '%s'; got %d: %s%s", advice, command->status, command->err,
		    command->out);
}

static void ls_and_top_must_refuse(void (*prepare)(void *), const char *advice)
{
	struct command command;

	run_tool_as(&command, prepare, "ls");
	must_refuse(&command, advice);
	run_tool_as(&command, prepare, "file", "-b", "-n", "1");
	must_refuse(&command, advice);
}

/* With no ID mapped, its own and everyone else's read as the same. */
static void enter_unmapped_namespace(void *unused)
{
	become_nobody(NULL);
	must(unshare(CLONE_NEWUSER));
}

static void become_namespace_root(void *unused)
{
	enter_unmapped_namespace(NULL);
	must(prctl(PR_SET_DUMPABLE, 1));
	write_text("/proc/self/uid_map", format("0 %d 1", NOBODY));
}

FIXTURE(trouble) {
	struct scratch fs;
	const char *file;
};

FIXTURE_SETUP(trouble)
{
	scratch_mount(&self->fs, "ext4");
	self->file = scratch_path(&self->fs, "file");
	make_file(self->file, 16);
	read_pages(self->file, 2, 5);
}

FIXTURE_TEARDOWN(trouble)
{
}

TEST_F(trouble, without_the_module)
{
	struct command command;

	module_unload();
	ls_and_top_must_refuse(NULL, "is not loaded; run: sudo modprobe pagecache_trace");
	run_tool(&command, "ls", "--deleted", self->fs.dir);
	must_refuse(&command, "modprobe");

	EXPECT_EQ(0, run_tool(&command, "ls", "-J", self->fs.dir));
	EXPECT_EQ(5, file_pages(command.json, self->file));
	EXPECT_NE(NULL, strstr(command.err, "file by file, because the pagecache_trace module"));
	EXPECT_EQ(0, run_tool(&command, "map", "-J", self->file));
	EXPECT_EQ(5, total_pages(command.json));
	EXPECT_EQ(2, json_pages(report_row(command.json, 0), "offset"));
}

TEST_F(trouble, without_root_tracefs_or_a_free_channel)
{
	ls_and_top_must_refuse(become_nobody, "run this with sudo");
	ls_and_top_must_refuse(lose_sys_admin, "CAP_SYS_ADMIN");

	for (int i = 0; i < PCT_CHANNELS_MAX; i++)
		open(TRACEFS "/objects/mm/pages/channel", O_RDWR | O_CLOEXEC);
	ls_and_top_must_refuse(NULL, "users already; stop one");

	/* Only in this case's own mount namespace. */
	must(umount2(TRACEFS, MNT_DETACH));
	umount2("/sys/kernel/debug", MNT_DETACH);
	ls_and_top_must_refuse(NULL, "run: sudo mount -t tracefs");
}

TEST_F(trouble, a_wrong_path_process_or_cgroup)
{
	struct command command;

	run_tool(&command, "ls", self->file, scratch_path(&self->fs, "none"));
	must_refuse(&command, "none': No such file or directory; check the path");
	run_tool(&command, "ls", "");
	must_refuse(&command, "check the path");
	run_tool(&command, "map", self->fs.dir);
	must_refuse(&command, "for a directory, use ls");
	run_tool(&command, "ls", "-p", "2147483647");
	must_refuse(&command, "there is no process 2147483647");
	run_tool(&command, "ls", "--cgroup", "/no-such-cgroup");
	must_refuse(&command, "there is no cgroup '/no-such-cgroup'");
}

/* mincore(2) tells the truth to those who own a file or may write it. */
TEST_F(trouble, a_user_learns_no_more_than_mincore_tells)
{
	static void (*const users[])(void *) = {
		become_nobody, become_namespace_root, enter_unmapped_namespace,
	};
	const char *home = new_dir(self->fs.dir, "home"), *own = new_cached(home, "own", 1);
	const char *writable = new_cached(home, "writable", 2);
	struct command command;

	must(chown(own, NOBODY, NOBODY));
	must(chmod(writable, 0666));
	must(truncate(own, 8 * PAGE_BYTES));
	must(truncate(writable, 8 * PAGE_BYTES));
	must(chmod(new_dir(self->fs.dir, "closed"), 0700));

	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		EXPECT_EQ(0, run_tool_as(&command, users[i], "ls", "-J", home));
		EXPECT_EQ(1, file_pages(command.json, own));
		EXPECT_EQ(2, file_pages(command.json, writable));

		EXPECT_EQ(3, run_tool_as(&command, users[i], "ls", "-J", self->fs.dir));
		EXPECT_FALSE(json_flag(command.json, "complete"));
		EXPECT_EQ(3, total_pages(command.json));
		EXPECT_NE(NULL, strstr(command.err, "/file' is left out: the kernel tells only"));
		EXPECT_NE(NULL, strstr(command.err, "/closed' is left out: permission denied"));

		EXPECT_EQ(3, run_tool_as(&command, users[i], "map", "-J", self->file, own));
		EXPECT_EQ(1, total_pages(command.json));
	}
}

static void close_stdout(void *unused)
{
	close(STDOUT_FILENO);
}

static void fill_stdout(void *unused)
{
	must(dup2(must(open("/dev/full", O_WRONLY)), STDOUT_FILENO));
}

TEST_F(trouble, a_full_disk_or_a_closed_output_is_an_error)
{
	const char *small = new_dir(self->fs.dir, "small"), *saved = format("%s/saved", small);
	struct command command;

	run_tool_as(&command, close_stdout, "ls", self->file);
	must_refuse(&command, "cannot write the report");
	run_tool_as(&command, fill_stdout, "ls", "-J", self->file);
	must_refuse(&command, "No space left on device");
	run_tool_as(&command, fill_stdout, "map", self->file);
	must_refuse(&command, "No space left on device");
	run_tool_as(&command, fill_stdout, "ls", "--help");
	must_refuse(&command, "No space left on device");

	/* There is room for one report, so the second leaves the first as it was. */
	must(mount("small", small, "tmpfs", 0, "nr_blocks=1"));
	EXPECT_EQ(0, run_tool(&command, "ls", "-J", "--output-file", saved, self->file));
	run_tool(&command, "ls", "--output-file", saved, self->file);
	must_refuse(&command, "No space left on device");
	EXPECT_EQ(5, total_pages(report_parse(read_text(saved))));
	EXPECT_EQ(1, report_rows(ls_json(small)));
}

static int served_getattr(const char *path, struct stat *st, struct fuse_file_info *file)
{
	*st = (struct stat){
		.st_mode = path[1] ? S_IFREG | 0444 : S_IFDIR | 0555,
		.st_nlink = 1, .st_size = FUSE_PAGES * PAGE_BYTES,
	};
	return 0;
}

static int served_read(const char *path, char *data, size_t size, off_t offset,
		       struct fuse_file_info *file)
{
	memset(data, 'x', size);
	return size;
}

/* Mounts a filesystem in which every name is a file. */
static pid_t start_server(const char *dir)
{
	static const struct fuse_operations operations = {
		.getattr = served_getattr, .read = served_read,
	};
	struct fuse_args args = FUSE_ARGS_INIT(1, (char *[]){ "server" });
	struct fuse *fuse = fuse_new(&args, &operations, sizeof(operations), NULL);
	pid_t pid;

	if (!fuse || fuse_mount(fuse, dir))
		die("cannot mount FUSE on %s", dir);
	pid = fork_tied();
	if (!pid)
		_exit(fuse_loop(fuse));
	return pid;
}

TEST_F(trouble, a_stopped_fuse_server_hangs_no_listing)
{
	const char *mnt = new_dir(self->fs.dir, "fuse"), *served = format("%s/served", mnt);
	const char *waiting;
	const pid_t server = start_server(mnt);
	struct command command;
	struct statx stx;
	int requests;

	read_pages(served, 0, FUSE_PAGES);
	/* FUSE drops the pages with the name. The other file's name has to be searched for. */
	must(open(served, O_PATH | O_CLOEXEC));
	reclaim_dentries();
	must(statx(AT_FDCWD, mnt, 0, 0, &stx));
	waiting = format("/sys/fs/fuse/connections/%u/waiting", stx.stx_dev_minor);
	must(mount("fusectl", "/sys/fs/fuse/connections", "fusectl", 0, NULL));
	must(kill(server, SIGSTOP));
	must(waitpid(server, NULL, WUNTRACED));

	EXPECT_EQ(0, walk(WALK_FS, "/"));
	EXPECT_EQ(FUSE_PAGES, row_pages(ls_json("--by", "mount"), "mount", mnt));
	EXPECT_EQ(5, file_pages(ls_json("-o", "+holder"), self->file));
	EXPECT_EQ(5 + FUSE_PAGES, total_pages(ls_json(self->fs.dir)));
	EXPECT_EQ(3, run_tool_as(&command, lose_sys_admin, "ls", "-J", self->fs.dir));
	EXPECT_NE(NULL, strstr(command.err, "fuse' is left out, as its server might not answer"));

	/* Asked to look inside, it waits for the server, and Ctrl-C ends that. */
	requests = atoi(read_text(waiting));
	start_tool(&command, "ls", format("%s/other", mnt));
	while (atoi(read_text(waiting)) <= requests)
		usleep(20000);
	must(kill(command.pid, SIGINT));
	command_finish(&command);
	EXPECT_EQ(128 + SIGINT, command.status);
	EXPECT_STREQ("", command.out);
}

PAGECACHE_TEST_MAIN
