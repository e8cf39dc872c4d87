// SPDX-License-Identifier: GPL-2.0
#include "warm/ranges-file.h"
#include "output/output.h"

#define SIGNATURE	"pagecachetop-ranges "
#define VERSION		2
#define CHECKSUM_DIGITS	8
/* Escaping can turn each byte into four. */
#define PATH_BYTES_MAX	((LINE_BYTES_MAX - 256) / 4)
#define NO_CGROUP	"-"
#define CORRUPT		"the file is corrupt: "

void charges_add(struct charges *charges, size_t file, struct extent pages, const char *cgroup)
{
	struct charge *last = charges->count ? &charges->at[charges->count - 1] : NULL;
	const bool is_same = last && !strcmp(last->cgroup ?: "", cgroup ?: "");

	if (is_same && last->file == file && last->pages.end >= pages.first) {
		last->pages.end = MAX(last->pages.end, pages.end);
		return;
	}
	cgroup = is_same ? last->cgroup : cgroup && *cgroup ? xstrdup(cgroup) : NULL;
	charges->at = grow(charges->at, charges->count, &charges->capacity, sizeof(*charges->at));
	charges->at[charges->count++] = (struct charge){ file, pages, cgroup };
}

/*
 * FNV-1a of the previous checksum, a space and the rest of the line. Chaining the checksums also
 * detects a missing line.
 */
static uint32_t next_checksum(uint32_t last, const char *rest)
{
	char *text __autofree = xasprintf("%08" PRIx32 " %s", last, rest);
	unsigned int checksum;

	HASH_FNV(text, strlen(text), checksum);
	return checksum;
}

struct writer {
	struct output out;
	uint32_t checksum;
	const char *cgroup;		/* of the last "cgroup" line */
};

/* Frees @rest. */
static void put_line(struct writer *writer, char *rest)
{
	writer->checksum = next_checksum(writer->checksum, rest);
	output_printf(&writer->out, "%08" PRIx32 " %s\n", writer->checksum, rest);
	free(rest);
}

/* The result is printable ASCII, which no editor changes. */
static char *escape(const char *path)
{
	char *text = xcalloc(4 * strlen(path) + 1, 1), *end = text;

	for (const unsigned char *at = (const void *)path; *at; at++)
		if (*at > ' ' && *at <= '~' && *at != '\\')
			*end++ = *at;
		else
			end += sprintf(end, "\\x%02x", *at);
	return text;
}

static void write_extent(struct writer *writer, const char *kind, struct extent pages)
{
	put_line(writer, xasprintf("%s %" PRIu64 " %" PRIu64, kind, pages.first * page_size(),
				   extent_length(pages) * page_size()));
}

static void write_charge(struct writer *writer, const struct charge *charge)
{
	if (strcmp(charge->cgroup ?: "", writer->cgroup ?: "")) {
		char *name = escape(charge->cgroup ?: NO_CGROUP);

		put_line(writer, xasprintf("cgroup %s", name));
		free(name);
	}
	writer->cgroup = charge->cgroup;
	write_extent(writer, "cached", charge->pages);
}

static void write_saved(struct writer *writer, const char *path, const struct page_set *set,
			const struct charge *charge, const struct charge *end)
{
	char *name __autofree = escape(path);
	const struct identity *identity = &set->identity;

	put_line(writer, xasprintf("file %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64
				   " %" PRIu64 " %s",
				   identity->size, identity->mtime, identity->ino, identity->btime,
				   identity->dir_ino, identity->dir_btime, name));
	while (charge < end)
		write_charge(writer, charge++);
	for (size_t i = 0; i < set->active.count; i++)
		write_extent(writer, "active", set->active.at[i]);
}

void ranges_write(const char *path, const struct saved_files *saved)
{
	const struct charge *charge = saved->charges.at, *end = charge + saved->charges.count;
	struct writer writer = {};

	/* File names are private. */
	umask(0077);
	output_open(&writer.out, path, -1);
	output_printf(&writer.out, SIGNATURE "%d\n", VERSION);
	for (size_t i = 0; i < saved->count; i++) {
		const struct saved_file *file = &saved->at[i];
		const struct charge *first = charge;

		while (charge < end && charge->file == i)
			charge++;
		if (!file->path)
			continue;
		if (strlen(file->path) > PATH_BYTES_MAX)
			incomplete("a file is left out: its path is longer than %d bytes",
				   PATH_BYTES_MAX);
		else
			write_saved(&writer, file->path, &file->set, first, charge);
	}
	put_line(&writer, xstrdup("end"));
	output_close(&writer.out);
}

struct reader {
	struct lines lines;
	uint32_t checksum;
	char *at;
	char *cgroup;			/* of the last "cgroup" line */
};

/* The next line that is not blank, without trailing whitespace; or NULL. */
static char *next_line(struct reader *reader)
{
	char *line;

	while ((line = lines_next(&reader->lines))) {
		size_t length = strlen(line);

		while (length && isspace((unsigned char)line[length - 1]))
			line[--length] = '\0';
		if (length)
			break;
	}
	return line;
}

static bool parse_word(struct reader *reader, const char *word)
{
	const bool found = !strncmp(reader->at, word, strlen(word));

	reader->at += found ? strlen(word) : 0;
	return found;
}

