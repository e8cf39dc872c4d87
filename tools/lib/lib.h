/* SPDX-License-Identifier: GPL-2.0 */
/* General-purpose code for all parts of the tool. Nothing here knows about the page cache. */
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

#define __printf(string, first)	__attribute__((__format__(printf, string, first)))
#define __flatten		__attribute__((__flatten__))
#define __noinline		__attribute__((__noinline__))
#define __noreturn		__attribute__((__noreturn__))
/* For a pointer variable: calls free() on it when it goes out of scope. */
#define __autofree		__attribute__((__cleanup__(free_variable)))

static inline void free_variable(void *variable)
{
	free(*(void **)variable);
}

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define BIT(n)			(1U << (n))
#define container_of(ptr, type, member)	((type *)((char *)(ptr) - offsetof(type, member)))

/* The kernel's encoding of a device number, which differs from that of stat(2). */
#define KDEV(major, minor)	((uint32_t)(major) << 20 | (minor))
#define KDEV_MAJOR(dev)		((unsigned int)((dev) >> 20))
#define KDEV_MINOR(dev)		((unsigned int)((dev) & 0xfffff))

/* A number that is not known. An unknown string is NULL. */
#define UNKNOWN			UINT64_MAX

/* The sum becomes UNKNOWN if a term is, or if it overflows, as the sizes of sparse files can. */
static inline void add_known(uint64_t *sum, uint64_t amount)
{
	if (__builtin_add_overflow(*sum, amount, sum))
		*sum = UNKNOWN;
}

static inline uint64_t sub_or_zero(uint64_t a, uint64_t b)
{
	return a - MIN(a, b);
}

/* util.c: memory, pages, clocks, paths and lists. The x functions exit if memory runs out. */

void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length);
__printf(1, 0) char *xvasprintf(const char *format, va_list args);
__printf(1, 2) char *xasprintf(const char *format, ...);

static inline char *xstrdup_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

/* Frees the old *@text, and takes ownership of @with. */
static inline void replace_text(char **text, char *with)
{
	free(*text);
	*text = with;
}

/* In a variadic function: xasprintf() of its parameter @format and the arguments after it. */
#define format_varargs(format) ({		\
	va_list __args;				\
	char *__text;				\
						\
	va_start(__args, format);		\
	__text = xvasprintf(format, __args);	\
	va_end(__args);				\
	__text;					\
})

/* Returns @array, enlarged if necessary so that element @count exists. Updates *@capacity. */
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

/* Rounds up. */
uint64_t pages_in(uint64_t bytes);
/* In seconds, from CLOCK_MONOTONIC. */
double monotonic_time(void);
/* In milliseconds since 1970. */
uint64_t wall_time(void);

/* Returns the rest of @path after @dir, "" or "/...". Returns NULL if @path is outside @dir. */
const char *path_below(const char *path, const char *dir);
/* The inverse of path_below(). The caller frees the result. */
char *path_join(const char *dir, const char *rest);

/* A list that owns its strings. Like the other lists here, it is empty when zeroed. */
struct strlist {
	char **at;
	size_t count, capacity;
};

/* Appends @text, and takes ownership of it. */
void strlist_take(struct strlist *list, char *text);
/* @text may be NULL. */
bool strlist_has(const struct strlist *list, const char *text);
/* Also removes duplicates. */
void strlist_sort(struct strlist *list);
/* Returns "a, b and 3 more", with at most @max strings. The caller frees it. */
char *strlist_join(const struct strlist *list, size_t max);
void strlist_free(struct strlist *list);

struct pids {
	pid_t *at;
	size_t count, capacity;
};

void pids_add(struct pids *pids, pid_t pid);
bool pids_have(const struct pids *pids, pid_t pid);

/*
 * message.c: messages on standard error.
 *
 * A message is one line that names the thing, the cause and the next step. It is escaped for the
 * terminal, so file names can be passed as they are.
 */

/* Limits incomplete(), so that a tree of unreadable files does not bury the report. */
#define MAX_REASONS_SHOWN	10

enum status {
	STATUS_DONE = 0,
	STATUS_CHECK_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_UNMEASURED = 3,
};

__printf(1, 2) void note(const char *format, ...);

/* Prints only if PAGECACHETOP_DEBUG is set. It is for showing which code path a command took. */
__printf(1, 2) void debug(const char *format, ...);

