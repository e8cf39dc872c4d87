// SPDX-License-Identifier: GPL-2.0
/* Who evicted my file? */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "lib/lib.h"
#include "lib/watch.h"

#define MIB		(1 << 20)
#define DATABASE	(8 * MIB)
/* What a machine that is made short of memory has left before reclaim. The tool takes 34 MiB. */
#define HEADROOM	(80 * MIB)

FIXTURE(eviction) {
	struct scratch fs;
	struct command tool;
	const char *database, *big;
	const char *service, *owner, *guest;
};

static void make_hole(const char *path, off_t size)
{
	must(close(must(creat(path, 0644))));
	must(truncate(path, size));
}

/* The database is then cached, charged to a cgroup of its own, and not in use. */
static void load(const char *database, const char *cgroup)
{
	pid_t pid = fork_named("owner", cgroup);

	if (!pid)
		_exit(read_file(database, MIB) != DATABASE);
	reap(pid);
}

FIXTURE_SETUP(eviction)
{
	scratch_mount(&self->fs, "ext4");
	self->database = scratch_path(&self->fs, "database");
	self->big = scratch_path(&self->fs, "big");
	self->service = cgroup_create();
	self->owner = cgroup_create_child(self->service, "owner");
	self->guest = cgroup_create_child(self->service, "guest");
	make_hole(self->database, DATABASE);
	load(self->database, self->owner);
}

FIXTURE_TEARDOWN(eviction)
{
}

static pid_t start_cat(const char *path, const char *cgroup, int output)
{
	pid_t pid = fork_named("cat", cgroup);

	if (!pid) {
		must(dup2(output, STDOUT_FILENO));
		must(execlp("cat", "cat", path, NULL));
	}
	close(output);
	return pid;
}

static void cat(const char *path, const char *cgroup)
{
	reap(start_cat(path, cgroup, must(open("/dev/null", O_WRONLY))));
}

static uint64_t missing(const char *database)
{
	return DATABASE - mincore_pages(database) * PAGE_BYTES;
}

