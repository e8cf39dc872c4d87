// SPDX-License-Identifier: GPL-2.0
/* "why" on real incidents, and the column "unused". selftests/golden/why has each of the rules. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "lib/lib.h"
#include "lib/mapper.h"
#include "lib/watch.h"

#define MIB		(1 << 20)
#define PAGES		64
/* The reads then take most of the time, however slow the guest is. */
#define DELAY_MS	40

static char buffer[65536];

FIXTURE(disk) {
	struct scratch fs;
	const char *top, *db, *backup, *table;
	struct command tool;
};

FIXTURE_SETUP(disk)
{
	if (!mapper_mount(&self->fs, "ext4"))
		SKIP(return, NO_MAPPER);
	write_text(format("/sys/class/bdi/%s/read_ahead_kb", self->fs.dev_text), "1024");
	self->table = scratch_path(&self->fs, "table");
	make_file(self->table, PAGES);
	self->top = cgroup_create();
	self->db = cgroup_create_child(self->top, "db");
	self->backup = cgroup_create_child(self->top, "backup");
}

FIXTURE_TEARDOWN(disk)
{
	mapper_remove(&self->fs);
}

/* Reads each page of the table once, with no readahead. */
static void query(const char *cgroup, const char *table)
{
	const pid_t pid = fork_named("db", cgroup);

	if (!pid) {
		const int fd = must(open(table, O_RDONLY));
		const long pages = must(lseek(fd, 0, SEEK_END)) / PAGE_BYTES;

		posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
		for (long i = 0; i < pages; i++)
			must(pread(fd, buffer, PAGE_BYTES, i * 27 % pages * PAGE_BYTES));
		_exit(0);
	}
	reap(pid);
}

/* Returns the only finding about @victim. */
static json_object *finish(struct command *tool, const char *victim)
{
	must(kill(tool->pid, SIGTERM));
	command_finish(tool);
	if (tool->status != 1 || !report_find(tool->json, "victim", victim))
		die("status %d: %s%s", tool->status, tool->err, tool->out);
	return report_find(tool->json, "victim", victim);
}

static void apply_fix(json_object *finding)
{
	struct command shell;

	if (run_command(&shell, "sh", "-c", format("pagecachetop() { %s \"$@\"; }; %s", tool_path(),
						    json_text(finding, "fix"))))
		die("%s: %s", json_text(finding, "fix"), shell.err);
}

TEST_F(disk, a_neighbor_is_found_and_the_fix_keeps_it_out)
{
	const char *archive = scratch_path(&self->fs, "archive");
	json_object *finding;

	close(must(creat(archive, 0600)));
	must(truncate(archive, 64 * MIB));
	/* Reclaim passes over a cgroup that is tiny. Holes take no time to read. */
	must(truncate(self->table, 16 * MIB));
	cgroup_set(self->top, "memory.max", "28M");
	query(self->db, self->table);
	mapper_delay(&self->fs, DELAY_MS);
	watch_start(&self->tool, "why", "--cgroup", self->db);
	for (int i = 0; i < 2; i++) {
		for (int pass = 0; pass < 10 && mincore_pages(self->table) > 4 * MIB / PAGE_BYTES; pass++)
			read_in_cgroup(self->backup, archive);
		query(self->db, self->table);
	}
	finding = finish(&self->tool, cgroup_name(self->db));
	EXPECT_STREQ("neighbor", json_text(finding, "finding"));
	EXPECT_STREQ(cgroup_name(self->backup), json_text(finding, "culprit"));
	EXPECT_STREQ(self->table, json_text(finding, "file"));

	apply_fix(finding);
	mapper_delay(&self->fs, 0);
	query(self->db, self->table);
	for (int i = 0; i < 3; i++)
		read_in_cgroup(self->backup, archive);
	EXPECT_EQ(16 * MIB / PAGE_BYTES, mincore_pages(self->table));
}

TEST_F(disk, a_higher_limit_leaves_a_container_its_swap)
{
	const char *container = cgroup_create_child(self->top, format("docker-%064d.scope", 1));
	unsigned int memory, with_swap;
	const char *fix;
	int found;

	must(truncate(self->table, 16 * MIB));
	cgroup_set(container, "memory.max", "8M");
	cgroup_set(container, "memory.swap.max", "500M");
	query(container, self->table);
	mapper_delay(&self->fs, DELAY_MS);
	watch_start(&self->tool, "why", "--cgroup", container);
	for (int i = 0; i < 2; i++)
		query(container, self->table);
	fix = json_text(finish(&self->tool, "000000000000"), "fix");
	found = sscanf(fix, "docker update --memory %uM --memory-swap %uM", &memory, &with_swap);
	ASSERT_EQ(2, found);
	EXPECT_LE(16, memory);
	EXPECT_EQ(memory + 500, with_swap);
}

