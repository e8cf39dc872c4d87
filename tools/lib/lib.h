/* SPDX-License-Identifier: GPL-2.0 */
/* What any part of the tool may use. Nothing here knows about the page cache. */
#ifndef PAGECACHETOP_LIB_H
#define PAGECACHETOP_LIB_H

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>
#include <uthash.h>

/* util.c: small things that every file needs. An x function ends the tool if memory runs out. */

#define __printf(string, first)	__attribute__((__format__(printf, string, first)))
#define __flatten		__attribute__((__flatten__))
#define __noinline		__attribute__((__noinline__))
#define __noreturn		__attribute__((__noreturn__))

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define container_of(pointer, type, member)	((type *)((char *)(pointer) - offsetof(type, member)))
#define BIT(n)			(1U << (n))

/* The kernel's encoding of a device number, which is not that of stat(2). */
#define KDEV(major, minor)	((uint32_t)(major) << 20 | (minor))
#define KDEV_MAJOR(dev)		((unsigned int)((dev) >> 20))
#define KDEV_MINOR(dev)		((unsigned int)((dev) & 0xfffff))

/* A number that is not known. Text that is not known is NULL. */
#define UNKNOWN			UINT64_MAX

/* A sum too large to hold, as of sparse files, is not known either. */
static inline void add_known(uint64_t *sum, uint64_t amount)
{
	if (__builtin_add_overflow(*sum, amount, sum))
		*sum = UNKNOWN;
}

/* What fail_memory() does. It must not return, nor allocate. */
extern void (*on_no_memory)(void);
__noreturn void fail_memory(void);

void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
char *xstrdup(const char *text);
__printf(1, 0) char *xvasprintf(const char *format, va_list args);
__printf(1, 2) char *xasprintf(const char *format, ...);

/* Makes room for element @count of an array that has room for *@capacity. */
static inline void *grow(void *array, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity)
		return array;
	*capacity = MAX(2 * count, 16);
	return xreallocarray(array, *capacity, size);
}

extern uint64_t page_bytes;

static inline uint64_t page_size(void)
{
	return page_bytes;
}

static inline uint64_t pages_to_bytes(uint64_t pages)
{
	return pages == UNKNOWN ? UNKNOWN : pages * page_size();
}

/* The pages that @bytes span. */
uint64_t pages_in(uint64_t bytes);
/* Seconds on a clock that never steps. */
double monotonic_time(void);
/* Milliseconds since 1970. */
uint64_t wall_time(void);

/* What follows @dir in @path: "" or "/...". NULL if @path is not at or under @dir. */
const char *path_below(const char *path, const char *dir);

/* @dir followed by @rest, which is as path_below() gives it. The caller frees it. */
char *path_join(const char *dir, const char *rest);

/*
 * message.c
 *
 * One line on standard error: the thing, the cause and the next step. The text
 * is made safe for a terminal, so file names can go in as they are.
 */

/* A tree of unreadable files must not bury the report. */
#define MAX_REASONS_SHOWN	10

enum status {
	STATUS_DONE = 0,
	STATUS_CHECK_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_UNMEASURED = 3,
};

__printf(1, 2) void note(const char *format, ...);

/* Says which way a command has taken, but only if PAGECACHETOP_DEBUG is set. */
__printf(1, 2) void debug(const char *format, ...);

/* Exits with STATUS_UNMEASURED, or with what set_failure_status() chose. */
__printf(1, 2) __noreturn void fail(const char *format, ...);
/* Returns unless the errno @error says so. */
void fail_if_out_of_descriptors(int error);
void set_failure_status(int status);

/* Exits with STATUS_USAGE, and points to the help of the command. */
__printf(1, 2) __noreturn void fail_usage(const char *format, ...);
void set_command_name(const char *name);

/* Says what was lost, once. Reports are marked as not complete until reset_complete(). */
__printf(1, 2) void incomplete(const char *format, ...);
bool is_complete(void);
void reset_complete(void);
/* The texts of those since then, from 0. NULL after the last. */
const char *incomplete_reason(size_t index);

/* A line that the next one, or any message, overwrites. Only a terminal gets it. */
__printf(1, 2) void progress(const char *format, ...);
void progress_end(void);
void progress_disable(void);
bool progress_is_shown(void);

