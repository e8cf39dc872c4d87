// SPDX-License-Identifier: GPL-2.0
/* Creates a job, and runs a pass over its files in a helper process. */
#include <sys/mman.h>

#include "warm/job.h"

/* Writeback, or a read that is queued behind many others, takes longer than a lookup. */
#define TIMEOUT_SECONDS	30

/* A step of the helper is a run of targets on the same filesystem, which stall together. */
struct pass_state {
	struct job *job;
	const struct pass *pass;
	size_t *starts, count;
	double started;
	bool begun;
};

static struct job *interruptible;

void *shared_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fail_memory();
	return memory;
}

static void stop(int number)
{
	interruptible->stopped = true;
}

struct job *job_new(enum action action, struct job_options *options, size_t count)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction once = { .sa_handler = stop, .sa_flags = SA_RESETHAND | SA_RESTART };
	struct job *job = shared_alloc(sizeof(*job) + count * sizeof(*job->targets));
	struct sigaction old;

	*job = (struct job){
		.action = action, .options = options, .channel = options->listing.channel,
		.read_only = options->dry_run || action == ACTION_SAVE,
		.shows_progress = progress_is_shown(),
		.targets = (struct target *)(job + 1), .capacity = count,
	};
	interruptible = job;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(signals[i], &once, NULL);
	return job;
}

void job_free(struct job *job)
{
	munmap(job, sizeof(*job) + job->capacity * sizeof(*job->targets));
}

void show_eta(const char *text, double done, double started)
{
	const double spent = monotonic_time() - started;
	const unsigned int left = done > 0 && done < 1 ? MIN(spent / done - spent + 1, 360000) : 0;

	progress("%s, %u:%02u:%02u left", text, left / 3600, left / 60 % 60, left % 60);
}

static struct target *target_at(const struct pass_state *state, size_t i)
{
	return &state->job->targets[state->pass->charges ? state->pass->charges[i].file : i];
}

static bool needs_visit(const struct pass_state *state, const struct target *target)
{
	return target->state < TARGET_DROPPED && target->pass != state->job->pass &&
	       (!state->pass->wants || state->pass->wants(target));
}

static void run(void *data, size_t step)
{
	struct pass_state *state = data;
	const struct pass *pass = state->pass;
	struct job *job = state->job;
	char text[96];

	if (!state->begun && pass->begin)
		pass->begin(pass->data);
	state->begun = true;
	for (size_t i = state->starts[step]; i < state->starts[step + 1] && !job->stopped;
	     i++) {
		struct target *target = target_at(state, i);
		struct open_file *file;

		/* A file can have several charges in a row. */
		if (i && target == target_at(state, i - 1))
			continue;
		if (!needs_visit(state, target) ||
		    (pass->may_open && !pass->may_open(pass->data, target)))
			continue;
		if (pass->label && job->shows_progress) {
			snprintf(text, sizeof(text), "%s: %zu of %zu files", pass->label, i,
				 state->count);
			show_eta(text, (double)i / state->count, state->started);
		}
		helper_heartbeat();
		file = file_open(job, target, pass->changes_cache);
		if (file)
			pass->visit(pass->data, file);
	}
	if (pass->drain)
		pass->drain(pass->data);
}

static void take(void *data, size_t step, const void *head, const char *text)
{
	const struct pass *pass = ((const struct pass_state *)data)->pass;

	pass->take(pass->data, head, text);
}

static void give_up(void *data, size_t step, const char *why)
{
	const struct pass_state *state = data;
	const char *first = NULL;
	size_t count = 0;

	for (size_t i = state->starts[step]; i < state->starts[step + 1]; i++) {
		struct target *target = target_at(state, i);

		if (needs_visit(state, target)) {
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
	const struct pass_state *state = data;

	return target_at(state, state->starts[step])->stall_key;
}

static bool has_work(const struct pass_state *state)
{
	for (size_t i = 0; i < state->count; i++)
		if (needs_visit(state, target_at(state, i)))
			return true;
	return false;
}

void job_run(struct job *job, const struct pass *pass)
{
	struct pass_state state = {
		.job = job, .pass = pass, .count = pass->charges ? pass->nr_charges : job->count,
		.started = monotonic_time(),
	};
	struct helper_job helper = {
		.data = &state,
		.run = run,
		.take = take,
		.give_up = give_up,
		.stall_key_of = stall_key,
	};
	size_t capacity = 0;

	for (size_t i = 0; i <= state.count; i++) {
		if (i && i < state.count &&
		    target_at(&state, i)->stall_key == target_at(&state, i - 1)->stall_key)
			continue;
		state.starts = grow(state.starts, helper.steps, &capacity, sizeof(*state.starts));
		state.starts[helper.steps++] = i;
	}
	helper.steps--;
	job->pass++;
	helper_set_timeout(TIMEOUT_SECONDS);
	for (size_t step = 0; pass->no_helper && step < helper.steps; step++)
		run(&state, step);
	if (pass->no_helper)
		close_last_directory();
	else if (has_work(&state))
		helper_run(&helper);
	free(state.starts);
}

static void measure(void *data, struct open_file *file)
{
	file_measure(file);
	file_close(file);
}

void job_measure(struct job *job)
{
	const struct pass pass = {
		.label = "Measuring", .changes_cache = job->locks, .visit = measure,
	};

	job_run(job, &pass);
	job_drop_duplicates(job);
}

void job_drop_duplicates(struct job *job)
{
	struct hashmap seen = {};

	for_each_target(target, job)
		if (target->state == TARGET_MEASURED &&
		    !hashmap_add(&seen, fingerprint(fingerprint(0, target->dev), target->ino)))
			target->state = TARGET_DROPPED;
	hashmap_clear(&seen);
}
