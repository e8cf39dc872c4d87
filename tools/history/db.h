/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SQLite, as a recording needs it. For a reader, any error ends the tool. For the writer the
 * first is kept, and nothing more is done until db_end().
 */
#ifndef PAGECACHETOP_DB_H
#define PAGECACHETOP_DB_H

#include "lib/lib.h"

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

/* A number, unless it is UNKNOWN; or a text, which is stored as a terminal could show it. */
struct value {
	uint64_t number;
	const char *text;
};

#define NUMBER(n)	((struct value){ (n), NULL })
#define TEXT(t)		((struct value){ UNKNOWN, (t) })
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
/* UNKNOWN for NULL. */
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
/* Makes the transaction fail, as one that there is no room for. */
void db_refuse(struct db *db, const char *why);
bool db_lacks_room(const struct db *db);

/*
 * Moves the log into the file, unless a reader is in the way. Returns the pages that stay, or
 * UNKNOWN.
 */
uint64_t db_checkpoint(struct db *db, int patience_ms);

#endif
