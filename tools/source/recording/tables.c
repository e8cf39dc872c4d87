// SPDX-License-Identifier: GPL-2.0
/* Makes the SQL for the tables of rows from the table of fields. */
#include "source/recording/db.h"

static const struct {
	const char *name, *keys;
	int nr_keys;
} tables[NR_TABLES] = {
	[TABLE_USES] = { "uses", "interval, n, task, file", 4 },
	[TABLE_WAITS] = { "waits", "interval, n, task, file, cause", 5 },
	[TABLE_REMOVALS] = { "removals",
			     "interval, n, task, file, cause, charged_to, at_limit, passed", 8 },
	[TABLE_HOLDINGS] = { "holdings", "interval, n, entry, path, files, size, span, cgroup", 8 },
	[TABLE_NEEDS] = { "needs", "interval, n, cgroup, cached, curve", 5 },
};

/* The first field of @table from @field on, or NULL. */
static const struct field *next_column(enum sql_table table, const struct field *field)
{
	while (field < fields + NR_FIELDS && field->table != table)
		field++;
	return field < fields + NR_FIELDS ? field : NULL;
}

#define for_each_column(table, field)								\
	for (const struct field *field = next_column(table, fields); field;			\
	     field = next_column(table, field + 1))

bool has_column(struct db *db, const char *table, const char *name)
{
	return db_run(db, "SELECT count(*) FROM pragma_table_info(?) WHERE name = ?",
		      VALUES(TEXT(table), TEXT(name))) == 1;
}

void tables_upgrade(struct db *db)
{
	for_each_field(field) {
		if (!field->table || has_column(db, tables[field->table].name, field->name))
			continue;
		db_exec(db, "BEGIN IMMEDIATE; ALTER TABLE %1$s ADD COLUMN \"%2$s\";"
			"REPLACE INTO added_columns SELECT '%2$s', coalesce(max(id), 0) + 1 FROM intervals;"
			"COMMIT", tables[field->table].name, field->name);
	}
}

uint64_t tables_known_from(struct db *db, const struct field *field)
{
	if (!field->table || !has_column(db, tables[field->table].name, field->name))
		return UNKNOWN;
	if (!has_column(db, "added_columns", "name"))
		return 0;
	return db_run(db,
		      "SELECT coalesce(max(first_interval), 0) FROM added_columns WHERE name = ?",
		      VALUES(TEXT(field->name)));
}

static void append(char **list, const char *quote, const char *item)
{
	replace_text(list, xasprintf("%s, %s%s%s", *list, quote, item, quote));
}

static char *insert_sql(enum sql_table table)
{
	char *columns __autofree = xstrdup(tables[table].keys), *marks __autofree = xstrdup("?");

	for (int i = 1; i < tables[table].nr_keys; i++)
		append(&marks, "", "?");
	for_each_column(table, field) {
		append(&columns, "\"", field->name);
		append(&marks, "", "?");
	}
	return xasprintf("INSERT INTO %s (%s) VALUES (%s)", tables[table].name, columns, marks);
}

void table_insert(struct db *db, enum sql_table table, struct values keys, const struct row *row)
{
	static char *statements[NR_TABLES];
	struct value values[2 * NR_FIELDS];
	size_t count = keys.count;

	statements[table] = statements[table] ?: insert_sql(table);
	memcpy(values, keys.at, keys.count * sizeof(*values));
	for_each_column(table, field)
		values[count++] = field->type == TYPE_BYTES ? PAGES(row_number(row, field)) :
							      NUMBER(row_number(row, field));
	db_run(db, statements[table], (struct values){ values, count });
}

char *table_select(struct db *db, enum sql_table table, const char *where)
{
	char *columns __autofree = xstrdup(tables[table].keys);

	for_each_column(table, field) {
		const bool is_there = has_column(db, tables[table].name, field->name);

		append(&columns, is_there ? "\"" : "", is_there ? field->name : "NULL");
	}
	return xasprintf("SELECT %s FROM %s WHERE %s", columns, tables[table].name, where);
}

void table_read(struct query *query, enum sql_table table, struct row *row)
{
	int column = tables[table].nr_keys;

	for_each_column(table, field) {
		const uint64_t value = query_number(query, column++);

		*row_value(row, field) = field->type == TYPE_BYTES ? pages_to_bytes(value) : value;
	}
}
