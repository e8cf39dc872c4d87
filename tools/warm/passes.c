// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "warm/passes.h"
#include "sys/sys.h"

/* A sync, or a read behind many others, takes longer than a look at a directory. */
#define PATIENCE_SECONDS	30

/* A step is the targets in a row that can get stuck on the same thing. */
struct running {
	struct job *job;
	const struct pass *pass;
	size_t *starts, count;
	double started;
	bool begun;
};

static struct job *interruptible;

void *job_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fail_memory();
	return memory;
}

struct job *job_new(size_t count)
{
	struct job *job = job_alloc(sizeof(*job) + count * sizeof(*job->targets));

	*job = (struct job){
		.targets = (struct target *)(job + 1), .capacity = count, .range = WHOLE_FILE,
		.max_size = UINT64_MAX, .shows_progress = progress_is_shown(),
	};
	return job;
}

void job_free(struct job *job)
{
	munmap(job, sizeof(*job) + job->capacity * sizeof(*job->targets));
}

static void stop(int number)
{
	interruptible->stopped = true;
}

void job_catch_signals(struct job *job)
{
	static const int ending[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction action = { .sa_handler = stop,
					  .sa_flags = SA_RESETHAND | SA_RESTART };
	struct sigaction old;

	interruptible = job;
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++)
		if (!sigaction(ending[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(ending[i], &action, NULL);
}

void job_progress(const char *text, double share, double started)
{
	const double spent = monotonic_time() - started;
	const unsigned int left = share > 0 && share < 1 ? MIN(spent / share - spent + 1, 360000) :
							   0;

	progress("%s, %u:%02u:%02u left", text, left / 3600, left / 60 % 60, left % 60);
}

static struct target *target_at(const struct running *running, size_t i)
{
	return &running->job->targets[running->pass->subset ? running->pass->subset[i] : i];
}

static bool has_turn(const struct running *running, const struct target *target)
{
	return target->state < TARGET_DROPPED && target->pass != running->job->pass &&
	       (!running->pass->wants || running->pass->wants(target));
}

static void run(void *data, size_t step)
{
	struct running *running = data;
	const struct pass *pass = running->pass;
	struct job *job = running->job;
	char text[96];

	if (!running->begun && pass->begin)
		pass->begin(pass->data);
	running->begun = true;
	for (size_t i = running->starts[step]; i < running->starts[step + 1] && !job->stopped;
	     i++) {
		struct target *target = target_at(running, i);
		struct opened *file;

		if (!has_turn(running, target) || (pass->admits && !pass->admits(pass->data, target)))
			continue;
		if (job->shows_progress && pass->doing) {
			snprintf(text, sizeof(text), "%s: %zu of %zu files", pass->doing, i,
				 running->count);
			job_progress(text, (double)i / running->count, running->started);
		}
		helper_heartbeat();
		file = opened_new(job, target, pass->opens);
		if (file)
			pass->visit(pass->data, file);
	}
	if (pass->drain)
		pass->drain(pass->data);
}

static void take(void *data, size_t step, const void *head, const char *text)
{
	const struct pass *pass = ((const struct running *)data)->pass;

	pass->take(pass->data, head, text);
}

static void give_up(void *data, size_t step, const char *why)
{
	const struct running *running = data;
	const char *first = NULL;
	size_t count = 0;

	for (size_t i = running->starts[step]; i < running->starts[step + 1]; i++) {
		struct target *target = target_at(running, i);

		if (has_turn(running, target)) {
			first = first ?: target->path;
			target->state = TARGET_DROPPED;
			count++;
		}
	}
	if (count > 1)
		incomplete("'%s' and %zu more are left out: %s", first, count - 1, why);
	else if (count)
		incomplete("'%s' is left out: %s", first, why);
}

static uint64_t stall_key(void *data, size_t step)
{
	const struct running *running = data;

	return target_at(running, running->starts[step])->stall_key;
}

static bool has_work(const struct running *running)
{
	for (size_t i = 0; i < running->count; i++)
		if (has_turn(running, target_at(running, i)))
			return true;
	return false;
}

void job_run(struct job *job, const struct pass *pass)
{
	struct running running = {
		.job = job, .pass = pass, .count = pass->subset ? pass->nr_subset : job->count,
		.started = monotonic_time(),
	};
	struct helper_job errand = {
		.data = &running,
		.run = run,
		.take = take,
		.give_up = give_up,
		.stall_key_of = stall_key,
	};
	size_t capacity = 0;

	for (size_t i = 0; i <= running.count; i++) {
		if (i && i < running.count &&
		    target_at(&running, i)->stall_key == target_at(&running, i - 1)->stall_key)
			continue;
		running.starts = grow(running.starts, errand.steps, &capacity,
				      sizeof(*running.starts));
		running.starts[errand.steps++] = i;
	}
	errand.steps--;
	job->pass++;
	helper_set_timeout(PATIENCE_SECONDS);
	for (size_t step = 0; pass->here && step < errand.steps; step++)
		run(&running, step);
	if (pass->here)
		opened_forget();
	else if (has_work(&running))
		helper_run(&errand);
	free(running.starts);
}

static int by_cgroup(const void *first, const void *second)
{
	const struct charge *a = first, *b = second;

	return strcmp(a->cgroup ?: "", b->cgroup ?: "") ?:
	       (a->file > b->file) - (a->file < b->file) ?:
	       (a->pages.first > b->pages.first) - (a->pages.first < b->pages.first);
}

/* Runs @pass for the charges from @charge on that have its cgroup. Returns the next. */
static const struct charge *run_charges(struct job *job, struct pass pass,
					const struct charge *charge, const struct charge *end)
{
	const struct charge *next = charge;
	struct extents *portions;
	size_t *subset;

	while (next < end && !strcmp(next->cgroup ?: "", charge->cgroup ?: ""))
		next++;
	portions = xcalloc(next - charge, sizeof(*portions));
	subset = xcalloc(next - charge, sizeof(*subset));
	pass.subset = subset;
	for (; charge < next; charge++) {
		if (!pass.nr_subset || subset[pass.nr_subset - 1] != charge->file) {
			job->targets[charge->file].portion = &portions[pass.nr_subset];
			subset[pass.nr_subset++] = charge->file;
		}
		extents_add(&portions[pass.nr_subset - 1], charge->pages);
	}
	job_run(job, &pass);
	while (pass.nr_subset)
		extents_free(&portions[--pass.nr_subset]);
	free(portions);
	free(subset);
	return next;
}

void job_run_by_cgroup(struct job *job, const struct pass *pass, const char **cgroup)
{
	const struct charge *at = job->charges.at, *end = at + job->charges.count;

	qsort(job->charges.at, job->charges.count, sizeof(*at), by_cgroup);
	while (at < end) {
		*cgroup = at->cgroup;
		at = run_charges(job, *pass, at, end);
	}
}

static void measure(void *data, struct opened *file)
{
	opened_measure(file);
	opened_close(file);
}

void job_measure(struct job *job)
{
	job_run(job, &(const struct pass){
			     .doing = "Measuring", .opens = job->locks, .visit = measure });
}

void job_drop_repeats(struct job *job)
{
	struct sort_item *order = xreallocarray(NULL, job->count, sizeof(*order));
	size_t count = 0;

	for (size_t i = 0; i < job->count; i++)
		if (job->targets[i].state == TARGET_MEASURED)
			order[count++] = (struct sort_item){ .number = job->targets[i].ino,
							     .index = i };
	sort_by_number(order, count);
	for (size_t i = 0, kept = 0; i < count; i++) {
		struct target *target = &job->targets[order[i].index];

		for (size_t j = kept; j-- && order[j].number == order[i].number;)
			if (job->targets[order[j].index].dev == target->dev)
				target->state = TARGET_DROPPED;
		if (target->state != TARGET_DROPPED)
			order[kept++] = order[i];
	}
	free(order);
}