static uint64_t parse_number(struct reader *reader)
{
	char *end = reader->at;
	uint64_t number = 0;

	errno = 0;
	if (isdigit((unsigned char)*reader->at))
		number = strtoull(reader->at, &end, 10);
	if (end == reader->at || errno || (*end && *end != ' '))
		lines_fail(&reader->lines, CORRUPT "a number is missing or too large");
	reader->at = end + !!*end;
	return number;
}

static char *parse_path(struct reader *reader)
{
	char *path = xstrdup(reader->at), *end = path;

	for (const char *at = reader->at; *at; at++) {
		*end = *at;
		if (*at == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
		    isxdigit((unsigned char)at[3])) {
			*end = strtol((const char[]){ at[2], at[3], '\0' }, NULL, 16);
			at += 3;
		} else if (*at == '\\') {
			*end = '\0';
		}
		if (!*end++)
			lines_fail(&reader->lines, CORRUPT "invalid escape sequence in a path");
	}
	*end = '\0';
	return path;
}

/* Root may restore a file that a user wrote, so the name must not escape the cgroup mount. */
static void read_cgroup_line(struct reader *reader)
{
	char *name = parse_path(reader);
	const char *last = strrchr(name, '/');

	if (strcmp(name, NO_CGROUP) &&
	    (*name != '/' || strstr(name, "/../") || !strcmp(last, "/..")))
		lines_fail(&reader->lines,
			   CORRUPT "the cgroup path is not absolute, or contains '..'");
	free(reader->cgroup);
	reader->cgroup = name;
	if (!last)
		*name = '\0';
}

static void read_file_line(struct reader *reader, struct saved_files *saved)
{
	struct saved_file file = {};
	struct identity *identity = &file.set.identity;
	uint64_t *const numbers[] = {
		&identity->size, &identity->mtime, &identity->ino,
		&identity->btime, &identity->dir_ino,	&identity->dir_btime,
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		*numbers[i] = parse_number(reader);
	file.path = parse_path(reader);
	if (*file.path != '/' || !*basename(file.path))
		lines_fail(&reader->lines, CORRUPT "expected the absolute path of a file");
	saved->at = grow(saved->at, saved->count, &saved->capacity, sizeof(file));
	saved->at[saved->count++] = file;
}

/* The file may have been saved with another page size. */
static struct extent read_extent(struct reader *reader, struct extents *set)
{
	const uint64_t offset = parse_number(reader), length = parse_number(reader);
	const struct extent pages = extent_pages((struct extent){ offset, offset + length });

	if (*reader->at || !length || offset > INT64_MAX || length > INT64_MAX - offset + 1)
		lines_fail(&reader->lines, CORRUPT "invalid offset or length");
	if (set->count && offset / page_size() + 1 < set->at[set->count - 1].end)
		lines_fail(&reader->lines, CORRUPT "the ranges are out of order");
	extents_add(set, pages);
	return pages;
}

static void read_signature(struct reader *reader)
{
	uint64_t version;

	reader->at = next_line(reader);
	if (!reader->at)
		lines_fail(&reader->lines, "the file is empty; run pagecachetop save again");
	if (!parse_word(reader, SIGNATURE))
		lines_fail(&reader->lines, "the file was not written by pagecachetop save");
	version = parse_number(reader);
	if (version > VERSION)
		lines_fail(&reader->lines,
			   "the file has version %" PRIu64 ", but this tool reads up to %d; upgrade it",
			   version, VERSION);
	if (!version || *reader->at)
		lines_fail(&reader->lines, CORRUPT "invalid version");
}

/* Leaves ->at after the checksum. */
static void read_checked_line(struct reader *reader)
{
	const char *line = reader->at = next_line(reader);

	if (!line)
		lines_fail(&reader->lines, "the file is truncated after this line");
	if (strspn(line, "0123456789abcdef") == CHECKSUM_DIGITS && line[CHECKSUM_DIGITS] == ' ') {
		reader->at += CHECKSUM_DIGITS + 1;
		reader->checksum = next_checksum(reader->checksum, reader->at);
	}
	if (reader->at == line || reader->checksum != strtoul(line, NULL, 16))
		lines_fail(&reader->lines, CORRUPT
			   "wrong checksum; this line was changed, or the one before it is missing");
}

void ranges_read(const char *path, struct saved_files *saved)
{
	struct reader reader = {};

	lines_open(&reader.lines, path, '\n');
	reader.lines.about_nul = ", so it is corrupt or was not written by pagecachetop save";
	read_signature(&reader);
	for (read_checked_line(&reader); strcmp(reader.at, "end"); read_checked_line(&reader)) {
		struct page_set *last = saved->count ? &saved->at[saved->count - 1].set : NULL;

		if (parse_word(&reader, "file "))
			read_file_line(&reader, saved);
		else if (parse_word(&reader, "cgroup "))
			read_cgroup_line(&reader);
		else if (last && parse_word(&reader, "cached "))
			charges_add(&saved->charges, saved->count - 1,
				    read_extent(&reader, &last->pages), reader.cgroup);
		else if (last && parse_word(&reader, "active "))
			read_extent(&reader, &last->active);
		else
			lines_fail(&reader.lines, CORRUPT "unexpected line");
	}
	if (next_line(&reader))
		lines_fail(&reader.lines, CORRUPT "unexpected data after the \"end\" line");
	free(reader.cgroup);
	lines_close(&reader.lines);
}
