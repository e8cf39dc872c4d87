// SPDX-License-Identifier: GPL-2.0
#include "activity/intake.h"
#include "activity/usages.h"

/*
 * In table sizes. Past the first bound a new usage loses its process or its
 * file, and past the second all of its entities. Totals never suffer.
 */
#define DETAIL_BOUND	2
#define MEMORY_BOUND	4

static struct usage *usage_for(struct activity *activity, struct usage_key key)
{
	struct interval *interval = &activity->running;
	struct usage *usage = usage_find(interval, &key);

	if (!usage && interval->bytes > DETAIL_BOUND * activity->table_size) {
		*(activity->prefer_files ? &key.process : &key.file) = NULL;
		usage = usage_find(interval, &key);
	}
	if (!usage && interval->bytes > MEMORY_BOUND * activity->table_size) {
		key = (struct usage_key){ .cause = key.cause,
					  .wait = key.wait,
					  .roles = key.roles };
		usage = usage_find(interval, &key);
	}
	return usage ?: usage_add(interval, &key);
}

static enum placement placement_of(const struct entity *entity, bool filtered)
{
	if (entity)
		return entity->placement;
	return filtered ? PLACED_UNKNOWN : PLACED_INSIDE;
}

static enum placement cgroup_placement(const struct entity *cgroup, const struct filter *filter)
{
	return placement_of(cgroup, !cgroup && selector_is_set(&filter->selector));
}

/* Also sets the roles in @key. */
static enum placement place(const struct filter *filter, struct usage_key *key)
{
	enum placement process = placement_of(key->process, filter->pids.count);
	enum placement file = placement_of(key->file, filter->nr_paths);
	enum placement doer = cgroup_placement(key->cgroup, filter);

	if (is_for_no_file(key) && filter->nr_paths)
		return PLACED_OUTSIDE;
	if (doer == PLACED_INSIDE)
		key->roles |= ROLE_DOER;
	if (key->cause && cgroup_placement(key->charged, filter) == PLACED_INSIDE)
		key->roles |= ROLE_VICTIM;

	if (process == PLACED_OUTSIDE || file == PLACED_OUTSIDE ||
	    (doer == PLACED_OUTSIDE && !key->roles))
		return PLACED_OUTSIDE;
	if (process == PLACED_UNKNOWN || file == PLACED_UNKNOWN || !key->roles)
		return PLACED_UNKNOWN;
	return PLACED_INSIDE;
}

static void add_counts(struct activity *activity, const struct pct_counts_record *record,
		       pid_t self)
{
	struct entities *entities = &activity->entities;
	struct usage_key key = {
		.process = entities_find(entities, ENTITY_PROCESS, record->process),
		.cgroup = entities_find(entities, ENTITY_CGROUP, record->cgroup),
		.file = activity_find_file(activity, record->file),
		.charged = entities_find(entities, ENTITY_CGROUP, record->charged),
		.limit = entities_find(entities, ENTITY_CGROUP, record->limit),
		.cause = record->cause,
	};
	enum placement placement;
	uint64_t pages[PCT_NR_COUNTS], sum = 0;
	struct usage *usage;

	for (int i = 0; i < PCT_NR_COUNTS; i++) {
		pages[i] = record->counts[i];
		sum += pages[i];
	}
	/* The tool truncates only its own output file. */
	if (!sum || (key.cause == PCT_CAUSE_TRUNCATE && key.process &&
		     key.process->pid == (uint64_t)self))
		return;
	if (activity->has_suspects)
		suspects_count(&activity->suspects, &activity->running, &key, pages);

	if (key.file)
		key.file = entities_choose_name(entities, key.file, record->head.flags & PCT_OPENED,
						activity->running.serial);
	placement = place(&activity->filter, &key);
	for (int i = 0; i < PCT_NR_COUNTS && placement == PLACED_UNKNOWN; i++)
		activity->running.unplaced[i] += pages[i];
	if (placement != PLACED_INSIDE)
		return;
	if (key.file && (pages[PCT_ADDED] || pages[PCT_DIRTIED]))
		file_base(key.file)->grew = true;
	usage = usage_for(activity, key);
	for (int i = 0; i < PCT_NR_COUNTS; i++)
		usage->counts[i] += pages[i];
	usage->mapped |= key.file && file_base(key.file)->mapped;
}

void intake_waiting(void *data, struct usage_key key, const struct waiting *waiting)
{
	struct activity *activity = data;
	enum placement placement = place(&activity->filter, &key);

	if (placement == PLACED_UNKNOWN)
		activity->running.unplaced_wait += waiting->waited;
	if (placement == PLACED_INSIDE)
		add_waiting(&usage_for(activity, key)->waiting, waiting);
}