/* Takes @least bytes, more until half of @database is gone, and keeps them until it is killed. */
static pid_t start_hog(uint64_t least, const char *database, const char *cgroup)
{
	pid_t pid = fork_named("hog", cgroup);
	int status;

	if (!pid) {
		/* Or khugepaged would charge a huge page for it later, and push out more. */
		must(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
		for (uint64_t size = 0; size < least || missing(database) < DATABASE / 2; size += MIB)
			if (mmap(NULL, MIB, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
				die("mmap: %m");
		raise(SIGSTOP);
	}
	if (must(waitpid(pid, &status, WUNTRACED)) && !WIFSTOPPED(status))
		die("the hog ended with wait status %#x", status);
	return pid;
}

/* The free memory that reclaim aims for: the sum of the zones' high watermarks. */
static uint64_t reserve(void)
{
	static const char key[] = "  high  ";
	uint64_t pages = 0;

	for (const char *at = read_text("/proc/zoneinfo"); (at = strstr(at, key)); at++)
		pages += atol(at + strlen(key));
	return pages * PAGE_BYTES;
}

/* Takes all but HEADROOM, before anybody watches. */
static bool make_machine_short(void)
{
	int balloon;

	if (!getenv("PAGECACHE_TEST_GUEST"))
		return false;
	balloon = must(memfd_create("balloon", MFD_CLOEXEC));
	must(fallocate(balloon, 0, 0,
		       read_keyed("/proc/meminfo", "MemFree:") * 1024 - reserve() - HEADROOM));
	return true;
}

/* The bytes of @path that the report has under @cause, which must be charged to @cgroup. */
static uint64_t evicted(json_object *report, const char *path, const char *cause, const char *cgroup)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < report_rows(report); i++) {
		json_object *row = report_row(report, i);

		if (json_is_null(row, "file") || strcmp(json_text(row, "file"), path) ||
		    strcmp(json_text(row, "cause"), cause))
			continue;
		if (strcmp(json_text(row, "charged_to"), cgroup_name(cgroup)))
			die("not charged to %s: %s", cgroup, json_object_to_json_string(row));
		bytes += json_int(row, "removed");
	}
	return bytes;
}

/* The "cgroups" or "processes" that are suspects for the limit of @cgroup, or for the machine. */
static json_object *suspects_of(json_object *report, const char *cgroup, const char *kind)
{
	json_object *all = json_object_object_get(report, "suspects");

	for (size_t i = 0; i < json_object_array_length(all); i++) {
		json_object *one = json_object_array_get_idx(all, i);
		const char *limit = json_is_null(one, "limit") ? "" : json_text(one, "limit");

		if (!strcmp(limit, cgroup ? cgroup_name(cgroup) : "") &&
		    !strcmp(json_text(one, "cause"), cgroup ? "limit" : "memory") &&
		    json_object_array_length(json_object_object_get(one, kind)))
			return json_object_object_get(one, kind);
	}
	die("no %s are suspects: %s", kind, json_object_to_json_string(all));
}

static const char *prime_suspect(json_object *report, const char *cgroup, const char *kind)
{
	return json_text(json_object_array_get_idx(suspects_of(report, cgroup, kind), 0),
			 strcmp(kind, "cgroups") ? "command" : "cgroup");
}

/* The bytes that @command is blamed for. */
static int64_t blame(json_object *report, const char *cgroup, const char *command)
{
	json_object *all = suspects_of(report, cgroup, "processes");
	int64_t bytes = 0;

	for (size_t i = 0; i < json_object_array_length(all); i++)
		if (!strcmp(json_text(json_object_array_get_idx(all, i), "command"), command))
			bytes += json_int(json_object_array_get_idx(all, i), "grew");
	return bytes;
}

static void protect(const char *parent, const char *cgroup, const char *bytes)
{
	cgroup_set(parent, "memory.min", bytes);
	cgroup_set(cgroup, "memory.min", bytes);
}

/*
 * Left to itself, the kernel may take all that it needs from cat's own cgroup, for ever.
 * So that one is protected, and cat gets to read only until the database is hit.
 */
TEST_F(eviction, a_cat_of_a_big_file_pushes_the_database_out)
{
	json_object *report;
	int ends[2], sink;
	uint64_t gone;
	pid_t pid;

	evict_pages(self->database, 0, TO_END);
	if (!make_machine_short())
		SKIP(return, "only a guest may be made short of memory");
	make_hole(self->big, 16LL << 30);
	protect(self->service, self->guest, "max");
	watch_start(&self->tool, "eviction");
	load(self->database, self->owner);
	must(pipe2(ends, O_CLOEXEC));
	sink = must(open("/dev/null", O_WRONLY));
	pid = start_cat(self->big, self->guest, ends[1]);
	for (ssize_t size = 0, step; size < HEADROOM / 2 || !missing(self->database); size += step) {
		step = must(splice(ends[0], NULL, sink, NULL, MIB, 0));
		ASSERT_LT(0, step);
	}
	protect(self->service, self->guest, "0");
	gone = missing(self->database);

	report = watch_finish(&self->tool);
	must(kill(pid, SIGKILL));
	EXPECT_LE(gone, evicted(report, self->database, "memory", self->owner));
	EXPECT_GE(missing(self->database), evicted(report, self->database, "memory", self->owner));
	EXPECT_STREQ("cat", prime_suspect(report, NULL, "processes"));
	EXPECT_STREQ(cgroup_name(self->guest), prime_suspect(report, NULL, "cgroups"));
}

/* The neighbour reads more than the hog takes, but pays for it with its own pages. */
TEST_F(eviction, so_does_a_program_that_only_allocates_and_a_neighbour_is_not_blamed)
{
	const char *neighbour = cgroup_create();
	json_object *report;
	pid_t hog;

	evict_pages(self->database, 0, TO_END);
	if (!make_machine_short())
		SKIP(return, "only a guest may be made short of memory");
	make_hole(self->big, HEADROOM);
	cgroup_set(neighbour, "memory.max", "8M");
	watch_start(&self->tool, "eviction");
	cat(self->big, neighbour);
	load(self->database, self->owner);
	hog = start_hog(2 * DATABASE, self->database, self->guest);

	report = watch_finish(&self->tool);
	must(kill(hog, SIGKILL));
	EXPECT_LE(DATABASE / 2, evicted(report, self->database, "memory", self->owner));
	EXPECT_EQ(0, evicted(report, self->database, "limit", self->owner));
	TH_LOG("%s", json_object_to_json_string(suspects_of(report, NULL, "processes")));
	EXPECT_STREQ("hog", prime_suspect(report, NULL, "processes"));
	/* What it filled its own cgroup with did come from the machine. */
	EXPECT_GE(8 * MIB, blame(report, NULL, "cat"));
	EXPECT_STREQ("cat", prime_suspect(report, neighbour, "processes"));
}

TEST_F(eviction, at_a_limit_the_suspects_are_inside_the_cgroup)
{
	const char *neighbour = cgroup_create();
	struct command cgroups, narrow;
	json_object *report, *row;
	pid_t hog;

	make_hole(self->big, 48 * MIB);
	cgroup_set(neighbour, "memory.max", "8M");
	cgroup_set(self->service, "memory.max", "20M");
	try_write(format("%s/memory.swap.max", self->service), "0", 1);
	watch_start(&self->tool, "eviction");
	watch_start(&narrow, "eviction", "--cgroup", self->owner);
	watch_start(&cgroups, "cgroup", "--path", self->fs.dir);
	cat(self->big, neighbour);
	ASSERT_EQ(0, missing(self->database));
	hog = start_hog(0, self->database, self->guest);

	report = watch_finish(&self->tool);
	EXPECT_EQ(missing(self->database), evicted(report, self->database, "limit", self->owner));
	row = watch_row(report, "file", self->database);
	EXPECT_STREQ("hog", json_text(row, "command"));
	EXPECT_STREQ(cgroup_name(self->guest), json_text(row, "cgroup"));
	EXPECT_STREQ("hog", prime_suspect(report, self->service, "processes"));
	EXPECT_STREQ(cgroup_name(self->guest), prime_suspect(report, self->service, "cgroups"));
	EXPECT_EQ(0, blame(report, self->service, "cat"));
	EXPECT_EQ(0, blame(report, neighbour, "hog"));

	/* The victim's cgroup selects what others did to it, and still gets its suspects. */
	report = watch_finish(&narrow);
	EXPECT_EQ(missing(self->database), json_int(report_total(report), "removed"));
	EXPECT_STREQ("hog", prime_suspect(report, self->service, "processes"));
	EXPECT_EQ(1, json_object_array_length(json_object_object_get(report, "suspects")));

	row = watch_row(watch_finish(&cgroups), "cgroup", cgroup_name(self->owner));
	EXPECT_EQ(missing(self->database), json_int(row, "lost"));
	EXPECT_EQ(0, json_int(row, "lookups"));
	/* The kernel may have added up to 64 pages of each CPU to its figure since. */
	EXPECT_LE(labs((long)cgroup_stat(self->owner, "file") - json_int(row, "cached")),
		  64 * PAGE_BYTES * sysconf(_SC_NPROCESSORS_ONLN));
	must(kill(hog, SIGKILL));
}

TEST_F(eviction, dropping_and_truncating_have_no_suspects)
{
	json_object *report;

	watch_start(&self->tool, "eviction", "--path", self->database);
	must(truncate(self->database, DATABASE / 4));
	evict_pages(self->database, 0, TO_END);

	report = watch_finish(&self->tool);
	EXPECT_EQ(DATABASE / 4 * 3, evicted(report, self->database, "truncate", self->owner));
	EXPECT_EQ(DATABASE / 4, evicted(report, self->database, "drop", self->owner));
	EXPECT_EQ(0, json_object_array_length(json_object_object_get(report, "suspects")));
}

TEST_F(eviction, processes_of_one_name_share_a_row_unless_the_pid_is_shown)
{
	struct command apart;
	json_object *report;

	watch_start(&self->tool, "eviction", "--path", self->database);
	watch_start(&apart, "eviction", "--path", self->database, "-o", "+pid");
	for (int i = 1; i >= 0; i--) {
		pid_t pid = fork_named("cutter", NULL);

		if (!pid)
			_exit(truncate(self->database, i * DATABASE / 2));
		reap(pid);
	}

	report = watch_finish(&self->tool);
	EXPECT_EQ(DATABASE, json_int(watch_row(report, "command", "cutter"), "removed"));
	EXPECT_EQ(2, report_rows(watch_finish(&apart)));
}

TEST_F(eviction, a_victim_whose_name_the_kernel_dropped_is_named_and_placed)
{
	const char *dir = scratch_path(&self->fs, "dir"), *small = format("%s/small", dir);
	struct command under;
	json_object *report;

	must(mkdir(dir, 0755));
	make_cached_file(small, 1);
	drop_caches(2);
	watch_start(&self->tool, "eviction");
	watch_start(&under, "eviction", "--path", dir);
	/* This empties each CPU's batch of new pages, which drop_caches of Linux 6.1 would leave. */
	write_text("/proc/sys/vm/compact_memory", "1");
	write_text("/proc/sys/vm/drop_caches", "1");

	EXPECT_EQ(DATABASE, evicted(watch_finish(&self->tool), self->database, "drop", self->owner));
	report = watch_finish(&under);
	EXPECT_EQ(1, report_rows(report));
	EXPECT_EQ(PAGE_BYTES, json_int(watch_row(report, "file", small), "removed"));
}

PAGECACHE_TEST_MAIN
