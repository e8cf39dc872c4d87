// SPDX-License-Identifier: GPL-2.0
#include <setjmp.h>
#include <sys/mman.h>

#include "lib/lib.h"
#include "warm/ranges-file.h"

#include "kselftest_harness.h"

/* Written by pagecachetop save, with pages of 4 KiB. Never change them: users have such files. */
#define VERSION_1	"ranges-v1.txt"
#define VERSION_2	"ranges-v2.txt"

/* The tool leaves its memory to exit. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}

static jmp_buf refused;
static char *refusal;

static void catch_refusal(enum message_kind kind, const char *text)
{
	refusal = xstrdup(text);
	longjmp(refused, 1);
}

static char *describe(const char *text, const char *kind, const struct extents *set)
{
	for (size_t i = 0; i < set->count; i++)
		text = xasprintf("%s %s %lu-%lu", text, kind, set->at[i].first, set->at[i].end);
	return (char *)text;
}

/* What is read from @path, or from where its refusal names the line. */
static const char *read_path(const char *path)
{
	struct saved_files saved = {};
	const char *text;

	relay_messages(catch_refusal);
	if (setjmp(refused))
		return strstr(refusal, "line ") ?: refusal;
	ranges_read(path, &saved);
	text = "";
	for (const struct saved_file *file = saved.at; file < saved.at + saved.count; file++) {
		text = xasprintf("%s%s %lu", text, file->path, file->set.identity.size);
		text = describe(describe(text, "cached", &file->set.pages), "active",
				&file->set.active);
		text = xasprintf("%s;", text);
	}
	for (size_t i = 0; i < saved.charges.count; i++) {
		const struct charge *charge = &saved.charges.at[i];

		if (charge->cgroup)
			text = xasprintf("%s %zu:%lu-%lu %s", text, charge->file, charge->pages.first,
					 charge->pages.end, charge->cgroup);
	}
	return text;
}

static const char *read_bytes(const char *bytes, size_t length)
{
	const int fd = memfd_create("ranges", 0);
	const char *result;

	if (write(fd, bytes, length) != length)
		abort();
	result = read_path(xasprintf("/proc/self/fd/%d", fd));
	close_range(fd, ~0U, 0);
	return result;
}

#define SAMPLE	"/srv/db/odd \\ name\n\xff 5000 cached 0-2;" \
		"/srv/db/table 1048576 cached 1-3 cached 16-256 active 16-32;"

#define SAMPLE_2	"/srv/db/index/replaced 262144 cached 0-64;" \
			"/srv/db/index/grows 524288 cached 0-128;" \
			"/srv/db/table 1048576 cached 1-3 cached 16-256;" \
			" 0:0-64 /db.slice/a b 1:0-128 /db.slice/a b 2:1-3 /db.slice/a b" \
			" 2:16-32 / 2:32-256 /db.slice/a b"

FIXTURE(file) {
	char *text;
	size_t length;
};

FIXTURE_SETUP(file)
{
	page_bytes = 4096;
	self->text = read_file(VERSION_1, SIZE_MAX, &self->length);
	ASSERT_NE(NULL, self->text);
}

FIXTURE_TEARDOWN(file)
{
}

TEST_F(file, version_1_opens_whole_also_with_larger_pages)
{
	EXPECT_STREQ(SAMPLE, read_path(VERSION_1));
	page_bytes = 65536;
	EXPECT_NE(NULL, strstr(read_path(VERSION_1), "table 1048576 cached 0-16 active 1-2;"));
}

TEST_F(file, version_2_opens_whole)
{
	EXPECT_STREQ(SAMPLE_2, read_path(VERSION_2));
}

TEST_F(file, as_editors_save_it)
{
	char *text = "\xef\xbb\xbf";

	for (char *line = strtok(self->text, "\n"); line; line = strtok(NULL, "\n"))
		text = xasprintf("%s%s \r\n\r\n", text, line);
	EXPECT_STREQ(SAMPLE, read_bytes(text, strlen(text)));
	EXPECT_STREQ(SAMPLE, read_bytes(text, strlen(text) - 5));
	EXPECT_STREQ("line 1: it is in UTF-16; save it as UTF-8", read_bytes("\xff\xfep\0a\0", 6));
}

TEST_F(file, any_cut_and_any_changed_byte_is_refused_at_its_line)
{
	unsigned int line = 1;

	for (size_t at = 0; at < self->length - 1; at++) {
		const char *named = xasprintf("line %u: ", line);

		ASSERT_EQ(0, strncmp(read_bytes(self->text, at), "line ", 5));
		self->text[at] ^= 1;
		ASSERT_EQ(0, strncmp(read_bytes(self->text, self->length), named, strlen(named)));
		self->text[at] ^= 1;
		line += self->text[at] == '\n';
	}
}

TEST_F(file, a_missing_line_a_newer_version_and_unbounded_input_are_refused)
{
	char *third = strchr(strchr(self->text, '\n') + 1, '\n') + 1;
	const char *text = xasprintf("%.*s%s", (int)(third - self->text), self->text,
				     strchr(third, '\n') + 1);

	EXPECT_NE(NULL, strstr(read_bytes(text, strlen(text)), "line 3: the file is corrupt"));
	text = xasprintf("%s%s", self->text, self->text);
	EXPECT_NE(NULL, strstr(read_bytes(text, strlen(text)), "unexpected data after"));
	*strchr(self->text, '1') = '3';
	EXPECT_NE(NULL, strstr(read_bytes(self->text, self->length),
			       "line 1: the file has version 3, but"));
	EXPECT_NE(NULL, strstr(read_path("/dev/zero"), "line 1: it has a NUL byte"));
}

static const char *write_and_read(const char *name, const char *cgroup)
{
	struct saved_files saved = { &(struct saved_file){ name }, 1 };
	const char *path = xasprintf("/proc/self/fd/%d", memfd_create("ranges", 0));

	charges_add(&saved.charges, 0, (struct extent){ 3, 4 }, cgroup);
	charges_add(&saved.charges, 0, (struct extent){ 4, 5 }, NULL);
	ranges_write(path, &saved);
	return read_path(path);
}

TEST_F(file, every_byte_of_a_name_comes_back)
{
	char name[257] = "/";

	for (int byte = 1; byte < 256; byte++)
		name[byte] = byte;
	EXPECT_STREQ(xasprintf("%s 0 cached 3-5; 0:3-4 %s", name, name), write_and_read(name, name));
}

TEST_F(file, a_cgroup_cannot_lead_out_of_the_hierarchy)
{
	static const char *const names[] = { "/../../tmp", "/a/..", "../tmp", "a" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		relay_messages(NULL);
		EXPECT_NE(NULL, strstr(write_and_read("/file", names[i]), "the cgroup path is not"));
	}
}

TEST_HARNESS_MAIN
