// SPDX-License-Identifier: GPL-2.0
/* Turns the module's records into the rows of the running interval. */
#include "source/live/live.h"

/* A thread that was asleep at a flush. The module reports it once, and then its wakeup. */
struct sleeper {
	UT_hash_handle hh;
	uint64_t thread;
	struct key key;
	uint64_t counted_to;
	uint64_t so_far;		/* of its wait, in this interval */
};

static void take_task(struct live *live, const struct pct_task_record *record)
{
	struct entity *entity = collector_get(&live->collector, ENTITY_TASK, record->process);
	struct task *task = &entity->task;

	task->pid = record->pid;
	if (*record->lineage && !task->ancestors)
		task->ancestors = memcpy(xcalloc(1, sizeof(record->lineage)), record->lineage,
					 sizeof(record->lineage));
	/* After an exec, those are the arguments of another program. */
	if (task->command && strcmp(task->command, record->comm)) {
		replace_text(&task->cmdline, NULL);
		entity->asked_in = 0;
	}
	replace_text(&task->command, xstrdup(record->comm));
	/* An orphaned task keeps the filter match that it had. */
	if (!live->collector.source.filter->pids.count || record->head.flags & PCT_TASK_SELECTED)
		task->match = MATCH_YES;
}

static void take_cgroup(struct live *live, const struct pct_cgroup_record *record)
{
	struct cgroup *cgroup = &collector_get(&live->collector, ENTITY_CGROUP, record->id)->cgroup;

	replace_text(&cgroup->name, cgroup_record_name(record));
	cgroup->match = filter_cgroup(live->collector.source.filter, cgroup->name);
}

static struct cgroup *find_cgroup(const struct live *live, uint64_t id)
{
	struct entity *entity = collector_find(&live->collector, ENTITY_CGROUP, id);

	return entity ? &entity->cgroup : NULL;
}

static struct key key_of_task(const struct live *live, uint64_t process, uint64_t cgroup)
{
	struct entity *entity = collector_find(&live->collector, ENTITY_TASK, process);

	return (struct key){
		.task = entity ? &entity->task : NULL, .cgroup = find_cgroup(live, cgroup),
		.roles = ROLE_TASK | ROLE_VICTIM,
	};
}