static void add_wait(struct activity *activity, const struct pct_wait_record *record)
{
	const struct waiting waiting = { record->waited, record->longest, record->waits };
	struct entities *entities = &activity->entities;
	struct usage_key key = {
		.process = entities_find(entities, ENTITY_PROCESS, record->process),
		.cgroup = entities_find(entities, ENTITY_CGROUP, record->cgroup),
		.file = activity_find_file(activity, record->file),
		.wait = record->cause,
	};

	if (key.file)
		key.file = entities_choose_name(entities, key.file, record->head.flags & PCT_OPENED,
						activity->running.serial);
	intake_waiting(activity, key, &waiting);
	if (record->since)
		sleepers_add(&activity->sleepers, record, &key);
}

/* Who did what the use records tell. */
struct doer {
	uint64_t process, cgroup;
	struct usage_key key;
	enum placement placement;
};

static struct doer find_doer(const struct activity *activity, const struct pct_doer_record *record)
{
	struct doer doer = { record->process, record->cgroup, {
		.process = entities_find(&activity->entities, ENTITY_PROCESS, record->process),
		.cgroup = entities_find(&activity->entities, ENTITY_CGROUP, record->cgroup),
		.of_crowd = true,
	} };

	doer.placement = place(&activity->filter, &doer.key);
	return doer;
}

/* In a crowd, it only has a bearing on the suspects. */
static __noinline void add_as_counts(struct activity *activity, const struct pct_use_record *use,
				     const struct doer *doer, bool in_crowd)
{
	struct pct_counts_record record = {
		.head.flags = use->link ? PCT_OPENED : use->head.flags & PCT_OPENED,
		.process = doer->process, .cgroup = doer->cgroup, .file = use->link ?: use->file,
	};

	for (size_t i = 0; i < ARRAY_SIZE(use->counts); i++)
		record.counts[i] = use->counts[i];
	if (in_crowd) {
		suspects_count(&activity->suspects, &activity->running, &doer->key,
			       (const uint64_t *)record.counts);
		return;
	}
	activity_find_file(activity, use->file);
	entities_learn_use(&activity->entities, use, true);
	add_counts(activity, &record, 0);
}

static void add_use(struct activity *activity, const struct pct_use_record *use,
		    const struct doer *doer)
{
	const bool in_crowd = doer->placement != PLACED_UNKNOWN &&
			      activity->running.bytes <= DETAIL_BOUND * activity->table_size &&
			      crowd_join(&activity->entities, &activity->running, activity->shown,
					 doer->placement == PLACED_INSIDE ? &doer->key : NULL, use);

	if (!in_crowd || (activity->has_suspects && use->counts[PCT_ADDED]))
		add_as_counts(activity, use, doer, in_crowd);
}

/* Takes in the entities and the uses. Moves the records that are left to the front, and returns them. */
static struct records learn_entities(struct activity *activity, size_t used)
{
	struct records records = records_in(activity->buffer, used);
	struct doer doer = { .placement = PLACED_UNKNOWN };
	const struct pct_record *head;
	char *left = activity->buffer;

	while ((head = records_next(&records))) {
		const size_t size = head->size;

		if (head->type == PCT_REC_USE) {
			add_use(activity, (const void *)head, &doer);
			continue;
		}
		if (head->type == PCT_REC_FILE)
			activity_find_file(activity, ((const struct pct_file_record *)head)->file);
		if (head->type == PCT_REC_LINK)
			activity_find_file(activity, ((const struct pct_link_record *)head)->file);
		if (head->type == PCT_REC_DOER)
			doer = find_doer(activity, (const void *)head);
		else if (!entities_learn(&activity->entities, head))
			left = (char *)memmove(left, head, size) + size;
	}
	return records_in(activity->buffer, left - (char *)activity->buffer);
}

void intake_answer(struct activity *activity, size_t used)
{
	const struct pct_record *head;
	const pid_t self = getpid();
	struct records records;

	/* Entities first: a file's name, which the filter needs, can come after its counts. */
	records = learn_entities(activity, used);
	if (activity->name_victims || activity->filter.nr_paths)
		find_nameless_files(&activity->entities, &activity->channel, &activity->allowance);
	/* The first pass has checked the records. */
	for (const char *at = activity->buffer; at < records.end; at += head->size) {
		head = (const void *)at;
		if (head->type == PCT_REC_COUNTS)
			add_counts(activity, (const void *)head, self);
		else if (head->type == PCT_REC_WOKEN)
			sleepers_wake(&activity->sleepers, (const void *)head);
		else if (head->type == PCT_REC_WAIT)
			add_wait(activity, (const void *)head);
	}
}

void intake_past(struct activity *activity, const struct usage *past)
{
	struct usage_key key = past->key;
	enum placement placement;
	struct usage *usage;

	/* The recorder's own filter has had its say too. */
	key.roles = 0;
	placement = place(&activity->filter, &key);
	key.roles &= past->key.roles;
	for (int i = 0; i < PCT_NR_COUNTS && placement == PLACED_UNKNOWN; i++)
		activity->running.unplaced[i] += past->counts[i];
	if (placement == PLACED_UNKNOWN)
		activity->running.unplaced_wait += past->waiting.waited;
	if (placement != PLACED_INSIDE || !key.roles)
		return;
	usage = usage_for(activity, key);
	usage_merge(usage, past);
}
