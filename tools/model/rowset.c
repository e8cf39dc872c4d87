// SPDX-License-Identifier: GPL-2.0
#include "model/model.h"

struct stored_row {
	struct key key;
	uint64_t values[];	/* one for each field that is stored */
};

void rowset_store(struct rowset *set, const struct field *field)
{
	set->fields[set->nr_fields++] = field - fields;
	set->rows.value_size = sizeof(struct stored_row) + set->nr_fields * sizeof(uint64_t);
}

bool rowset_stores(const struct rowset *set, const struct field *field)
{
	for (size_t i = 0; i < set->nr_fields; i++)
		if (set->fields[i] == field - fields)
			return true;
	return false;
}

struct rowset rowset_like(const struct rowset *set)
{
	struct rowset empty = *set;

	empty.rows = (struct hashmap){ .value_size = set->rows.value_size };
	return empty;
}

void rowset_clear(struct rowset *set)
{
	hashmap_clear(&set->rows);
}

static uint64_t hash_key(const struct key *key)
{
	uint64_t hash = key->cause | key->wait << 8 | key->roles << 16 | key->no_file << 24;

	hash = fingerprint(hash, (uintptr_t)key->file);
	hash = fingerprint(hash, (uintptr_t)key->task);
	hash = fingerprint(hash, (uintptr_t)key->cgroup);
	if (!key->cause)
		return hash;
	return fingerprint(fingerprint(hash, (uintptr_t)key->charged), (uintptr_t)key->limit);
}

bool rowset_has_key(const struct rowset *set, const struct key *key)
{
	return hashmap_find(&set->rows, hash_key(key));
}

bool rowset_add(struct rowset *set, const struct row *row)
{
	struct stored_row *stored = hashmap_get(&set->rows, hash_key(&row->key));

	stored->key = row->key;
	for (size_t i = 0; i < set->nr_fields; i++) {
		const struct field *field = &fields[set->fields[i]];

		field_add(field, &stored->values[i], *row_value((struct row *)row, field));
	}
	return set->rows.was_added;
}

static void compute_fields(struct row *row)
{
	row->lookups = row->hits;
	add_known(&row->lookups, row->readahead);
	add_known(&row->lookups, row->misses);
	row->within = row->past_end == UNKNOWN ? UNKNOWN :
						 row->cached - MIN(row->past_end, row->cached);
}

void rowset_start_sum(const struct rowset *set, struct row *sum)
{
	*sum = unknown_row;
	for (size_t i = 0; i < set->nr_fields; i++)
		*row_value(sum, &fields[set->fields[i]]) = 0;
	compute_fields(sum);
}

void rowset_add_to_sum(const struct rowset *set, size_t index, struct row *sum)
{
	const struct stored_row *stored = hashmap_at(&set->rows, index);

	for (size_t i = 0; i < set->nr_fields; i++) {
		const struct field *field = &fields[set->fields[i]];

		field_add(field, row_value(sum, field), stored->values[i]);
	}
	compute_fields(sum);
}

bool rowset_get(const struct rowset *set, size_t index, struct row *row)
{
	const struct stored_row *stored;

	if (index >= set->rows.count)
		return false;
	stored = hashmap_at(&set->rows, index);
	*row = unknown_row;
	row->key = stored->key;
	for (size_t i = 0; i < set->nr_fields; i++)
		*row_value(row, &fields[set->fields[i]]) = stored->values[i];
	compute_fields(row);
	return true;
}