static void copy_counts(struct row *row, const struct pct_counts_record *record)
{
#define NUMBER(...)
#define TEXT(...)
#define COUNTED(name, type, count, ...)	\
	(row->name = record->counts[count] * (TYPE_##type == TYPE_BYTES ? page_size() : 1));
#include "model/fields.h"
}

/* @row is 0 in the fields that the module does not count. */
static void take_counts(struct live *live, const struct pct_counts_record *record, pid_t self,
			struct row *row)
{
	struct key *key = &row->key;
	struct entity *base;

	*key = key_of_task(live, record->process, record->cgroup);
	key->cause = record->cause;
	/* The tool truncates only its own output file. */
	if (key->cause == PCT_CAUSE_TRUNCATE && key->task && key->task->pid == (uint64_t)self)
		return;
	key->charged = find_cgroup(live, record->charged);
	key->limit = find_cgroup(live, record->limit);
	key->file = files_choose_name(live, record->file, record->head.flags & PCT_OPENED);
	copy_counts(row, record);
	base = key->file ? entity_of(file_base(key->file)) : NULL;
	row->unseen_hits = base && base->is_mapped;
	if (base && (row->added || row->dirtied))
		base->has_grown = true;
	if (live->has_suspects)
		suspects_count(live, row);
	collector_add(&live->collector, row);
}

static void add_wait(struct live *live, struct key key, uint64_t time, uint64_t waits,
		     uint64_t longest)
{
	struct row row = { key };

	if (!is_total_only(&key))
		row = (struct row){ key, .waited = time, .waits = waits, .longest = longest };
	if (BIT(key.wait) & (BIT(PCT_WAIT_READ) | BIT(PCT_WAIT_FAULT) | BIT(PCT_WAIT_METADATA)))
		row.read_waited = time;
	row.direct_io = key.wait == PCT_WAIT_DIRECT_IO ? time : 0;
	row.swap = key.wait == PCT_WAIT_SWAP ? time : 0;
	row.unexplained = key.wait == PCT_WAIT_UNEXPLAINED ? time : 0;
	collector_add(&live->collector, &row);
}

static void advance(struct live *live, struct sleeper *sleeper, uint64_t time)
{
	const uint64_t more = time - sleeper->counted_to;

	collector_hold(&live->collector, &sleeper->key);
	if (time <= sleeper->counted_to)
		return;
	sleeper->counted_to = time;
	sleeper->so_far += more;
	add_wait(live, sleeper->key, more, 0, sleeper->so_far);
}

static void wake(struct live *live, uint64_t thread, uint64_t time)
{
	struct sleeper *sleeper;

	HASH_FIND(hh, live->sleepers, &thread, sizeof(thread), sleeper);
	if (!sleeper)
		return;
	advance(live, sleeper, time);
	HASH_DEL(live->sleepers, sleeper);
	free(sleeper);
}

void sleepers_advance(struct live *live, uint64_t time)
{
	for (struct sleeper *sleeper = live->sleepers; sleeper; sleeper = sleeper->hh.next)
		advance(live, sleeper, time);
}

void sleepers_new_interval(struct live *live)
{
	for (struct sleeper *sleeper = live->sleepers; sleeper; sleeper = sleeper->hh.next)
		sleeper->so_far = 0;
}

void sleepers_forget(struct live *live)
{
	while (live->sleepers)
		wake(live, live->sleepers->thread, 0);
}

static void take_wait(struct live *live, const struct pct_wait_record *record)
{
	struct key key = key_of_task(live, record->process, record->cgroup);
	struct sleeper *sleeper;

	key.wait = record->cause;
	key.no_file = may_have_no_file(&key) && !record->file;
	key.file = files_choose_name(live, record->file, record->head.flags & PCT_OPENED);
	add_wait(live, key, record->waited, record->waits, record->longest);
	if (!record->since)
		return;
	/*
	 * If the thread is listed already, its last wakeup was lost, which the reply reports too.
	 */
	wake(live, record->thread, 0);
	sleeper = xcalloc(1, sizeof(*sleeper));
	*sleeper = (struct sleeper){
		.thread = record->thread, .key = key, .counted_to = record->since,
		.so_far = record->so_far,
	};
	HASH_ADD(hh, live->sleepers, thread, sizeof(sleeper->thread), sleeper);
}

void intake_reply(struct live *live, size_t used)
{
	struct records records = records_in(live->buffer, used);
	const struct pct_record *head;
	const pid_t self = getpid();
	struct row counts = {};

	/* Entities first: a file's name, which the filter needs, can come after its counts. */
	while ((head = records_next(&records))) {
		if (head->type == PCT_REC_TASK)
			take_task(live, (const void *)head);
		else if (head->type == PCT_REC_CGROUP)
			take_cgroup(live, (const void *)head);
		else if (head->type == PCT_REC_FILE)
			files_take_file(live, (const void *)head);
		else if (head->type == PCT_REC_LINK)
			files_take_link(live, (const void *)head);
	}
	if (live->collector.source.needs & NEED_EVICTED_NAMES || live->nr_paths)
		find_nameless_files(live);
	live->nr_nameless = 0;
	for (head = live->buffer; (const char *)head < records.end; head = record_after(head)) {
		const struct pct_woken_record *woken = (const void *)head;

		if (head->type == PCT_REC_COUNTS)
			take_counts(live, (const void *)head, self, &counts);
		else if (head->type == PCT_REC_WOKEN)
			wake(live, woken->thread, woken->time);
		else if (head->type == PCT_REC_WAIT)
			take_wait(live, (const void *)head);
	}
}