TEST_F(disk, first_reads_are_cold_and_the_fix_warms_them)
{
	json_object *finding;

	mapper_delay(&self->fs, DELAY_MS);
	watch_start(&self->tool, "why", "--cgroup", self->db);
	query(self->db, self->table);
	finding = finish(&self->tool, cgroup_name(self->db));
	EXPECT_STREQ("cold", json_text(finding, "finding"));
	EXPECT_LE(PAGES * DELAY_MS * 0.9, 1000 * json_number(finding, "waited"));
	evict_pages(self->table, 0, TO_END);
	apply_fix(finding);
	EXPECT_EQ(PAGES, mincore_pages(self->table));
}

TEST_F(disk, the_call_that_drops_the_pages_is_named)
{
	static const char *const calls[] = { "POSIX_FADV_DONTNEED", "drop_caches" };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		json_object *finding;
		pid_t pid;

		query(self->db, self->table);
		mapper_delay(&self->fs, DELAY_MS);
		watch_start(&self->tool, "why", "--path", self->table);
		pid = fork_named("cron", self->backup);
		if (!pid) {
			while (i && mincore_pages(self->table))
				drop_caches(1);
			evict_pages(self->table, 0, TO_END);
			_exit(0);
		}
		reap(pid);
		query(self->db, self->table);
		finding = finish(&self->tool, cgroup_name(self->db));
		EXPECT_STREQ("dropped", json_text(finding, "finding"));
		EXPECT_STREQ(cgroup_name(self->backup), json_text(finding, "culprit"));
		EXPECT_TRUE(strstr(json_text(finding, "evidence"), calls[i]));
	}
}

TEST_F(disk, a_command_is_the_only_victim_and_keeps_its_status)
{
	mapper_delay(&self->fs, 1000);
	EXPECT_EQ(7, run_tool(&self->tool, "why", "--path", self->table, "--", "sh", "-c",
			      format("read line <%s; exit 7", self->table)));
	EXPECT_TRUE(strstr(self->tool.err, format(" on %s (", self->table)));
}

static uint64_t unused_of(json_object *report, const char *path)
{
	return json_int(watch_row(report, "file", path), "unused") / PAGE_BYTES;
}

/* mincore(2) tells what was read ahead. */
TEST_F(disk, unused_is_what_was_read_ahead_and_used_in_no_way)
{
	enum { READ, SCANNED, PREFETCHED, MAPPED, WRITTEN, COUNT };
	const char *paths[COUNT], *map;
	json_object *report;
	int fds[COUNT];

	for (int i = 0; i < COUNT; i++) {
		paths[i] = scratch_path(&self->fs, "%d", i);
		make_file(paths[i], i == WRITTEN ? 0 : PAGES);
		fds[i] = must(open(paths[i], O_RDWR));
	}
	watch_start(&self->tool, "file", "-o", "unused,file", "--path", self->fs.dir);
	must(read(fds[READ], buffer, 1));
	read_file(paths[SCANNED], PAGE_BYTES);
	must(readahead(fds[PREFETCHED], 0, 8 * PAGE_BYTES));
	while (mincore_pages(paths[PREFETCHED]) < 8)
		usleep(1000);
	must(read(fds[PREFETCHED], buffer, PAGE_BYTES));
	map = mmap(NULL, PAGES * PAGE_BYTES, PROT_READ, MAP_SHARED, fds[MAPPED], 0);
	for (int i = 0; i < PAGES; i++)
		peek(map + i * PAGE_BYTES);
	for (int i = 0; i < PAGES; i++)
		must(write(fds[WRITTEN], buffer, PAGE_BYTES));
	report = watch_finish(&self->tool);
	munmap((void *)map, PAGES * PAGE_BYTES);
	for (int i = 0; i < COUNT; i++)
		close(fds[i]);

	while (mincore_pages(paths[READ]) < 2)
		usleep(1000);
	EXPECT_EQ(mincore_pages(paths[READ]) - 1, unused_of(report, paths[READ]));
	EXPECT_EQ(0, unused_of(report, paths[SCANNED]));
	EXPECT_EQ(7, unused_of(report, paths[PREFETCHED]));
	EXPECT_EQ(0, unused_of(report, paths[MAPPED]));
	EXPECT_EQ(0, unused_of(report, paths[WRITTEN]));
}

PAGECACHE_TEST_MAIN
