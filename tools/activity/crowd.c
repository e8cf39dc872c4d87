// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "activity/crowd.h"
#include "activity/usages.h"

/* A file with any other flag needs an entity to be added up or named rightly. */
#define PLAIN_FLAGS	(PCT_RELATIVE | PCT_OPENED | PCT_SHMEM)

bool crowd_records_at(const struct pct_record *head, struct records *rest, struct crowd_records *found)
{
	const struct pct_file_record *file = (const void *)head;
	const struct pct_counts_record *counts;
	unsigned int flags = head->flags;
	struct records after = *rest;
	uint64_t id = file->file;

	head = records_next(&after);
	if (head && head->type == PCT_REC_LINK && ((const struct pct_link_record *)head)->file == id) {
		flags = (flags & ~PCT_NAMELESS) | head->flags;
		id = ((const struct pct_link_record *)head)->link;
		head = records_next(&after);
	}
	counts = (const void *)head;
	if (!head || head->type != PCT_REC_COUNTS || counts->file != id || counts->cause ||
	    flags & ~PLAIN_FLAGS)
		return false;
	*found = (struct crowd_records){ file, counts };
	*rest = after;
	return true;
}

/* The interval pays as if it had stepped out, since all of them may. */
static size_t member_bytes(const struct shelved *file)
{
	return sizeof(struct usage) + sizeof(struct entity) + 2 * (file->size - sizeof(struct pct_file_record));
}

static bool has_same_names(const struct shelved *shelved, const struct pct_file_record *file, size_t size)
{
	return shelved->size == size && shelved_file(shelved)->head.flags == file->head.flags &&
	       !memcmp(shelved_file(shelved)->name, file->name, size - sizeof(*file));
}

static struct crowd_member *member_of(const struct interval *interval, const struct shelved *file)
{
	return file && file->interval == interval->serial ? &interval->crowd[file->place] : NULL;
}

static struct crowd_member *add_member(struct interval *interval, const struct usage_key *key,
				       struct shelved *file)
{
	struct usage *sum = interval->crowd_count ? interval->crowd[interval->crowd_count - 1].sum : NULL;

	if (!sum || !sum->crowd.files || memcmp(&sum->key, key, sizeof(*key)))
		sum = usage_find(interval, key) ?: usage_add(interval, key);
	sum->crowd.files++;
	interval->bytes += member_bytes(file);
	interval->crowd = grow(interval->crowd, interval->crowd_count, &interval->crowd_capacity,
			       sizeof(*interval->crowd));
	file->interval = interval->serial;
	file->place = interval->crowd_count++;
	interval->crowd[file->place] = (struct crowd_member){ file, sum };
	return &interval->crowd[file->place];
}

static bool counts_fit(const struct crowd_member *member, const __u64 *counts)
{
	uint64_t bits = 0;

	for (int i = 0; i < PCT_NR_COUNTS; i++)
		bits |= counts[i];
	for (int i = 0; member && i < PCT_NR_COUNTS; i++)
		bits |= member->counts[i];
	return bits <= UINT32_MAX / 2;
}

static void add_counts(struct crowd_member *restrict member, const struct crowd_records *records)
{
	const __u64 *restrict counts = records->counts->counts;
	const uint64_t cached = records->file->nrpages * page_size();
	struct usage *restrict sum = member->sum;

	sum->crowd.cached += cached - member->cached;
	sum->crowd.size += records->file->size - member->size;
	member->cached = cached;
	member->size = records->file->size;
#pragma GCC unroll 16
	for (int i = 0; i < PCT_NR_COUNTS; i++) {
		member->counts[i] += counts[i];
		sum->counts[i] += counts[i];
	}
}

bool crowd_join(struct entities *entities, struct interval *running, const struct usage_key *key,
		const struct crowd_records *records)
{
	const struct pct_file_record *record = records->file;
	const size_t size = (const char *)records->counts - (const char *)record;
	struct crowd_member *member;
	struct shelved *file;

	if (entities_find(entities, ENTITY_FILE, record->file))
		return false;
	file = shelf_find(&entities->shelf, record->file);
	member = member_of(running, file);
	if ((file && !has_same_names(file, record, size)) || !counts_fit(member, records->counts->counts) ||
	    (member && (!key || memcmp(&member->sum->key, key, sizeof(*key)))))
		return false;
	file = shelf_put(&entities->shelf, record, size, records->counts->file, file);
	if (!file)
		return false;
	if (!file->serial) {
		file->serial = entities->serial + 1;
		entities->serial += 2;
	}
	if (key)
		add_counts(member ?: add_member(running, key, file), records);
	return true;
}