/* These exit with STATUS_UNMEASURED, or with the status given to set_failure_status(). */
__printf(1, 2) __noreturn void fail(const char *format, ...);
__noreturn void fail_memory(void);
/* Fails if @error is EMFILE or ENFILE, so that a file is not mistaken for a missing one. */
void fail_if_out_of_descriptors(int error);
void set_failure_status(int status);

/* Exits with STATUS_USAGE, and points to the help of the command. */
__printf(1, 2) __noreturn void fail_usage(const char *format, ...);
void set_command_name(const char *name);

/* Marks reports as incomplete until reset_complete(). Prints each distinct reason once. */
__printf(1, 2) void incomplete(const char *format, ...);
bool is_complete(void);
void reset_complete(void);
/* Returns a reason given since the last reset, counting from 0, or NULL after the last. */
const char *incomplete_reason(size_t index);

/* Shows a status line, which the next message overwrites, if standard error is a terminal. */
__printf(1, 2) void progress(const char *format, ...);
void progress_end(void);
void progress_disable(void);
bool progress_is_shown(void);

/* Sends messages to @sink while the full-screen interface is up. NULL restores standard error. */
void divert_messages(void (*sink)(const char *text, bool fatal));

enum message_kind {
	MESSAGE_NOTE,
	MESSAGE_INCOMPLETE,
	MESSAGE_PROGRESS,
	MESSAGE_FAILURE,
};

/*
 * A helper process passes its messages to @relay, which must not return from MESSAGE_FAILURE.
 * The main process hands them to message_deliver().
 */
void relay_messages(void (*relay)(enum message_kind kind, const char *text));
void message_deliver(enum message_kind kind, const char *text);

/* Hashing. uthash is for tables that need deletion; the others use struct hashmap. */

#undef uthash_fatal
#define uthash_fatal(message)	fail("%s", message)

/* Also for uthash's _BYHASHVALUE macros, as its own function costs ten times as much. */
static inline unsigned int hash_number(uint64_t number)
{
	return number * 0x9e3779b97f4a7c15ULL >> 32;
}

