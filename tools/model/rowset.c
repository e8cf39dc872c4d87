// SPDX-License-Identifier: GPL-2.0
#include "model/model.h"

void rowset_store(struct rowset *set, const struct field *field)
{
	set->offsets[set->nr_fields] = field->offset;
	set->fields[set->nr_fields++] = field - fields;
	set->rows.value_size = sizeof(struct stored_row) + set->nr_fields * sizeof(uint64_t);
}

int rowset_column(const struct rowset *set, const struct field *field)
{
	const uint8_t *found = memchr(set->fields, field - fields, set->nr_fields);

	return found ? found - set->fields : -1;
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
	uint64_t hash = key->cause | key->wait << 8 | key->roles << 16 | key->no_file << 24 |
			(uint64_t)key->node << 32;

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

static uint64_t *value_in(const struct rowset *set, size_t column, const struct row *row)
{
	return (uint64_t *)((char *)row + set->offsets[column]);
}

bool rowset_add(struct rowset *set, const struct row *row)
{
	struct stored_row *stored = set->only_appends ? hashmap_append(&set->rows) :
							hashmap_get(&set->rows,
								    hash_key(&row->key));

	if (!set->rows.was_added) {
		for (size_t i = 0; i < set->nr_fields; i++)
			field_add(&fields[set->fields[i]], &stored->values[i],
				  *value_in(set, i, row));
		return false;
	}
	stored->key = row->key;
	for (size_t i = 0; i < set->nr_fields; i++)
		stored->values[i] = *value_in(set, i, row);
	return true;
}

void row_compute(struct row *row)
{
	row->lookups = row->hits;
	add_known(&row->lookups, row->readahead);
	add_known(&row->lookups, row->misses);
	row->unused = row->other_uses == UNKNOWN ? UNKNOWN :
		      sub_or_zero(row->added, (row->misses + row->readahead) * page_size() + row->other_uses);
	row->folio_size = row->folios && row->folios != UNKNOWN ? row->cached / row->folios : UNKNOWN;
	row->within = row->past_end == UNKNOWN ? UNKNOWN : sub_or_zero(row->cached, row->past_end);
}

void rowset_start_sum(const struct rowset *set, struct row *sum)
{
	*sum = unknown_row;
	for (size_t i = 0; i < set->nr_fields; i++)
		*value_in(set, i, sum) = 0;
}

void rowset_add_to_sum(const struct rowset *set, size_t index, struct row *sum)
{
	const uint64_t *values = rowset_at(set, index)->values;

	for (size_t i = 0, count = set->nr_fields; i < count; i++)
		if (values[i])
			field_add(&fields[set->fields[i]], value_in(set, i, sum), values[i]);
}

bool rowset_get(const struct rowset *set, size_t index, struct row *row)
{
	if (index >= set->rows.count)
		return false;
	*row = unknown_row;
	row->key = rowset_at(set, index)->key;
	for (size_t i = 0; i < set->nr_fields; i++)
		*value_in(set, i, row) = rowset_at(set, index)->values[i];
	row_compute(row);
	return true;
}