static void step_out(struct interval *interval, struct crowd_member *member, struct entity *file)
{
	struct usage *sum = member->sum, *usage;
	struct usage_key key = sum->key;

	key.of_crowd = false;
	key.file = file;
	interval->bytes -= member_bytes(member->file);
	usage = usage_find(interval, &key) ?: usage_add(interval, &key);
	for (int i = 0; i < PCT_NR_COUNTS; i++) {
		usage->counts[i] += member->counts[i];
		sum->counts[i] -= member->counts[i];
	}
	file_base(file)->grew |= member->counts[PCT_ADDED] || member->counts[PCT_DIRTIED];
	sum->crowd.cached -= member->cached;
	sum->crowd.size -= member->size;
	if (!--sum->crowd.files)
		usage_remove(interval, sum);
	member->file = NULL;
}

/* Returns the entity that its counts go by. */
static struct entity *make_entities(struct entities *entities, const struct shelved *shelved)
{
	const struct pct_record *head = &shelved_file(shelved)->head;
	const bool is_new = !entities_find(entities, ENTITY_FILE, shelved_file(shelved)->file);
	struct entity *file;

	if (is_new)
		entities_learn(entities, head);
	if (head->size < shelved->size)
		entities_learn(entities, (const void *)((const char *)head + head->size));
	file = entities_find(entities, ENTITY_FILE, shelved->id);
	file->serial = shelved->serial + 1;
	if (is_new)
		file_base(file)->serial = shelved->serial;
	return file;
}

struct entity *crowd_find_file(struct entities *entities, struct interval *running, uint64_t id)
{
	struct entity *file = entities_find(entities, ENTITY_FILE, id);
	struct shelved *shelved = file || !id ? NULL : shelf_find(&entities->shelf, id);

	if (!shelved)
		return file;
	shelved->taken = true;
	file = make_entities(entities, shelved);
	if (member_of(running, shelved))
		step_out(running, member_of(running, shelved), file);
	return entities_find(entities, ENTITY_FILE, id);
}

struct candidate {
	uint64_t weight, serial;
	struct crowd_member *member;
};

static int best_first(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	return (a->weight < b->weight) - (a->weight > b->weight) ?:
	       (a->serial > b->serial) - (a->serial < b->serial);
}

/* Fills @best, which has room for twice @count, and returns how many it has. */
static size_t choose(const struct interval *interval, struct candidate *best, size_t count,
		     crowd_weigh_fn *weigh, const void *data)
{
	struct candidate worst = {};
	size_t found = 0;

	for (struct crowd_member *at = interval->crowd; at < interval->crowd + interval->crowd_count; at++) {
		struct candidate next = { .member = at };

		if (!at->file)
			continue;
		next.weight = weigh ? weigh(at, data) : 1;
		next.serial = at->file->serial;
		if (best_first(&next, &worst) >= 0)
			continue;
		best[found++] = next;
		if (found < 2 * count)
			continue;
		qsort(best, found, sizeof(*best), best_first);
		found = count;
		worst = best[count - 1];
	}
	if (found > count)
		qsort(best, found, sizeof(*best), best_first);
	return MIN(found, count);
}

void crowd_call_out(struct entities *entities, struct interval *running, struct interval *finished,
		    size_t count, crowd_weigh_fn *weigh, const void *data)
{
	struct candidate *best;

	count = MIN(count, finished->crowd_count);
	if (!count)
		return;
	best = xreallocarray(NULL, 2 * count, sizeof(*best));
	count = choose(finished, best, count, weigh, data);
	for (size_t i = 0; i < count; i++) {
		const struct shelved *shelved = best[i].member->file;

		/* It may have become an entity since, and even have been dropped again. */
		crowd_find_file(entities, running, shelved_file(shelved)->file);
		step_out(finished, best[i].member,
			 entities_find(entities, ENTITY_FILE, shelved->id) ?: make_entities(entities, shelved));
	}
	free(best);
}
