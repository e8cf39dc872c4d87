// SPDX-License-Identifier: GPL-2.0
#include "activity/crowd.h"
#include "activity/usages.h"

#define NR_COUNTS	ARRAY_SIZE(((struct pct_use_record *)NULL)->counts)

/* The interval pays as if it had stepped out, since all of them may. */
static size_t member_bytes(const struct pct_use_record *use)
{
	return sizeof(struct usage) + sizeof(struct entity) + 2 * use->name_len;
}

static bool is_member(const struct shelved *file, uint64_t interval)
{
	return file->sum && file->interval == (uint32_t)interval;
}

/* With a @sign of -1, takes it out again. */
static inline void add_to_sum(struct usage *restrict sum, const struct pct_use_record *restrict use,
			      int sign)
{
	sum->crowd.files += sign;
	sum->crowd.cached += sign * use->nrpages * page_size();
	sum->crowd.size += sign * use->size;
#pragma GCC unroll 16
	for (size_t i = 0; i < NR_COUNTS; i++)
		sum->counts[i] += sign * use->counts[i];
}

static inline void add_member(struct interval *interval, const struct usage_key *key,
			      struct shelved *file)
{
	struct usage *sum =
		interval->crowd_count ? interval->crowd[interval->crowd_count - 1]->sum : NULL;

	if (!sum || sum->key.process != key->process || sum->key.cgroup != key->cgroup)
		sum = usage_find(interval, key) ?: usage_add(interval, key);
	file->sum = sum;
	file->interval = interval->serial;
	add_to_sum(sum, shelved_use(file), 1);
	interval->bytes += member_bytes(shelved_use(file));
	interval->crowd = grow(interval->crowd, interval->crowd_count, &interval->crowd_capacity,
			       sizeof(file));
	interval->crowd[interval->crowd_count++] = file;
}

static bool has_same_name(const struct pct_use_record *a, const struct pct_use_record *b)
{
	return a->head.flags == b->head.flags && a->link == b->link && !strcmp(a->name, b->name);
}

/* An earlier answer of this interval has had it. */
static __noinline bool add_more(struct shelved *member, const struct usage_key *key,
				const struct pct_use_record *use)
{
	struct pct_use_record both = *use;

	if (!key || member->sum->key.process != key->process ||
	    member->sum->key.cgroup != key->cgroup)
		return false;
	for (size_t i = 0; i < NR_COUNTS; i++)
		if (__builtin_add_overflow(use->counts[i], shelved_use(member)->counts[i],
					   &both.counts[i]))
			return false;
	add_to_sum(member->sum, shelved_use(member), -1);
	add_to_sum(member->sum, &both, 1);
	memcpy(shelved_use(member), &both, sizeof(both));
	return true;
}

/* Returns @file with @use for its record, or its successor, or NULL if there is no room. */
static __noinline struct shelved *renew(struct shelf *shelf, struct shelved *file, uint64_t shown,
			     const struct pct_use_record *use)
{
	struct shelved *successor;

	if (shelf_keeps(shelf, file) && !is_member(file, shown)) {
		memcpy(shelved_use(file), use, sizeof(*use));
		file->sum = NULL;
		return file;
	}
	successor = shelf_put(shelf, use);
	if (successor) {
		successor->serial = file->serial;
		file->taken = true;
	}
	return successor;
}

bool crowd_join(struct entities *entities, struct interval *running, uint64_t shown,
		const struct usage_key *key, const struct pct_use_record *use)
{
	struct shelved *file;

	if (entities_find(entities, ENTITY_FILE, use->file))
		return false;
	file = shelf_find(&entities->shelf, use->file);
	if (file && !has_same_name(shelved_use(file), use))
		return false;
	if (file && is_member(file, running->serial))
		return add_more(file, key, use);
	file = file ? renew(&entities->shelf, file, shown, use) : shelf_put(&entities->shelf, use);
	if (!file)
		return false;
	if (!file->serial) {
		file->serial = entities->serial + 1;
		entities->serial += 2;
	}
	if (key)
		add_member(running, key, file);
	return true;
}

static void step_out(struct interval *interval, struct shelved *member, struct entity *file)
{
	const struct pct_use_record *use = shelved_use(member);
	struct usage *sum = member->sum, *usage;
	struct usage_key key = sum->key;

	key.of_crowd = false;
	key.file = file;
	interval->bytes -= member_bytes(use);
	usage = usage_find(interval, &key) ?: usage_add(interval, &key);
	for (size_t i = 0; i < NR_COUNTS; i++)
		usage->counts[i] += use->counts[i];
	file_base(file)->grew |= use->counts[PCT_ADDED] || use->counts[PCT_DIRTIED];
	add_to_sum(sum, use, -1);
	if (!sum->crowd.files)
		usage_remove(interval, sum);
	member->sum = NULL;
}

/* Returns the one that its counts go by. What is known of the file already is newer. */
static struct entity *make_entities(struct entities *entities, const struct shelved *shelved)
{
	const struct pct_use_record *use = shelved_use(shelved);
	const bool is_new = !entities_find(entities, ENTITY_FILE, use->file);
	struct entity *file = entities_learn_use(entities, use, is_new);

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
	if (is_member(shelved, running->serial))
		step_out(running, shelved, file);
	return entities_find(entities, ENTITY_FILE, id);
}

struct candidate {
	uint64_t weight, serial;
	struct shelved *member;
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

	for (struct shelved **at = interval->crowd, **end = at + interval->crowd_count; at < end;
	     at++) {
		struct candidate next = { .serial = (*at)->serial, .member = *at };

		if (!(*at)->sum)
			continue;
		next.weight = weigh ? weigh(*at, data) : 1;
		if (next.weight < worst.weight || best_first(&next, &worst) >= 0)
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
		struct shelved *member = best[i].member;
		const struct pct_use_record *use = shelved_use(member);

		/* It may have become an entity since, and even have been dropped again. */
		crowd_find_file(entities, running, use->file);
		step_out(finished, member,
			 entities_find(entities, ENTITY_FILE, use->link ?: use->file) ?:
				 make_entities(entities, member));
	}
	free(best);
}
