// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <iconv.h>
#include <json.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "labels/labels.h"
#include "source/channel.h"
#include "properties.h"

static const unsigned char *input;
static size_t input_size;

static void broken(const char *condition, int line)
{
	fprintf(stderr, "# properties.c:%d: %s does not hold for:", line, condition);
	for (size_t i = 0; i < input_size; i++)
		fprintf(stderr, " %02x", input[i]);
	fputc('\n', stderr);
	abort();
}

#define hold(condition) ((condition) ? (void)0 : broken(#condition, __LINE__))

/* A copy with no byte to spare, so that ASan sees a read past it. */
static void *take_bytes(const void *data, size_t size)
{
	input = data;
	input_size = size;
	return memcpy(malloc(size ?: 1), data, size);
}

static char *take_string(const void *data, size_t size)
{
	input = data;
	input_size = size;
	return strndup(data, size);
}

static bool is_near(long double value, long double exact, long double slack)
{
	/* Room for a few roundings to the 53 bits of a double. */
	return fabsl(value - exact) <= slack + exact * 1e-15L;
}

/* The C library is the witness for the number, and the last letters for the unit. */
bool hold_numbers(const void *data, size_t size)
{
	long double number, scale = 1;
	char *text = take_string(data, size), *unit;
	bool is_size, is_factor;
	uint64_t whole;
	double real;

	number = strtold(text, &unit);
	unit += strspn(unit, " \t");
	is_size = !parse_size(text, &whole);
	if (is_size) {
		const char *letters = "KMGTPE", *letter = strchr(letters, toupper(*unit) ?: '-');

		for (; letter && letter >= letters; letter--)
			scale *= 1024;
		hold(is_near(whole, number * scale, scale > 1));
	}
	is_factor = !parse_factor(text, &real);
	if (is_factor)
		hold(real >= 0 && is_near(real, *unit == '%' ? number / 100 : number, 0));
	if (!parse_seconds(text, &real))
		hold(real >= 0 && is_near(real, *unit == 'm' ? number / 1000 : number, 0));
	if (!parse_count(text, &whole))
		hold(!*unit && whole == number);
	free(text);
	return is_size || is_factor;
}

/* Reads all that channel.h promises, in a copy of only this record. */
static void use_record(const struct pct_record *head)
{
	union any_record *as = memcpy(malloc(head->size), head, head->size);

	switch (head->type) {
	case PCT_REC_FS:
		hold(strlen(as->fs.fstype) < sizeof(as->fs.fstype));
		hold(!as->fs.name[as->fs.name_len]);
		break;
	case PCT_REC_INODE:
		hold(!as->inode.name[as->inode.name_len]);
		break;
	case PCT_REC_CGROUP:
		hold(!as->cgroup.name[as->cgroup.name_len]);
		break;
	case PCT_REC_FILE:
		hold(!as->file.name[as->file.name_len]);
		break;
	case PCT_REC_LINK:
		hold(!as->link.name[as->link.name_len]);
		break;
	case PCT_REC_LAYER:
		hold(!as->layer.name[as->layer.name_len]);
		break;
	case PCT_REC_TASK:
		hold(strlen(as->task.comm) < sizeof(as->task.comm));
		break;
	case PCT_REC_COUNTS:
		hold(head->size >= sizeof(as->counts) && as->counts.cause < PCT_NR_CAUSES);
		break;
	case PCT_REC_WAIT:
		hold(head->size >= sizeof(as->wait) && as->wait.cause != PCT_WAIT_NONE &&
		     as->wait.cause < PCT_NR_WAITS);
		break;
	case PCT_REC_WOKEN:
		hold(head->size >= sizeof(struct pct_woken_record));
		break;
	case PCT_REC_CHARGE:
		hold(head->size >= sizeof(struct pct_charge_record));
		break;
	default:
		hold(head->type == PCT_REC_RANGE && head->size >= sizeof(struct pct_range_record));
	}
	free(as);
}

bool hold_records(const void *data, size_t size)
{
	char *buffer = take_bytes(data, size);
	struct records records = records_in(buffer, size);
	const struct pct_record *head;
	size_t offset = 0;

	while ((head = records_try_next(&records))) {
		hold((const char *)head == buffer + offset && head->size && !(head->size % 8));
		offset += head->size;
		hold(offset <= size);
		use_record(head);
	}
	hold(records.at == buffer + offset);
	free(buffer);
	return offset && offset == size;
}

char *baseline_text(const struct baseline *baseline)
{
	int fd = memfd_create("baseline", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd), *text;

	baseline_save(baseline, path);
	text = read_file(path, BASELINE_FILE_MAX, NULL);
	close(fd);
	free(path);
	return text;
}

bool baselines_equal(const struct baseline *a, const struct baseline *b)
{
	return a->scope == b->scope && !memcmp(a->figures, b->figures, sizeof(a->figures));
}

