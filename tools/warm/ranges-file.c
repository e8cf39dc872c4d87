// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "warm/ranges-file.h"
#include "output/output.h"

#define SIGNATURE	"pagecachetop-ranges "
#define VERSION		2
#define CHECK_DIGITS	8
/* Every byte of it may take four. */
#define PATH_BYTES_MAX	((LINE_BYTES_MAX - 256) / 4)
#define NO_CGROUP	"-"
#define DAMAGED		"it is damaged: "

/*
 * FNV-1a of the check before it, a space and the rest of the line. So a line that is missing shows
 * too.
 */
static uint32_t next_check(uint32_t last, const char *rest)
{
	char *text = xasprintf("%08" PRIx32 " %s", last, rest);
	unsigned int check;

	HASH_FNV(text, strlen(text), check);
	free(text);
	return check;
}

struct writer {
	struct output out;
	uint32_t check;
	const char *cgroup;		/* of the last "cgroup" line */
};

/* Frees @rest. */
static void put_line(struct writer *writer, char *rest)
{
	writer->check = next_check(writer->check, rest);
	output_printf(&writer->out, "%08" PRIx32 " %s\n", writer->check, rest);
	free(rest);
}

/* Only printable ASCII is left, which no editor changes. */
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

static void write_saved(struct writer *writer, const char *path, const struct excerpt *excerpt,
			const struct charge *charge, const struct charge *end)
{
	const struct stamp *stamp = &excerpt->stamp;
	char *name = escape(path);

	put_line(writer, xasprintf("file %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64
				     " %" PRIu64 " %s",
				     stamp->size, stamp->modified, stamp->ino, stamp->born,
				     stamp->dir_ino, stamp->dir_born, name));
	while (charge < end)
		write_charge(writer, charge++);
	for (size_t i = 0; i < excerpt->active.count; i++)
		write_extent(writer, "active", excerpt->active.at[i]);
	free(name);
}

void ranges_write(const char *path, const struct job *job, const struct excerpt *excerpts)
{
	const struct charge *charge = job->charges.at, *end = charge + job->charges.count;
	struct writer writer = {};

	/* Names are private. */
	umask(0077);
	output_open(&writer.out, path, -1);
	output_printf(&writer.out, SIGNATURE "%d\n", VERSION);
	for (size_t i = 0; i < job->count; i++) {
		const struct target *target = &job->targets[i];
		const struct charge *first = charge;

		while (charge < end && charge->file == i)
			charge++;
		if (target->state != TARGET_MEASURED || !excerpts[i].pages.count)
			continue;
		if (strlen(target->path) > PATH_BYTES_MAX)
			incomplete("a file is left out, as its path is longer than %d bytes",
				   PATH_BYTES_MAX);
		else
			write_saved(&writer, target->path, &excerpts[i], first, charge);
	}
	put_line(&writer, xstrdup("end"));
	output_close(&writer.out);
}

struct reader {
	struct lines lines;
	uint32_t check;
	char *at;
	char *cgroup;			/* of the last "cgroup" line */
};

/* The next line that has any text, without the blanks at its end; or NULL. */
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

static bool take_word(struct reader *reader, const char *word)
{
	const bool found = !strncmp(reader->at, word, strlen(word));

	reader->at += found ? strlen(word) : 0;
	return found;
}

static uint64_t take_number(struct reader *reader)
{
	char *end = reader->at;
	uint64_t number = 0;

	errno = 0;
	if (isdigit((unsigned char)*reader->at))
		number = strtoull(reader->at, &end, 10);
	if (end == reader->at || errno || (*end && *end != ' '))
		lines_fail(&reader->lines, DAMAGED "a number is missing or too large");
	reader->at = end + !!*end;
	return number;
}

static char *take_path(struct reader *reader)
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
			lines_fail(&reader->lines, DAMAGED "the path has a wrong escape");
	}
	*end = '\0';
	return path;
}

