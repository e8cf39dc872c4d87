// SPDX-License-Identifier: GPL-2.0
/* The states of pages in map and ls, against /proc/kpageflags and cachestat(2). */
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/kernel-page-flags.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/lib.h"
#include "lib/listed.h"

#define PAGES		64
#define PAGEMAP_PFN	((1ULL << 55) - 1)

#define map_json(...) complete_report(ARGV(tool_path(), "map", "-J", __VA_ARGS__), NULL)

static char *map_pages(int fd, uint64_t first, uint64_t count, int flags)
{
	void *map = mmap(NULL, count * PAGE_BYTES, PROT_READ, MAP_SHARED | flags, fd,
			 first * PAGE_BYTES);

	if (map == MAP_FAILED)
		die("mmap: %m");
	return map;
}

static uint64_t read_word(const char *path, uint64_t index)
{
	int fd = must(open(path, O_RDONLY));
	uint64_t word;

	must(pread(fd, &word, sizeof(word), index * sizeof(word)));
	close(fd);
	return word;
}

/* The flags of each page; 0 if it is not cached. Each is mapped only to learn its frame. */
static void read_kpageflags(int fd, uint64_t flags[PAGES])
{
	for (int i = 0; i < PAGES; i++) {
		char *page = map_pages(fd, i, 1, 0);
		unsigned char resident;
		uint64_t frame = 0;

		must(madvise(page, PAGE_BYTES, MADV_RANDOM));
		must(mincore(page, PAGE_BYTES, &resident));
		if (resident & 1) {
			must(madvise(page, PAGE_BYTES, MADV_POPULATE_READ));
			frame = read_word("/proc/self/pagemap", (uintptr_t)page / PAGE_BYTES);
		}
		must(munmap(page, PAGE_BYTES));
		flags[i] = frame ? read_word("/proc/kpageflags", frame & PAGEMAP_PFN) : 0;
	}
}

static const struct {
	const char *name;
	int bit;
} states[] = {
	{ "dirty", KPF_DIRTY }, { "writeback", KPF_WRITEBACK }, { "mapped", KPF_MMAP },
	{ "locked", KPF_UNEVICTABLE },
};

/* Holds map to the kernel page for page, and ls to the sums. Returns the row of ls. */
static struct json_object *compare_with_kernel(const char *path, int fd)
{
	struct json_object *runs = map_json(path), *row;
	uint64_t flags[PAGES], sums[ARRAY_SIZE(states)] = {};
	const char *drawn[PAGES] = {};
	struct cache_state cachestat;

	row = report_find(ls_json("-o", "+dirty,writeback,mapped", path), "file", path);
	read_kpageflags(fd, flags);
	for (size_t i = 0; i < report_rows(runs); i++) {
		struct json_object *run = report_row(runs, i);

		for (uint64_t n = 0; n < json_pages(run, "length"); n++)
			drawn[json_pages(run, "offset") + n] = json_text(run, "state");
	}
	for (int page = 0; page < PAGES; page++) {
		const char *state = flags[page] ? "cached" : "";

		for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
			if (flags[page] >> states[i].bit & 1) {
				state = format("%s+%s", state, states[i].name);
				sums[i]++;
			}
		}
		if (strcmp(state, drawn[page] ?: ""))
			die("page %d is '%s', and map says '%s'", page, state, drawn[page] ?: "");
	}
	for (int i = 0; i < 3; i++)
		if (json_pages(row, states[i].name) != sums[i])
			die("%lu pages are %s, and ls says %s", sums[i], states[i].name,
			    json_object_to_json_string(row));
	if (cachestat_pages(path, &cachestat) &&
	    (cachestat.cached != json_pages(row, "cached") || cachestat.dirty != sums[0] ||
	     cachestat.writeback != sums[1]))
		die("cachestat disagrees with %s", json_object_to_json_string(row));
	return row;
}

/* One at a time, so that each is a folio of its own. */
static void write_pages(int fd, uint64_t first, uint64_t count)
{
	char *page = calloc(1, PAGE_BYTES);

	while (count--)
		must(pwrite(fd, page, PAGE_BYTES, first++ * PAGE_BYTES));
}

FIXTURE(map) {
	struct scratch fs;
	const char *file;
	int fd, root;
};