/* While the screen is in use, @sink takes the messages. NULL ends that. */
void divert_messages(void (*sink)(const char *text, bool fatal));

enum message_kind {
	MESSAGE_NOTE,
	MESSAGE_INCOMPLETE,
	MESSAGE_PROGRESS,
	MESSAGE_FAILURE,
};

/* In a helper process, @relay takes every message. It does not return from a failure. */
void relay_messages(void (*relay)(enum message_kind kind, const char *text));
/* Where they arrive, this does what the helper meant. */
void message_deliver(enum message_kind kind, const char *text);

/* hash: uthash, ending the tool as an x function does if memory runs out. */

#undef uthash_fatal
#define uthash_fatal(message)	fail("%s", message)

/* For the _BYHASHVALUE macros: uthash's own function costs ten times as much. */
static inline unsigned int hash_number(uint64_t number)
{
	return number * 0x9e3779b97f4a7c15ULL >> 32;
}

/* Goes on from @hash. With 64 bits, two are as good as never the same by chance. */
static inline uint64_t fingerprint(uint64_t hash, uint64_t number)
{
	hash = ((hash + 1) * 0xd6e8feb86659fd93ULL ^ number) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* @text may be NULL. */
static inline uint64_t fingerprint_text(uint64_t hash, const char *text)
{
	for (const char *at = text; at && *at; at++)
		hash = fingerprint(hash, (unsigned char)*at);
	return fingerprint(hash, text ? 0x100 : 0x200);
}

/*
 * hashmap.c: values of one size by a 64-bit key, in the order in which they were added. Unlike
 * uthash it allocates nothing for each entry, and cannot delete one. To look up anything else than
 * a number, use its fingerprint().
 */
struct hashmap {
	size_t value_size;	/* may be 0, for a set */
	size_t count;
	bool was_added;		/* by the last hashmap_get() */
	char *entries;
	uint32_t *slots;
	size_t nr_slots;
};

#define HASHMAP_OF(type)	{ .value_size = sizeof(type) }

/* Adds a zeroed value if there is none. That may move all values. */
void *hashmap_get(struct hashmap *map, uint64_t key);
/* NULL if there is none. */
void *hashmap_find(const struct hashmap *map, uint64_t key);
/* Optional: makes room for @count entries at once. */
void hashmap_reserve(struct hashmap *map, size_t count);
/* Frees its memory. It can be used again. */
void hashmap_clear(struct hashmap *map);

/* Returns false if @map had @key already. */
static inline bool hashmap_add(struct hashmap *map, uint64_t key)
{
	hashmap_get(map, key);
	return map->was_added;
}

static inline size_t hashmap_entry_size(const struct hashmap *map)
{
	return sizeof(uint64_t) + roundup(map->value_size, sizeof(uint64_t));
}

static inline void *hashmap_at(const struct hashmap *map, size_t position)
{
	return map->entries + position * hashmap_entry_size(map) + sizeof(uint64_t);
}

static inline uint64_t hashmap_key(const struct hashmap *map, size_t position)
{
	return ((const uint64_t *)hashmap_at(map, position))[-1];
}

/* words.c: a list of strings, which it owns. */

/* Start from zero. */
struct strlist {
	char **at;
	size_t count, capacity;
};

/* Takes @word over. */
void strlist_take(struct strlist *words, char *word);
bool strlist_has(const struct strlist *words, const char *word);
/* Also drops those that repeat. */
void strlist_sort(struct strlist *words);
/* The first @most, with commas, and how many more there are. The caller frees it. */
char *strlist_join(const struct strlist *words, size_t most);
void strlist_free(struct strlist *words);

/* args.c: a command's options as one table, which drives both their reading and their help. */

/* Start from zero. */
struct pids {
	pid_t *at;
	size_t count, capacity;
};

void pids_add(struct pids *pids, pid_t pid);
bool pids_have(const struct pids *pids, pid_t pid);

/* A table of them ends with one that has no usage. */
struct arg {
	const char *usage;	/* as "-d, --delay SECONDS" or "--by file|dir" */
	const char *help;	/* at most 54 columns */

	/* Where it goes, which also says how it is read. */
	bool *flag;
	const char **text;
	const char **file;
	uint64_t *count, *size;
	double *factor, *seconds;
	struct strlist *strings;/* these two take one more each time */
	struct pids *pids;
	unsigned int *choice;	/* the place of one of those in the usage */

	uint64_t min, max;	/* of a count; a @max of 0 is none */
	/* Optional: called once it is stored, with optarg still set. */
	void (*then)(void);
};

struct syntax {
	const char *about;	/* the lines of the help before the options */
	const struct arg *tables[6];
	bool runs_command;	/* the options end at the first word that is none */
};

/* Ends the tool if one is wrong. Returns false if it has printed the help, up to the options. */
bool parse_args(int argc, char **argv, const struct syntax *syntax);

/* extents.c: parts of a file. */

/* From @first up to, but without, @end. */
struct extent {
	uint64_t first, end;
};

#define WHOLE_FILE	((struct extent){ 0, UINT64_MAX })

/* In order, with a gap between any two. Start from zero. */
struct extents {
	struct extent *at;
	size_t count, capacity;
};

static inline struct extent extent_intersect(struct extent a, struct extent b)
{
	const uint64_t first = MAX(a.first, b.first);

	return (struct extent){ first, MAX(first, MIN(a.end, b.end)) };
}

static inline uint64_t extent_length(struct extent extent)
{
	return extent.end - extent.first;
}

/* The pages that have any of @bytes. */
static inline struct extent extent_pages(struct extent bytes)
{
	const uint64_t first = bytes.first / page_size();

	return (struct extent){ first, extent_length(bytes) ? pages_in(bytes.end) : first };
}

/* How much of a file of @size bytes lies in @pages, which it spans. */
static inline uint64_t bytes_in_pages(struct extent pages, uint64_t size)
{
	return extent_length(pages) ?
		       MIN(pages.end * page_size(), size) - pages.first * page_size() :
		       0;
}

/* It must not start before the last one. It may be empty. */
void extents_add(struct extents *set, struct extent extent);
uint64_t extents_length(const struct extents *set);
/* These replace what @result had. It is neither of the others. */
void extents_intersect(struct extents *result, const struct extents *a, const struct extents *b);
void extents_subtract(struct extents *result, const struct extents *a, const struct extents *b);
void extents_free(struct extents *set);

/* files.c: small text files, as those of /proc and /sys. */

/* All of a file and a NUL, for the caller to free. NULL with errno, EFBIG past @max. */
char *read_file(const char *path, size_t max, size_t *length);
char *read_and_close(int fd, size_t max, size_t *length);
/* One write(2) to a file that exists. Returns 0 or a negative errno. */
int write_file(const char *path, const char *text);

/* Raises the limit on descriptors as far as it goes. */
void raise_open_file_limit(void);

/* The number after @key at the start of a line, as in meminfo and memory.stat. */
bool find_key_value(const char *text, const char *key, uint64_t *value);

/* lines.c: reads a file that people may have edited, a line at a time. A problem ends the tool. */

#define LINE_BYTES_MAX	(1 << 20)

struct lines {
	const char *name;
	FILE *file;
	char end;
	const char *about_nul;	/* optional: what to say of a NUL inside a line */
	uint64_t number;	/* of the last line that was read */
	char *text;
};

/*
 * "-" is standard input. If @end is a newline, a BOM and each line's carriage return are dropped.
 */
void lines_open(struct lines *lines, const char *path, char end);
/* The next line, which may be empty, or NULL. It lasts until the next call. */
char *lines_next(struct lines *lines);
void lines_close(struct lines *lines);

/* Names the file and the line. */
__printf(2, 3) __noreturn void lines_fail(const struct lines *lines, const char *format, ...);

/* shorten.c: printable text in the locale's encoding, measured in the cells of a terminal. */

int text_width(const char *text);

/* The bytes at the start of @text that fill no more than @width cells. */
size_t text_prefix(const char *text, int width);

/* @text in at most @width cells, with @ellipsis for its middle. The caller frees it. */
char *text_shorten(const char *text, int width, const char *ellipsis);

/* Cuts each container's id and pod's UID in @text to its start and a "*", but in a file's own name. */
void shorten_ids(char *text, bool is_file);

/* sort.c */

struct sort_item {
	union {
		uint64_t number;
		const char *text;
	};
	size_t index;
};

/* Ascending and stable, in time that is linear in @count. */
void sort_by_number(struct sort_item *items, size_t count);
/* The first of the sorted @items that has @number, or NULL. */
struct sort_item *find_number(struct sort_item *items, size_t count, uint64_t number);
/* By bytes, with NULL last; then by index. */
void sort_by_text(struct sort_item *items, size_t count);

/*
 * text.c
 *
 * A name is any bytes that its owner chose. These keep it text wherever it goes.
 *
 * A byte that the format cannot carry is written as \xHH. A backslash stays as
 * it is, unless it would read as such an escape: then it is \x5c. So different
 * names stay different, and systemd's \x2d stays readable.
 */

/* What some editors put at the start of a file. */
#define UTF8_BOM	"\xef\xbb\xbf"

static inline char *skip_bom(char *text)
{
	return strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? text : text + strlen(UTF8_BOM);
}

enum text_style {
	TEXT_ASCII,	/* for a terminal that may not know UTF-8 */
	TEXT_UTF8,	/* for one that does */
	TEXT_JSON,	/* a string, with its quotes */
	TEXT_CSV,	/* a cell, quoted if need be, and never a formula */
	TEXT_LABEL,	/* the value of a Prometheus label, with its quotes */
};

/* The most that text_escape() writes for a name of @length bytes. */
#define TEXT_ESCAPED_MAX(length)	(6 * (size_t)(length) + 4)

/* @name has a NUL at @length and none before. Returns the end of the text, with no NUL. */
char *text_escape(char *to, const char *name, size_t length, enum text_style style);

/* Undoes TEXT_UTF8 or TEXT_ASCII, in place. Returns @text. */
char *text_unescape(char *text);

/* @name for the user's terminal. The caller frees it. */
char *text_printable(const char *name);

/* Loads the user's character set, once. It is too slow to do on every run. */
void text_use_locale(void);

/* units.c: numbers as people type and read them. A parser returns NULL, or what is wrong. */

/* Room for anything that a format_ function writes. */
#define NUMBER_MAX	32

/* 4096, 512M, 512MiB, 0.5g, 512 MB. As in /proc/meminfo, every unit is a power of 1024. */
const char *parse_size(const char *text, uint64_t *bytes);
/* 0.9 or 90% */
const char *parse_factor(const char *text, double *factor);
/* 2, 0.5, 2s, 500ms, 10m, 2h or 7d */
const char *parse_seconds(const char *text, double *seconds);
const char *parse_count(const char *text, uint64_t *count);

/* 512B, 74.4M. Returns @to. */
char *format_size(char *to, uint64_t bytes);
/* The same, or all of its digits if @exact. */
char *format_bytes(char *to, uint64_t bytes, bool exact);
/* 40us, 12.5ms, 3.20s. Returns @to. */
char *format_duration(char *to, uint64_t nanoseconds);
/* As seconds, to the microsecond below: 0, 0.0125, 3.2. Returns @to. */
char *format_seconds(char *to, uint64_t nanoseconds);
/* Returns the end of the digits, with no NUL. */
char *format_count(char *to, uint64_t count);

/* when.c: points in time as people type and read them. They are milliseconds since 1970. */

#define TIMESTAMP_MAX	32

struct timestamp_context {
	uint64_t now;		/* for "10m ago" and "yesterday" */
	/* A time without its date or year is the last such time up to this... */
	uint64_t latest;
	/* ...or if this is not 0, the first such time from this on. */
	uint64_t earliest;
	bool is_end;		/* of a span, so that "now/d" is the end of the day */
};

/* Takes the forms that pagecachetop(8) lists. Returns NULL, or what is wrong. */
const char *parse_timestamp(const char *text, const struct timestamp_context *context, uint64_t *when);

/* 2026-03-01 14:05:30, in local time. Returns @to. */
char *format_timestamp(char *to, uint64_t when);

/*
 * write-guard.c
 *
 * While the tool takes its signals as input, none can end a write that blocks.
 * If a reader takes nothing for a few seconds, a signal that asks to end then
 * has its default effect.
 */

/* These signals, which ask to end, are blocked from now on. */
void write_guard_signals(const sigset_t *ending);
/* One of them was taken, and the last report is on its way. */
void write_guard_remember(int number);

/* Around each write that can block. */
void write_guard_begin(void);
void write_guard_end(void);

#endif
