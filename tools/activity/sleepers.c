// SPDX-License-Identifier: GPL-2.0
#include "activity/sleepers.h"
#include "activity/usages.h"

struct sleeper {
	UT_hash_handle hh;
	uint64_t thread;
	struct usage_key key;
	uint64_t counted_to;
	uint64_t so_far;		/* of its wait, in this interval */
};

static void advance(const struct sleepers *sleepers, struct sleeper *sleeper, uint64_t time)
{
	struct waiting more = { .waited = time - sleeper->counted_to };

	if (time <= sleeper->counted_to)
		return;
	sleeper->counted_to = time;
	sleeper->so_far += more.waited;
	more.longest = sleeper->so_far;
	sleepers->count(sleepers->data, sleeper->key, &more);
}

static void drop(struct sleepers *sleepers, struct sleeper *sleeper)
{
	HASH_DEL(sleepers->table, sleeper);
	key_release(&sleeper->key);
	free(sleeper);
}

static void wake(struct sleepers *sleepers, uint64_t thread, uint64_t time)
{
	struct sleeper *sleeper;

	HASH_FIND(hh, sleepers->table, &thread, sizeof(thread), sleeper);
	if (!sleeper)
		return;
	advance(sleepers, sleeper, time);
	drop(sleepers, sleeper);
}

void sleepers_add(struct sleepers *sleepers, const struct pct_wait_record *record,
		  const struct usage_key *key)
{
	struct sleeper *sleeper = xcalloc(1, sizeof(*sleeper));

	/* The end of its last sleep was lost, as the answer says too. */
	wake(sleepers, record->thread, 0);
	sleeper->thread = record->thread;
	sleeper->key = *key;
	sleeper->counted_to = record->since;
	sleeper->so_far = record->so_far;
	key_hold(key);
	HASH_ADD(hh, sleepers->table, thread, sizeof(sleeper->thread), sleeper);
}

void sleepers_wake(struct sleepers *sleepers, const struct pct_woken_record *record)
{
	wake(sleepers, record->thread, record->time);
}

void sleepers_advance(struct sleepers *sleepers, uint64_t time)
{
	for (struct sleeper *sleeper = sleepers->table; sleeper; sleeper = sleeper->hh.next)
		advance(sleepers, sleeper, time);
}

void sleepers_new_interval(struct sleepers *sleepers)
{
	for (struct sleeper *sleeper = sleepers->table; sleeper; sleeper = sleeper->hh.next)
		sleeper->so_far = 0;
}

void sleepers_forget(struct sleepers *sleepers)
{
	while (sleepers->table)
		drop(sleepers, sleepers->table);
}
