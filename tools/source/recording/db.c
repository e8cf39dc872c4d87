// SPDX-License-Identifier: GPL-2.0
#include <sqlite3.h>

#include "source/recording/db.h"


#define BUSY_MS		5000

struct query {
	UT_hash_handle hh;
	const char *sql;
	struct db *db;
	sqlite3_stmt *statement;
};

static void check(struct db *db, int result)
{
	const int number = result == SQLITE_IOERR ? sqlite3_system_errno(db->handle) : 0;

	if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE || db->error)
		return;
	db->error = result;
	db->is_damaged |= result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
	snprintf(db->why, sizeof(db->why), "%s",
		 db->is_damaged ? "the recording is damaged" :
		 number ? strerror(number) : sqlite3_errmsg(db->handle));
	if (!db->keeps_errors)
		fail("cannot read '%s': %s", db->path, db->why);
}

/* The caller frees it. */
static char *uri_of(const char *path, const char *options)
{
	char *uri = xcalloc(3 * strlen(path) + strlen(options) + sizeof("file:./?"), 1);
	char *end = stpcpy(uri, *path == '/' ? "file:" : "file:./");

	for (const unsigned char *at = (const void *)path; *at; at++)
		end += sprintf(end, isalnum(*at) ? "%c" : "%%%02x", *at);
	stpcpy(stpcpy(end, "?"), options);
	return uri;
}

bool db_open(struct db *db, const char *path, const char *options)
{
	char *uri __autofree = uri_of(path, options);

	*db = (struct db){ .path = path, .keeps_errors = true };
	check(db,
	      sqlite3_open_v2(uri, &db->handle,
			      SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL));
	if (!db->handle)
		fail_memory();
	sqlite3_busy_timeout(db->handle, BUSY_MS);
	/* The file may be untrusted. */
	db_exec(db, "PRAGMA trusted_schema = OFF");
	return !db->error;
}

void db_close(struct db *db)
{
	struct query *query, *next;

	HASH_ITER(hh, db->queries, query, next) {
		HASH_DEL(db->queries, query);
		sqlite3_finalize(query->statement);
		free(query);
	}
	sqlite3_close(db->handle);
	db->handle = NULL;
}

void db_copy(struct db *db, const char *path)
{
	char *uri __autofree = uri_of(path, "checksums=1");
	int reserved = CHECKSUM_BYTES;

	check(db, sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved));
	db_exec(db, "VACUUM INTO '%s'", uri);
}

void db_check_structure(struct db *db)
{
	if (db_run(db, "SELECT quick_check != 'ok' FROM pragma_quick_check", NO_VALUES) == 1)
		check(db, SQLITE_CORRUPT);
}

static int bind(sqlite3_stmt *statement, int place, const struct value *value)
{
	const size_t length = strlen(value->text ?: "");
	char *text;

	if (!value->text)
		return value->number == UNKNOWN ?
			       sqlite3_bind_null(statement, place) :
			       sqlite3_bind_int64(statement, place, value->number);
	text = xreallocarray(NULL, TEXT_ESCAPED_MAX(length), 1);
	return sqlite3_bind_text(statement, place, text,
				 text_escape(text, value->text, TEXT_UTF8) - text, free);
}

struct query *db_query(struct db *db, const char *sql, struct values values)
{
	struct query *query;

	HASH_FIND_BYHASHVALUE(hh, db->queries, &sql, sizeof(sql), hash_number((uintptr_t)sql),
			      query);
	if (!query) {
		query = xcalloc(1, sizeof(*query));
		query->sql = sql;
		query->db = db;
		HASH_ADD_BYHASHVALUE(hh, db->queries, sql, sizeof(sql), hash_number((uintptr_t)sql),
				     query);
	}
	if (!query->statement && !db->error)
		check(db, sqlite3_prepare_v2(db->handle, sql, -1, &query->statement, NULL));
	for (size_t i = 0; i < values.count && !db->error; i++)
		check(db, bind(query->statement, i + 1, &values.at[i]));
	return query;
}

void query_end(struct query *query)
{
	sqlite3_reset(query->statement);
}

bool query_next(struct query *query)
{
	const int result = query->db->error ? SQLITE_DONE : sqlite3_step(query->statement);

	if (result == SQLITE_ROW)
		return true;
	check(query->db, result);
	query_end(query);
	return false;
}

uint64_t query_count(struct query *query, int column)
{
	return sqlite3_column_int64(query->statement, column);
}

uint64_t query_number(struct query *query, int column)
{
	return column >= sqlite3_column_count(query->statement) ||
	       sqlite3_column_type(query->statement, column) == SQLITE_NULL ? UNKNOWN :
	       query_count(query, column);
}

char *query_text(struct query *query, int column)
{
	const char *text = (const char *)sqlite3_column_text(query->statement, column);

	/* Stored text has no NUL. Without checksums, only this check detects a zeroed sector. */
	if (text && strlen(text) != (size_t)sqlite3_column_bytes(query->statement, column))
		check(query->db, SQLITE_CORRUPT);
	return text ? text_unescape(xstrdup(text)) : NULL;
}

uint64_t db_run(struct db *db, const char *sql, struct values values)
{
	struct query *query = db_query(db, sql, values);
	uint64_t first = UNKNOWN;

	for (bool is_first = true; query_next(query); is_first = false)
		first = is_first ? query_number(query, 0) : first;
	return first;
}

uint64_t db_changes(const struct db *db)
{
	return db->error ? 0 : sqlite3_changes(db->handle);
}

void db_exec(struct db *db, const char *format, ...)
{
	char *sql __autofree = format_varargs(format);

	if (!db->error)
		check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

void db_begin(struct db *db)
{
	db->error = 0;
	db_run(db, db->keeps_errors ? "BEGIN IMMEDIATE" : "BEGIN", NO_VALUES);
}

bool db_end(struct db *db)
{
	db_run(db, "COMMIT", NO_VALUES);
	if (db->error)
		sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
	return !db->error;
}

void db_refuse(struct db *db, const char *why)
{
	if (db->error)
		return;
	db->error = SQLITE_FULL;
	snprintf(db->why, sizeof(db->why), "%s", why);
}

bool db_lacks_room(const struct db *db)
{
	return db->error == SQLITE_FULL;
}

uint64_t db_checkpoint(struct db *db, int timeout_ms)
{
	int pages = 0, result;

	sqlite3_busy_timeout(db->handle, timeout_ms);
	result = sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_RESTART, &pages,
					   NULL);
	sqlite3_busy_timeout(db->handle, BUSY_MS);
	db->is_damaged |= result == SQLITE_CORRUPT;
	return result == SQLITE_OK ? 0 : pages > 0 ? (uint64_t)pages : UNKNOWN;
}
