// SPDX-License-Identifier: GPL-2.0
/* Half a million cached files: all are listed, in bounded memory, even beside other listeners. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "../../module/limits.h"
#include "lib/lib.h"
#include "lib/listed.h"

#define DIRS		500
#define FILES_PER_DIR	1000
#define FILES		(DIRS * FILES_PER_DIR)
#define MEMORY_MAX_KIB	(128 << 10)

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 3000

/* Each file is a one-page hole, which is cached like any other page but needs no I/O. */
static void make_files(const char *root)
{
	for (int i = 0; i < FILES; i++) {
		char name[32], byte;
		int fd;

		if (i % FILES_PER_DIR == 0)
			must(chdir(new_dir(root, format("dir-%d", i / FILES_PER_DIR))));
		snprintf(name, sizeof(name), "file-%d", i);
		fd = must(open(name, O_RDWR | O_CREAT, 0644));
		must(ftruncate(fd, PAGE_BYTES));
		must(pread(fd, &byte, 1, 0));
		close(fd);
	}
	must(chdir("/"));
}

/* If this is set, standard error of the listings goes to this terminal. */
static const char *terminal;

static void redirect_errors(void *unused)
{
	if (terminal)
		must(dup2(must(open(terminal, O_WRONLY | O_NOCTTY | O_NONBLOCK)), STDERR_FILENO));
}

static void start_listing(struct command *command, const char *root)
{
	command_start(command, ARGV(tool_path(), "ls", "--format", "csv", "--noheadings", "-o",
				    "cached,file", root), redirect_errors, NULL);
}

/* Every file must be listed once, in its own directory. Returns the tool's peak memory in KiB. */
static long finish_listing(struct command *command, const char *root)
{
	const char *prefix = format("%lu,%s/dir-", PAGE_BYTES, root);
	bool *seen = calloc(FILES, sizeof(*seen));
	struct rusage usage;
	char *rest, *line;
	siginfo_t info;

	must(syscall(SYS_waitid, P_PID, command->pid, &info, WEXITED | WNOWAIT, &usage));
	command_finish(command);
	if (command->status || lines_in(command->out) != FILES)
		die("status %d, %u rows: %s", command->status, lines_in(command->out), command->err);
	for (rest = command->out; *(line = strsep(&rest, "\n"));) {
		unsigned int dir, file;

		if (strncmp(line, prefix, strlen(prefix)) ||
		    sscanf(line + strlen(prefix), "%u/file-%u", &dir, &file) != 2 ||
		    file >= FILES || dir != file / FILES_PER_DIR || seen[file])
			die("a wrong row: %s", line);
		seen[file] = true;
	}
	/* A child's peak starts from the size of its parent. */
	free(command->out);
	free(seen);
	return usage.ru_maxrss;
}

/* The module writes its reply directly into the tool's memory, which grows during the walk. */
static void wait_until_walking(pid_t pid)
{
	const char *status = format("/proc/%d/status", pid);

	while (!strstr(read_text(status), "Name:\tpagecachetop") ||
	       read_keyed(status, "RssAnon:") < 2048)
		usleep(1000);
}

TEST(half_a_million_files)
{
	struct command one, two, perf;
	const char *data, *few;
	struct scratch fs;
	char shown[256] = "";
	time_t started;
	int screen;
	long peak;

	scratch_mount(&fs, "ext4");
	make_files(fs.dir);
	start_listing(&one, fs.dir);
	peak = finish_listing(&one, fs.dir);
	TH_LOG("peak memory: %ld KiB", peak);
	EXPECT_GE(MEMORY_MAX_KIB, peak);

	/* SIGSTOP in the middle of the walk loses nothing, and SIGINT ends the walk. */
	start_listing(&one, fs.dir);
	wait_until_walking(one.pid);
	must(kill(one.pid, SIGSTOP));
	must(waitpid(one.pid, NULL, WUNTRACED));
	must(kill(one.pid, SIGCONT));
	finish_listing(&one, fs.dir);
	start_listing(&one, fs.dir);
	wait_until_walking(one.pid);
	must(kill(one.pid, SIGINT));
	command_finish(&one);
	EXPECT_EQ(128 + SIGINT, one.status);

	/* perf says "ready", and then walks one directory while two tools list them all. */
	few = scratch_path(&fs, "dir-7");
	data = format("%s/perf.data", new_tmpfs("/run/pagecache-test", "perf"));
	must(mkfifo(format("%s.go", data), 0600));
	must(mkfifo(format("%s.end", data), 0600));
	command_start(&perf, ARGV("perf", "record", "-q", "-a", "-e", "mm:dump_inode", "-o", data,
				  "sh", "-c", "echo ready; read _ <$0.go; echo $1 >" WALK_FS
				  "; read _ <$0.end", data, few), NULL, NULL);
	command_wait_lines(&perf, 1);
	start_listing(&one, fs.dir);
	start_listing(&two, fs.dir);
	write_text(format("%s.go", data), "\n");
	finish_listing(&one, fs.dir);
	finish_listing(&two, fs.dir);
	write_text(format("%s.end", data), "\n");
	command_finish(&perf);
	ASSERT_EQ(0, perf.status);
	ASSERT_EQ(0, run_command(&perf, "perf", "script", "-i", data));
	EXPECT_EQ(FILES_PER_DIR, lines_in(perf.out));

	/*
	 * Memory use is highest when the dentries were reclaimed and every name must be found
	 * again.
	 */
	reclaim_dentries();
	screen = must(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK));
	must(unlockpt(screen));
	terminal = ptsname(screen);
	started = time(NULL);
	start_listing(&one, fs.dir);
	peak = finish_listing(&one, fs.dir);
	TH_LOG("peak memory with the names dropped: %ld KiB", peak);
	EXPECT_GE(MEMORY_MAX_KIB, peak);
	/* No progress is shown if the work is quick. */
	if (time(NULL) - started > 5) {
		must(read(screen, shown, sizeof(shown) - 1));
		EXPECT_NE(NULL, strstr(shown, "Looking for "));
	}
}

TEST(too_many_mounts_are_reported)
{
	struct command tool;
	struct scratch fs;

	scratch_mount(&fs, "tmpfs");
	/* Each round doubles them. */
	for (int count = 1; count < PCT_MOUNTS_MAX; count *= 2)
		must(mount(fs.dir, new_dir(fs.dir, format("%d", count)), NULL, MS_BIND | MS_REC, NULL));
	new_tmpfs(fs.dir, "one more");
	EXPECT_EQ(0, run_tool(&tool, "ls", fs.dir));
	new_tmpfs(fs.dir, "too many");
	EXPECT_EQ(3, run_tool(&tool, "ls", fs.dir));
	EXPECT_NE(NULL, strstr(tool.err, "more than 65536 mounts"));
	EXPECT_EQ(ENOMEM, walk(WALK_FS, fs.dir));
}

PAGECACHE_TEST_MAIN