/* Root may restore what a user wrote, so the name must not lead out of the cgroup filesystem. */
static void read_cgroup_line(struct reader *reader)
{
	char *name = take_path(reader);
	const char *last = strrchr(name, '/');

	if (strcmp(name, NO_CGROUP) && (*name != '/' || strstr(name, "/../") || !strcmp(last, "/..")))
		lines_fail(&reader->lines, DAMAGED "the cgroup is not named by its path from the root");
	free(reader->cgroup);
	reader->cgroup = name;
	if (!last)
		*name = '\0';
}

static void read_file_line(struct reader *reader, struct saved_files *saved)
{
	struct saved_file file = {};
	struct stamp *stamp = &file.excerpt.stamp;
	uint64_t *const words[] = {
		&stamp->size, &stamp->modified, &stamp->ino,
		&stamp->born, &stamp->dir_ino,	&stamp->dir_born,
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		*words[i] = take_number(reader);
	file.path = take_path(reader);
	if (*file.path != '/' || !*basename(file.path))
		lines_fail(&reader->lines, DAMAGED "the path is not that of a file, from the root");
	saved->at = grow(saved->at, saved->count, &saved->capacity, sizeof(file));
	saved->at[saved->count++] = file;
}

/* The pages may be of another size than those that were saved. */
static struct extent read_extent(struct reader *reader, struct extents *set)
{
	const uint64_t offset = take_number(reader), length = take_number(reader);
	const struct extent pages = extent_pages((struct extent){ offset, offset + length });

	if (*reader->at || !length || offset > INT64_MAX || length > INT64_MAX - offset + 1)
		lines_fail(&reader->lines, DAMAGED "that is no part of a file");
	if (set->count && offset / page_size() + 1 < set->at[set->count - 1].end)
		lines_fail(&reader->lines, DAMAGED "the ranges are out of order");
	extents_add(set, pages);
	return pages;
}

static void read_signature(struct reader *reader)
{
	uint64_t version;

	reader->at = next_line(reader);
	if (!reader->at)
		lines_fail(&reader->lines, "it is empty; run pagecachetop save again");
	if (!take_word(reader, SIGNATURE))
		lines_fail(&reader->lines, "this is not how a file of pagecachetop save starts");
	version = take_number(reader);
	if (version > VERSION)
		lines_fail(&reader->lines,
			   "it is of version %" PRIu64 ", and newer than this tool, %s %d; upgrade",
			   version, "which reads up to version", VERSION);
	if (!version || *reader->at)
		lines_fail(&reader->lines, DAMAGED "there is no such version");
}

/* Leaves ->at after the check. */
static void read_checked_line(struct reader *reader)
{
	const char *line = reader->at = next_line(reader);

	if (!line)
		lines_fail(&reader->lines, "it is cut short after this line");
	if (strspn(line, "0123456789abcdef") == CHECK_DIGITS && line[CHECK_DIGITS] == ' ') {
		reader->at += CHECK_DIGITS + 1;
		reader->check = next_check(reader->check, reader->at);
	}
	if (reader->at == line || reader->check != strtoul(line, NULL, 16))
		lines_fail(&reader->lines, DAMAGED
			   "this line was changed or cut short, or the one before it is gone");
}

void ranges_read(const char *path, struct saved_files *saved)
{
	struct reader reader = {};

	lines_open(&reader.lines, path, '\n');
	reader.lines.about_nul = ", so it is damaged, or not of pagecachetop save";
	read_signature(&reader);
	for (read_checked_line(&reader); strcmp(reader.at, "end"); read_checked_line(&reader)) {
		struct excerpt *last = saved->count ? &saved->at[saved->count - 1].excerpt : NULL;

		if (take_word(&reader, "file "))
			read_file_line(&reader, saved);
		else if (take_word(&reader, "cgroup "))
			read_cgroup_line(&reader);
		else if (last && take_word(&reader, "cached "))
			charges_add(&saved->charges, saved->count - 1,
				    read_extent(&reader, &last->pages), reader.cgroup);
		else if (last && take_word(&reader, "active "))
			read_extent(&reader, &last->active);
		else
			lines_fail(&reader.lines, DAMAGED "no such line belongs here");
	}
	if (next_line(&reader))
		lines_fail(&reader.lines, DAMAGED "this follows its end");
	free(reader.cgroup);
	lines_close(&reader.lines);
}
