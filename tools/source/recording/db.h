/* SPDX-License-Identifier: GPL-2.0 */
/* The SQLite file of a recording. schema.sql has its tables. */
#ifndef PAGECACHETOP_DB_H
#define PAGECACHETOP_DB_H

#include "model/needs.h"

/* The longest time that one recorded curve covers, unless an interval is longer. */
#define CURVE_SECONDS	60

/*
 * db.c: a thin wrapper of SQLite. A reader exits on any error. The writer keeps the first error,
 * and skips all statements until db_end().
 */

struct sqlite3;
struct query;

struct db {
	const char *path;
	struct sqlite3 *handle;
	struct query *queries;
	bool keeps_errors;
	int error;		/* SQLite's code, or 0 */
	bool is_damaged;	/* stays set until it is opened again */
	char why[160];
};

/* A number (UNKNOWN is stored as NULL), or a text, which is stored escaped. */
struct value {
	uint64_t number;
	const char *text;
};

#define NUMBER(n)	((struct value){ (n), NULL })
#define TEXT(t)		((struct value){ UNKNOWN, (t) })
#define PAGES(bytes)	NUMBER((bytes) == UNKNOWN ? UNKNOWN : (bytes) / page_size())
/* The id of a row, or 0 for none. */
#define ID(id)		NUMBER((id) ?: UNKNOWN)

/* For the parameters of a statement, in their order. */
struct values {
	const struct value *at;
	size_t count;
};

#define VALUE_LIST(...)	((const struct value[]){ __VA_ARGS__ })
#define VALUES(...)	((struct values){ VALUE_LIST(__VA_ARGS__), ARRAY_SIZE(VALUE_LIST(__VA_ARGS__)) })
#define NO_VALUES	((struct values){})

/* @options follow the name in a URI. Returns false with the error set. */
bool db_open(struct db *db, const char *path, const char *options);
void db_close(struct db *db);
/* Writes a compact copy with page checksums to the empty file @path. */
void db_copy(struct db *db, const char *path);
/* Reads every page, to find the damage that shows without checksums. */
void db_check_structure(struct db *db);

/* @sql is one statement, and lasts as long as the tool: it is prepared once. */
struct query *db_query(struct db *db, const char *sql, struct values values);
/* Goes to the next row. Call it until it returns false, or else query_end(). */
bool query_next(struct query *query);
void query_end(struct query *query);
/* UNKNOWN for NULL, and past the last column. */
uint64_t query_number(struct query *query, int column);
/* 0 for NULL. */
uint64_t query_count(struct query *query, int column);
/* For the caller to free, or NULL. */
char *query_text(struct query *query, int column);

/* Runs it to its end. Returns the first number that it gave, or UNKNOWN. */
uint64_t db_run(struct db *db, const char *sql, struct values values);
/* The rows that the last one changed. */
uint64_t db_changes(const struct db *db);
/* For a pragma, which takes no values. */
__printf(2, 3) void db_exec(struct db *db, const char *format, ...);

/* Also forgets the last error. */
void db_begin(struct db *db);
/* Commits; or after an error, rolls back and returns false. */
bool db_end(struct db *db);
/* Makes the transaction fail as if the disk were full. */
void db_refuse(struct db *db, const char *why);
bool db_lacks_room(const struct db *db);

/* Checkpoints the WAL. Returns the pages that a reader keeps in it, or UNKNOWN. */
uint64_t db_checkpoint(struct db *db, int timeout_ms);

/*
 * vfs.c: our layer between SQLite and its files. It keeps a checksum in the bytes that SQLite
 * reserves at the end of each page, and ensures that a reader writes nothing. Its URI options:
 *
 *	checksums=1	write checksums, and fail with SQLITE_CORRUPT on reading a wrong one
 *	readonly_shm=1	a reader: open the log read-only, as SQLite then does its index
 *	unlocked=1	take no locks, so that a reader can keep that index in its own memory
 */

/* As in schema.sql. */
#define RECORDING_PAGE_BYTES	1024
#define CHECKSUM_BYTES		16

/* Makes it SQLite's default VFS. A process either reads recordings or writes them. */
void vfs_register(bool only_reads);
bool page_checksum_matches(const void *page);

/* file.c: opens a recording. If the file is something else, these exit without changing it. */

void recording_read(struct db *db, const char *path);
/*
 * Opens a recording for writing, and locks it until exit. Creates it if it is missing or empty,
 * renames it away if it is damaged, and upgrades an older version.
 */
void recording_write(struct db *db, const char *path);
/*
 * Call before each interval: a new file is removed again if the tool ends before the first call.
 * If the file was removed or is damaged, says so, opens @db anew and returns true.
 */
bool recording_reopen_if_lost(struct db *db);
/* Leaves one file, which any reader can open in a directory that it cannot write. */
void recording_close(struct db *db);

/* bounds.c: limits the age and size of a recording and its log. All writes go through here. */

#define RECORDING_BYTES_MIN	(512 << 10)
/* Two clocks that differ by less than this over an interval have only drifted. */
#define CLOCK_STEP_MS		500

/* Fill in the first group. */
struct bounds {
	struct db *db;
	uint64_t keep;			/* milliseconds */
	uint64_t max_size;		/* bytes */

	/* The database's pages. */
	uint64_t in_file, in_log;	/* at most */
	uint64_t logged;		/* that a reader keeps in the log */
	uint64_t used;			/* when the transaction began */
	bool has_waited;		/* for that reader, without success */
};

void bounds_start(struct bounds *bounds);

/* As db_begin() and db_end(). A transaction that would break the bounds fails for lack of room. */
void bounds_begin(struct bounds *bounds);
bool bounds_end(struct bounds *bounds);

/* Deletes old intervals until another one fits, and none is older than --keep at @age. */
void bounds_make_room(struct bounds *bounds, uint64_t age);

/*
 * tables.c: the tables whose columns are fields. A row's key columns come first, and are those of
 * tables.c. Sizes are stored in pages.
 */

bool has_column(struct db *db, const char *table, const char *name);
/* Adds a column for each field that the file lacks. It is unknown in the intervals so far. */
void tables_upgrade(struct db *db);
/* The id of the first interval that has @field, or UNKNOWN if the file lacks its column. */
uint64_t tables_known_from(struct db *db, const struct field *field);
void table_insert(struct db *db, enum sql_table table, struct values keys, const struct row *row);
/* SQL for the key columns and fields of the rows @where, for the caller to free. */
char *table_select(struct db *db, enum sql_table table, const char *where);
/* Sets the fields of @table in @row. */
void table_read(struct query *query, enum sql_table table, struct row *row);

#endif