/* Mixes @number into @hash. With 64 bits, accidental collisions are negligible. */
static inline uint64_t fingerprint(uint64_t hash, uint64_t number)
{
	hash = ((hash + 1) * 0xd6e8feb86659fd93ULL ^ number) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static inline uint64_t fingerprint_bytes(uint64_t hash, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = fingerprint(hash, (unsigned char)bytes[i]);
	return hash;
}

/* @text may be NULL. */
static inline uint64_t fingerprint_text(uint64_t hash, const char *text)
{
	return fingerprint(fingerprint_bytes(hash, text, strlen(text ?: "")), text ? 0x100 : 0x200);
}

/*
 * hashmap.c: maps 64-bit keys to values of a fixed size, and keeps them in insertion order. Unlike
 * uthash, it needs no allocation per entry, but it cannot delete. For a key that is not a number,
 * use its fingerprint.
 */
struct hashmap {
	size_t value_size;	/* may be 0, for a set */
	size_t count;
	bool was_added;		/* by the last hashmap_get() */
	char *entries;
	uint32_t *slots;
	size_t capacity, nr_slots;
};

#define HASHMAP_OF(type)	{ .value_size = sizeof(type) }

/* Adds a zeroed value if @key is new. Any call can move all values. */
void *hashmap_get(struct hashmap *map, uint64_t key);
/* Returns NULL if @key is absent. */
void *hashmap_find(const struct hashmap *map, uint64_t key);
/* Uses it as a plain array: adds a value that is not zeroed. Do not mix this with keys. */
void *hashmap_append(struct hashmap *map);
/* Optional: makes room for @count entries at once. */
void hashmap_reserve(struct hashmap *map, size_t count);
/* Frees the entries. The map can be used again. */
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

/* args.c: one table of options drives both the parser and the help. */

/* A table ends with an entry whose @usage is NULL. */
struct arg {
	const char *usage;	/* such as "-d, --delay SECONDS" or "--by file|dir" */
	const char *help;	/* at most 54 columns */

	/* Set one of these. It receives the value, and selects how the value is parsed. */
	bool *flag;
	const char **text;
	const char **file;
	uint64_t *count, *size;
	double *factor, *seconds;
	struct strlist *strings;	/* for an option that can be repeated */
	struct pids *pids;		/* likewise */
	unsigned int *choice;		/* the index of the alternative in @usage */

	uint64_t min, max;	/* limits for @count; a @max of 0 means no limit */
	void (*then)(void);	/* optional: called after the value is stored, with optarg set */
};

/* For a function that returns a table of options that point into its parameter. */
#define static_copy(args) ({ static struct arg kept[ARRAY_SIZE(args)]; memcpy(kept, args, sizeof(kept)); })

struct syntax {
	const char *about;	/* the help text that precedes the options */
	const struct arg *tables[6];
	bool runs_command;	/* stop at the first argument that is not an option */
};

/* Exits on a usage error. For --help, prints @about and the options, and returns false. */
bool parse_args(int argc, char **argv, const struct syntax *syntax);

/* extents.c: ranges of bytes or pages in a file. */

/* @end is exclusive. */
struct extent {
	uint64_t first, end;
};

#define WHOLE_FILE	((struct extent){ 0, UINT64_MAX })

/* Sorted extents that neither overlap nor touch. */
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

/* The pages that overlap @bytes. */
static inline struct extent extent_pages(struct extent bytes)
{
	const uint64_t first = bytes.first / page_size();

	return (struct extent){ first, extent_length(bytes) ? pages_in(bytes.end) : first };
}

/* How many bytes of a file of @size bytes lie in @pages, which must be within the file. */
static inline uint64_t bytes_in_pages(struct extent pages, uint64_t size)
{
	if (!extent_length(pages))
		return 0;
	return MIN(pages.end * page_size(), size) - pages.first * page_size();
}

/* @extent may be empty. It must not start before the last extent of @set. */
void extents_add(struct extents *set, struct extent extent);
uint64_t extents_length(const struct extents *set);
/* These overwrite @result, which must be neither @a nor @b. */
void extents_intersect(struct extents *result, const struct extents *a, const struct extents *b);
void extents_subtract(struct extents *result, const struct extents *a, const struct extents *b);
void extents_free(struct extents *set);

/* files.c: text files, and descriptors. */

/*
 * These return the whole file, NUL-terminated, for the caller to free. @length may be NULL.
 * On failure they return NULL and set errno, to EFBIG if the file has more than @max bytes.
 */
char *read_file(const char *path, size_t max, size_t *length);
char *read_and_close(int fd, size_t max, size_t *length);
/* The same with a formatted path and no size limit, for /proc and /sys. */
__printf(1, 2) char *read_kernel_file(const char *format, ...);
/* Does one write(2) to an existing file. Returns 0 or a negative errno. */
int write_file(const char *path, const char *text);
void raise_open_file_limit(void);
/* As send(2) and recv(2). They also pass @fd unless it is -1, and set *@fd if one arrives. */
ssize_t send_with_fd(int socket, const void *bytes, size_t size, int fd, int flags);
ssize_t receive_with_fd(int socket, void *bytes, size_t size, int *fd);

/* Finds the number after @key at the start of a line, as in meminfo. @text may be NULL. */
bool find_key_value(const char *text, const char *key, uint64_t *value);

#define LINE_BYTES_MAX	(1 << 20)

/* Reads a file that people may have edited, line by line. Any error is fatal. */
struct lines {
	const char *name;
	FILE *file;
	char end;		/* the line terminator */
	const char *about_nul;	/* optional: advice to append to the error for a NUL byte */
	uint64_t number;	/* of the line that was read last */
	char *text;
};

/* "-" is standard input. If @end is a newline, a BOM and carriage returns are dropped. */
void lines_open(struct lines *lines, const char *path, char end);
/* Returns the next line, which is valid until the next call, or NULL at the end. */
char *lines_next(struct lines *lines);
void lines_close(struct lines *lines);
/* As fail(), with the file name and the line number in front. */
__printf(2, 3) __noreturn void lines_fail(const struct lines *lines, const char *format, ...);

/* sort.c: sorts keys, each of which carries the index of the caller's element. */

struct sort_item {
	union {
		uint64_t number;
		const char *text;
	};
	size_t index;
};

/* Ascending and stable, in linear time. */
void sort_by_number(struct sort_item *items, size_t count);
/* Returns the first of the sorted @items that has @number, or NULL. */
struct sort_item *find_number(struct sort_item *items, size_t count, uint64_t number);
/* In strcmp() order with NULL last, and then by index. */
void sort_by_text(struct sort_item *items, size_t count);

/*
 * text.c: escapes and shortens names, which can contain any byte.
 *
 * A byte that the output format cannot carry is written as \xHH. A backslash is written as \x5c
 * only if it would otherwise read as such an escape. So different names stay different, and
 * systemd's \x2d stays readable.
 */

/* The byte order mark that some editors put at the start of a file. */
#define UTF8_BOM	"\xef\xbb\xbf"

static inline char *skip_bom(char *text)
{
	return strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? text : text + strlen(UTF8_BOM);
}

enum text_style {
	TEXT_ASCII,	/* for a terminal that may not support UTF-8 */
	TEXT_UTF8,	/* for a terminal that does */
	TEXT_JSON,	/* a JSON string, with its quotes */
	TEXT_CSV,	/* a cell, quoted if necessary, that no spreadsheet takes for a formula */
	TEXT_LABEL,	/* the value of a Prometheus label, with its quotes */
};

/* The most that text_escape() writes for a name of @length bytes. */
#define TEXT_ESCAPED_MAX(length)	(6 * (size_t)(length) + 4)

/* Returns the end of the output, which is not NUL-terminated. */
char *text_escape(char *to, const char *name, enum text_style style);
/* Undoes TEXT_UTF8 or TEXT_ASCII, in place. Returns @text. */
char *text_unescape(char *text);
/* Escapes @name for the user's terminal. The caller frees the result. */
char *text_printable(const char *name);
/* Loads the user's character set, if that has not been done. */
void text_use_locale(void);

/* These take printable text in the locale's encoding. Widths are in terminal columns. */
int text_width(const char *text);
/* Returns the length in bytes of the longest prefix that fits in @width. */
size_t text_prefix(const char *text, int width);
/* Replaces the middle of @text with @ellipsis if it is too wide. The caller frees the result. */
char *text_shorten(const char *text, int width, const char *ellipsis);
/* Abbreviates container IDs and pod UIDs in place, with "*". If @is_file, spares the base name. */
void shorten_ids(char *text, bool is_file);

/* units.c: numbers as people type and read them. A parser returns NULL, or an error message. */

/* The buffer size for the format_ functions. */
#define NUMBER_MAX	32

/* 4096, 512M, 512MiB, 0.5g, 512 MB. As in /proc/meminfo, every unit is a power of 1024. */
const char *parse_size(const char *text, uint64_t *bytes);
/* 0.9 or 90% */
const char *parse_factor(const char *text, double *factor);
/* 2, 0.5, 2s, 500ms, 10m, 2h or 7d */
const char *parse_seconds(const char *text, double *seconds);
const char *parse_count(const char *text, uint64_t *count);

/* 512B, 74.4M. This and the next three return @to. */
char *format_size(char *to, uint64_t bytes);
/* As format_size(), or the plain number if @exact. */
char *format_bytes(char *to, uint64_t bytes, bool exact);
/* 40us, 12.5ms, 3.20s */
char *format_duration(char *to, uint64_t nanoseconds);
/* 0, 0.0125, 3.2: seconds, truncated to microseconds. */
char *format_seconds(char *to, uint64_t nanoseconds);
/* Faster than sprintf(). Returns the end of the digits, which are not NUL-terminated. */
char *format_count(char *to, uint64_t count);

/* timestamp.c: times as people type and read them. In the tool they are milliseconds since 1970. */

#define TIMESTAMP_MAX	32

struct timestamp_context {
	uint64_t now;		/* for "10m ago" and "yesterday" */
	/* A time that lacks its date or year means the last such time up to @latest... */
	uint64_t latest;
	/* ...or, if @earliest is not 0, the first such time from @earliest on. */
	uint64_t earliest;
	bool is_end;		/* it ends a span, so "now/d" is the end of the day */
};

/* Accepts the forms that pagecachetop(8) lists. Returns NULL, or an error message. */
const char *parse_timestamp(const char *text, const struct timestamp_context *context,
			    uint64_t *when);
/* 2026-03-01 14:05:30, in local time. Returns @to. */
char *format_timestamp(char *to, uint64_t when);

/*
 * write-guard.c: keeps the tool killable while it is blocked in a write.
 *
 * The tool blocks termination signals and reads them from a signalfd, so they cannot interrupt a
 * write to a full pipe. If one has arrived and a guarded write stays blocked for a few seconds,
 * the signal gets its default action.
 */

/* Declares the termination signals that the caller is about to block. */
void write_guard_signals(const sigset_t *signals);
/* Records that such a signal was read, and so is no longer pending. */
void write_guard_remember(int number);
/* Call these around each write that can block. */
void write_guard_begin(void);
void write_guard_end(void);

#endif
