// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <endian.h>
#include <err.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "../../module/protocol.h"
#include "answers.h"

#define FIELDS_MAX	24

/* A number has a size, and a text has none. */
struct field {
	const char *key;
	size_t offset, size;
};

#define NAMED(key, tag, member)						\
	{ #key, offsetof(struct pct_##tag##_record, member),		\
	  sizeof(((struct pct_##tag##_record *)0)->member) }
#define NUMBER(tag, member)	NAMED(member, tag, member)
#define TEXT(tag, member)	{ #member, offsetof(struct pct_##tag##_record, member), 0 }
#define TYPE(tag, ...)							\
	{ #tag, sizeof(struct pct_##tag##_record), { NAMED(flags, tag, head.flags), __VA_ARGS__ } }
#define COUNT(key, index)	NAMED(key, counts, counts[index])

static const struct type {
	const char *word;
	size_t size;
	struct field fields[FIELDS_MAX];
} types[] = {
	[PCT_REC_FS] = TYPE(fs, NUMBER(fs, dev), NUMBER(fs, name_len), TEXT(fs, fstype),
			    TEXT(fs, name)),
	[PCT_REC_INODE] = TYPE(inode, NUMBER(inode, dev), NUMBER(inode, ino), NUMBER(inode, id),
			       NUMBER(inode, size), NUMBER(inode, nrpages), NUMBER(inode, beyond),
			       NUMBER(inode, name_len), TEXT(inode, name)),
	[PCT_REC_CHARGE] = TYPE(charge, NUMBER(charge, cgroup), NUMBER(charge, nrpages),
				NUMBER(charge, beyond), NUMBER(charge, dirty),
				NUMBER(charge, writeback), NUMBER(charge, mapped),
				NUMBER(charge, locked), NUMBER(charge, active),
				NUMBER(charge, evicted), NUMBER(charge, folios), NUMBER(charge, node)),
	[PCT_REC_RANGE] = TYPE(range, NUMBER(range, index), NUMBER(range, len), NUMBER(range, kpf),
			       NUMBER(range, mapcount), NUMBER(range, cgroup)),
	[PCT_REC_CGROUP] = TYPE(cgroup, NUMBER(cgroup, id), NUMBER(cgroup, name_len),
				TEXT(cgroup, name)),
	[PCT_REC_TASK] = TYPE(task, NUMBER(task, process), NUMBER(task, pid), TEXT(task, comm)),
	[PCT_REC_FILE] = TYPE(file, NUMBER(file, file), NUMBER(file, dev),
			      NUMBER(file, ino), NUMBER(file, size), NUMBER(file, nrpages),
			      NUMBER(file, name_len), TEXT(file, name)),
	[PCT_REC_LINK] = TYPE(link, NUMBER(link, link), NUMBER(link, file), NUMBER(link, dev),
			      NUMBER(link, name_len), TEXT(link, name)),
	[PCT_REC_COUNTS] = TYPE(counts, NUMBER(counts, process), NUMBER(counts, cgroup),
				NUMBER(counts, file), NUMBER(counts, cause), NUMBER(counts, charged),
				NUMBER(counts, limit), COUNT(misses, PCT_MISSES),
				COUNT(hits, PCT_HITS), COUNT(readahead, PCT_READAHEAD),
				COUNT(added, PCT_ADDED), COUNT(dirtied, PCT_DIRTIED),
				COUNT(refaulted, PCT_REFAULTED), COUNT(removed, PCT_REMOVED),
				COUNT(wasted, PCT_WASTED), COUNT(faults, PCT_FAULTS),
				COUNT(other_uses, PCT_OTHER_USES)),
	[PCT_REC_WAIT] = TYPE(wait, NUMBER(wait, process), NUMBER(wait, cgroup), NUMBER(wait, file),
			      NUMBER(wait, cause), NUMBER(wait, thread), NUMBER(wait, waited),
			      NUMBER(wait, waits), NUMBER(wait, longest), NUMBER(wait, since),
			      NUMBER(wait, so_far)),
	[PCT_REC_WOKEN] = TYPE(woken, NUMBER(woken, thread), NUMBER(woken, time)),
};

/* Where the low @size bytes of a uint64_t start. */
static size_t low_bytes(size_t size)
{
	return htobe16(1) == 1 ? sizeof(uint64_t) - size : 0;
}

void print_text(FILE *out, const char *text)
{
	for (const unsigned char *at = (const void *)text; *at; at++)
		fprintf(out, (*at < 0x80 && isalnum(*at)) || strchr("/._-+:", *at) ? "%c" : "%%%02x",
			*at);
}

void answer_print(FILE *out, const void *records, size_t size)
{
	for (const char *at = records; at < (const char *)records + size;) {
		const struct pct_record *head = (const void *)at;

		fputs(types[head->type].word, out);
		for (const struct field *field = types[head->type].fields; field->key; field++) {
			uint64_t number = 0;

			memcpy((char *)&number + low_bytes(field->size), at + field->offset, field->size);
			if (number) {
				fprintf(out, " %s=%" PRIu64, field->key, number);
			} else if (!field->size && at[field->offset]) {
				fprintf(out, " %s=", field->key);
				print_text(out, at + field->offset);
			}
		}
		fputc('\n', out);
		at += head->size;
	}
}

/* Returns where the value ends in the record. */
static size_t scan_field(char *record, const struct type *type, char *word)
{
	const char *key = strsep(&word, "=");
	const struct field *field = type->fields;
	uint64_t number;
	char *to;

	while (field->key && strcmp(field->key, key))
		field++;
	if (!field->key || !word)
		errx(EXIT_FAILURE, "a record '%s' has no field '%s'", type->word, key);
	number = strtoull(word, NULL, 10);
	to = mempcpy(record + field->offset, (char *)&number + low_bytes(field->size), field->size);
	for (; !field->size && *word; word += *word == '%' ? 3 : 1)
		*to++ = *word == '%' ? strtol((char[]){ word[1], word[2], '\0' }, NULL, 16) : *word;
	return to - record;
}

size_t answer_scan(FILE *in, void *records)
{
	size_t used = 0, capacity = 0;
	char *line = NULL;

	while (getline(&line, &capacity, in) > 1) {
		char *record = (char *)records + used, *word = strtok(line, "\n ");
		struct pct_record *head = (void *)record;
		size_t type = sizeof(types) / sizeof(*types), end;

		while (--type && strcmp(types[type].word, word))
			;
		if (!type)
			errx(EXIT_FAILURE, "there is no record '%s'", word);
		end = types[type].size;
		memset(record, 0, end + capacity + 8);
		while ((word = strtok(NULL, "\n "))) {
			size_t field_end = scan_field(record, &types[type], word);

			end = MAX(end, field_end);
		}
		head->type = type;
		head->size = roundup(end + 1, 8);
		used += head->size;
	}
	free(line);
	return used;
}
