// SPDX-License-Identifier: GPL-2.0
/* The filemap events: once for each page, and hooks only while somebody listens. */
#include <fcntl.h>
#include <sys/mman.h>

#include "lib/lib.h"

#define PAGES	((16 << 20) / PAGE_BYTES)
#define CHUNK	(128 << 10)

FIXTURE(events) {
	struct scratch fs;
	struct trace trace;
	const char *file;
	uint64_t ino;
};

FIXTURE_VARIANT(events) {
	const char *type;
};

FIXTURE_VARIANT_ADD(events, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(events, xfs) { "xfs" };

FIXTURE_SETUP(events)
{
	static const char * const names[] = {
		"find_get_page", "add_to_page_cache", "remove_from_page_cache",
	};

	scratch_mount(&self->fs, variant->type);
	self->file = scratch_path(&self->fs, "file");
	make_file(self->file, PAGES);
	self->ino = inode_number(self->file);
	trace_open(&self->trace);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		write_text(format("%s/events/filemap/%s/filter", self->trace.dir, names[i]),
			   format("s_dev == %u && i_ino == %lu", self->fs.dev, self->ino));
		trace_enable(&self->trace, format("filemap/%s", names[i]));
	}
}

FIXTURE_TEARDOWN(events)
{
	trace_close(&self->trace);
}

/* Whether the events called @name give each page of the file once, from this task. */
static bool each_page_once(const struct trace *trace, const char *name)
{
	bool *seen = calloc(PAGES, sizeof(*seen));

	for (size_t i = 0; i < trace->count; i++) {
		const struct event *event = &trace->events[i];
		uint64_t offset = event_number(event, "offset");

		if (strcmp(event->name, name))
			continue;
		if (offset >= PAGES || seen[offset] ||
		    event_number(event, "common_pid") != (uint64_t)getpid())
			return false;
		seen[offset] = true;
	}
	return trace_count(trace, name) == PAGES;
}

TEST_F(events, cold_read_warm_read_and_drop)
{
	struct trace *trace = &self->trace;

	read_file(self->file, CHUNK);
	trace_collect(trace);
	EXPECT_TRUE(each_page_once(trace, "add_to_page_cache"));
	EXPECT_TRUE(each_page_once(trace, "find_get_page"));
	EXPECT_GE(trace_count_where(trace, "find_get_page", "page", 0), CHUNK / PAGE_BYTES);
	EXPECT_EQ(0, trace_count_where(trace, "find_get_page", "page", 1));
	EXPECT_GT(trace_count_where(trace, "find_get_page", "page", 2), 0);

	read_file(self->file, CHUNK);
	trace_collect(trace);
	EXPECT_EQ(PAGES, trace->count);
	EXPECT_TRUE(each_page_once(trace, "find_get_page"));
	EXPECT_EQ(PAGES, trace_count_where(trace, "find_get_page", "page", 1));

	evict_pages(self->file, 0, TO_END);
	trace_collect(trace);
	EXPECT_EQ(PAGES, trace->count);
	EXPECT_TRUE(each_page_once(trace, "remove_from_page_cache"));
}

TEST_F(events, a_prefetched_page_is_found_as_a_hit)
{
	read_ahead(self->file);
	trace_collect(&self->trace);
	EXPECT_EQ(0, trace_count(&self->trace, "find_get_page"));
	read_file(self->file, CHUNK);
	trace_collect(&self->trace);
	EXPECT_EQ(PAGES, self->trace.count);
	EXPECT_EQ(PAGES, trace_count_where(&self->trace, "find_get_page", "page", 1));
}

TEST_F(events, faults_and_their_text)
{
	const char *page = format("s_dev=%s i_ino=%lu offset=7", self->fs.dev_text, self->ino);
	int fd = must(open(self->file, O_RDONLY));
	const char *text;

	for (int i = 0; i < 2; i++) {
		char *map = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 7 * PAGE_BYTES);

		must(madvise(map, PAGE_BYTES, MADV_RANDOM));
		__atomic_load_n(map, __ATOMIC_SEQ_CST);
		must(munmap(map, PAGE_BYTES));
	}
	evict_pages(self->file, 0, TO_END);
	text = trace_text(&self->trace);
	EXPECT_NE(NULL, strstr(text, format(" find_get_page: %s page_not_found\n", page)));
	EXPECT_NE(NULL, strstr(text, format(" add_to_page_cache: %s\n", page)));
	EXPECT_NE(NULL, strstr(text, format(" find_get_page: %s page_found\n", page)));
	EXPECT_NE(NULL, strstr(text, format(" remove_from_page_cache: %s\n", page)));
	trace_collect(&self->trace);
	EXPECT_EQ(4, self->trace.count);
}

TEST(hooks_stay_until_the_last_listener_leaves)
{
	struct trace one, two;

	trace_open(&one);
	trace_open(&two);
	trace_enable(&one, "mm");
	EXPECT_FALSE(module_hooked());
	trace_enable(&one, "filemap/find_get_page");
	trace_enable(&two, "filemap/add_to_page_cache");
	EXPECT_TRUE(module_hooked());
	EXPECT_EQ(EWOULDBLOCK, module_try_unload());
	trace_disable(&one, "filemap/find_get_page");
	EXPECT_TRUE(module_hooked());
	trace_close(&two);
	EXPECT_FALSE(module_hooked());
	/* The events of a walk attach no hooks, and so do not pin the module. */
	EXPECT_EQ(0, module_try_unload());
}

/* The names of an event's own fields, in order. */
static char *fields(const char *event)
{
	/* An empty line ends the common fields, which differ between kernels. */
	char *line = strstr(read_text(format(TRACEFS "/events/%s/format", event)), "\n\n");
	char *names = "";

	while ((line = strstr(line, "\tfield:"))) {
		char *end = strchr(line, ';');

		*end = '\0';
		names = format("%s %s", names, strtok(strrchr(line, ' ') + 1, "["));
		line = end + 1;
	}
	return names + 1;
}

TEST(fields_keep_their_names_and_order)
{
	EXPECT_STREQ("object_name input_data", fields("mm/dump_header"));
	EXPECT_STREQ("ino size nrpages age state dev file flags id", fields("mm/dump_inode"));
	EXPECT_STREQ("index len flags mapcount", fields("mm/dump_pagecache_range"));
	EXPECT_STREQ("inodes nrpages unplaced unplaced_pages error page_size",
		     fields("mm/dump_summary"));
	EXPECT_STREQ("s_dev i_ino offset page", fields("filemap/find_get_page"));
	EXPECT_STREQ("s_dev i_ino offset", fields("filemap/add_to_page_cache"));
	EXPECT_STREQ("s_dev i_ino offset", fields("filemap/remove_from_page_cache"));
	EXPECT_STREQ("address size type", fields("pagecache_trace/internal_alloc"));
	EXPECT_STREQ("address size type", fields("pagecache_trace/internal_free"));
}

PAGECACHE_TEST_MAIN