FIXTURE_SETUP(map)
{
	scratch_mount(&self->fs, "ext4");
	self->root = must(open(self->fs.dir, O_RDONLY | O_CLOEXEC));
	self->file = scratch_path(&self->fs, "file");
	make_file(self->file, PAGES);
	self->fd = must(open(self->file, O_RDWR | O_CLOEXEC));
}

FIXTURE_TEARDOWN(map)
{
	ioctl(self->root, FITHAW, 0);
}

TEST_F(map, dirty_mapped_and_locked_pages)
{
	struct json_object *row;
	struct command command;

	read_pages(self->file, 0, 24);
	read_pages(self->file, 40, 8);
	write_pages(self->fd, 4, 3);
	map_pages(self->fd, 10, 5, MAP_POPULATE);
	map_pages(self->fd, 42, 2, MAP_LOCKED);
	/* This empties the batches in which new pages wait for their lists. */
	evict_pages(new_cached(self->fs.dir, "other", 1), 0, TO_END);

	row = compare_with_kernel(self->file, self->fd);
	EXPECT_EQ(32, json_pages(row, "cached"));
	EXPECT_EQ(3, json_pages(row, "dirty"));
	EXPECT_EQ(5 + 2, json_pages(row, "mapped"));

	must(setenv("COLUMNS", "80", 1));
	EXPECT_EQ(0, run_tool(&command, "map", "--bytes", self->file));
	EXPECT_NE(NULL, strstr(command.out, format("%lu of %lu cached, %lu dirty", 32 * PAGE_BYTES,
						   PAGES * PAGE_BYTES, 3 * PAGE_BYTES)));
	EXPECT_NE(NULL, strstr(command.out,
			       " ####DDD#################................##LL####................\n"));
}

/* A write to a loop device stays under way while the filesystem behind that is frozen. */
TEST_F(map, pages_of_a_block_device_under_writeback)
{
	struct loop_config config = { .fd = self->fd, .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int control = must(open("/dev/loop-control", O_RDWR | O_CLOEXEC));
	const char *device = format("/dev/loop%d", must(ioctl(control, LOOP_CTL_GET_FREE)));
	int fd = must(open(device, O_RDWR | O_CLOEXEC));
	struct json_object *row;

	must(ioctl(fd, LOOP_CONFIGURE, &config));
	read_pages(device, 0, 16);
	must(ioctl(self->root, FIFREEZE, 0));
	write_pages(fd, 2, 6);
	must(sync_file_range(fd, 2 * PAGE_BYTES, 4 * PAGE_BYTES, SYNC_FILE_RANGE_WRITE));

	row = compare_with_kernel(device, fd);
	EXPECT_EQ(4, json_pages(row, "writeback"));
	EXPECT_EQ(2, json_pages(row, "dirty"));
	EXPECT_EQ(PAGES, json_pages(row, "size"));
}

TEST_F(map, the_picture_fits_the_terminal)
{
	const uint64_t pages = 1 << 24;
	struct command command;

	must(ftruncate(self->fd, pages * PAGE_BYTES));
	read_pages(self->file, 0, 1);
	read_pages(self->file, pages - 1, 1);
	for (int width = 24; width <= 200; width += 88) {
		char *rest, *line;

		must(setenv("COLUMNS", format("%d", width), 1));
		EXPECT_EQ(0, run_tool(&command, "map", "--noheadings", self->file));
		EXPECT_NE(NULL, strstr(command.out, " 0B -."));
		EXPECT_NE(NULL, strstr(command.out, ".-\n"));
		EXPECT_EQ(NULL, strchr(command.out, '\033'));
		EXPECT_GE(10, lines_in(command.out));
		for (rest = command.out; (line = strsep(&rest, "\n"));)
			EXPECT_GE(width, strlen(line));
	}
	EXPECT_EQ(0, run_tool(&command, "map", "--format", "csv", "-o", "offset,length", self->file));
	EXPECT_STREQ(format("offset,length\n0,%lu\n%lu,%lu\n", PAGE_BYTES, (pages - 1) * PAGE_BYTES,
			    PAGE_BYTES), command.out);
}

PAGECACHE_TEST_MAIN