bool hold_baseline(const void *data, size_t size)
{
	char *text = take_bytes(data, size), *problem;
	struct baseline first, second;

	problem = baseline_parse(text, size, &first);
	free(text);
	if (problem) {
		hold(*problem && !strchr(problem, '\n'));
		free(problem);
		return false;
	}
	hold(first.scope < NR_SCOPES);
	for (int i = 0; i < NR_BASELINE_FIGURES; i++)
		hold(llabs(first.figures[i]) < BASELINE_FIGURE_LIMIT);
	text = baseline_text(&first);
	hold(!baseline_parse(text, strlen(text), &second) && baselines_equal(&first, &second));
	free(text);
	return true;
}

/* iconv is the witness that @text is UTF-8. */
static void hold_harmless(char *text, uint32_t highest)
{
	static iconv_t converter;
	size_t left = strlen(text), room = 4 * (left + 1);
	uint32_t *codes = xcalloc(left + 1, 4);
	char *to = (char *)codes;

	converter = converter ?: iconv_open("WCHAR_T", "UTF-8");
	hold(iconv(converter, &text, &left, &to, &room) == 0);
	for (const uint32_t *code = codes; *code; code++) {
		hold(*code >= ' ' && *code <= highest && (*code < 0x7f || *code > 0x9f));
		hold((*code < 0x2028 || *code > 0x202e) && (*code < 0xd800 || *code > 0xdfff));
	}
	free(codes);
}

/* Undoes \xHH, which never stands for printable ASCII other than the backslash. */
static bool unescapes_to(const char *text, const char *name)
{
	for (; *text; name++) {
		bool is_hex = !strncmp(text, "\\x", 2) && isxdigit((unsigned char)text[2]) &&
			      isxdigit((unsigned char)text[3]);
		int byte = is_hex ? strtol((char[]){ text[2], text[3], 0 }, NULL, 16) : 0;

		is_hex = is_hex && (byte < ' ' || byte > '~' || byte == '\\');
		if (!*name || *name != (is_hex ? (char)byte : *text))
			return false;
		text += is_hex ? 4 : 1;
	}
	return !*name;
}

/* The strings of a Prometheus label are also those of JSON, so json-c reads both. */
static void hold_string(const char *text, const char *name)
{
	json_tokener *tokener = json_tokener_new();
	json_object *string;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	string = json_tokener_parse_ex(tokener, text, strlen(text) + 1);
	hold(json_object_is_type(string, json_type_string));
	hold(unescapes_to(json_object_get_string(string), name));
	json_object_put(string);
	json_tokener_free(tokener);
}

static void hold_cell(char *cell, const char *name)
{
	char *from = cell + 1, *to = cell;

	if (*cell == '"') {
		for (; *from != '"' || *++from == '"'; *to++ = *from++)
			hold(*from);
		hold(!*from);
		*to = '\0';
	} else {
		hold(!strpbrk(cell, "\",;"));
	}
	hold(!strspn(cell + strspn(cell, " "), "=+-@"));
	hold(unescapes_to(cell + !!strspn(name + strspn(name, " "), "=+-@"), name));
}

bool hold_text(const void *data, size_t size)
{
	char *name = take_string(data, size);
	size_t length = strlen(name);
	bool escaped = false;

	for (enum text_style style = TEXT_ASCII; style <= TEXT_LABEL; style++) {
		char *text = malloc(TEXT_ESCAPED_MAX(length) + 1);

		*text_escape(text, name, style) = '\0';
		hold_harmless(text, style == TEXT_ASCII ? '~' : 0x10ffff);
		escaped |= style == TEXT_UTF8 && strcmp(text, name);
		if (style == TEXT_LABEL)
			for (const char *at = text; (at = strchr(at, '\\')); at += 2)
				hold(at[1] == '\\' || at[1] == '"' || at[1] == 'n');
		if (style == TEXT_JSON || style == TEXT_LABEL)
			hold_string(text, name);
		else if (style == TEXT_CSV)
			hold_cell(text, name);
		else
			hold(unescapes_to(text, name));
		free(text);
	}
	free(name);
	return escaped;
}

static enum outcome any_outcome(uint32_t xid)
{
	return xid % 4;
}

bool hold_catalog(const void *data, size_t size)
{
	char *map = take_bytes(data, size), *page = calloc(PG_PAGE_BYTES, 1);
	struct hashmap rows;
	bool named = false;

	catalog_mapped(map, size, 1259);
	size = MIN(size, PG_PAGE_BYTES / 2);
	memcpy(page, data, size);
	memcpy(page + PG_PAGE_BYTES - size, data, size);
	rows = catalog_parse(page, PG_PAGE_BYTES, any_outcome);
	for (size_t i = 0; i < rows.count; i++) {
		const struct catalog_row *row = hashmap_at(&rows, i);

		hold(strnlen(row->name, sizeof(row->name)) < sizeof(row->name));
		hold(!*row->name || row->oid == hashmap_key(&rows, i));
		named |= *row->name;
	}
	hashmap_clear(&rows);
	free(page);
	free(map);
	return named;
}
