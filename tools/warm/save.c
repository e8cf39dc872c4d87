// SPDX-License-Identifier: GPL-2.0
/* Finds which pages of each file are cached, and which cgroups they are charged to. */
#include "warm/job.h"

/* From the helper process. The text of a MESSAGE_CACHED is the cgroup's name. */
struct message {
	size_t file;
	enum { MESSAGE_IDENTITY, MESSAGE_CACHED, MESSAGE_ACTIVE } kind;
	union {
		struct identity identity;
		struct extent pages;
	};
};

static void send_extents(struct message message, const struct extents *set)
{
	for (size_t i = 0; i < set->count; i++) {
		message.pages = set->at[i];
		helper_send(&message, sizeof(message), "");
	}
}

/* Only the module knows the cgroups. A removed one is saved too, as it may be created again. */
static void send_charges(struct message message, const struct open_file *file)
{
	const struct extent *cached = file->cached.at, *end = cached + file->cached.count;
	const struct pct_record *cursor = file->probe.details;
	const char *name = "";
	struct page_run run;
	uint64_t id = 0;

	while (details_next_run(&cursor, &run)) {
		if (run.cgroup != id)
			name = probe_cgroup_name(&file->probe, run.cgroup);
		id = run.cgroup;
		/* A name outside our cgroup namespace would mean nothing to restore. */
		if (path_below(name, "/.."))
			name = "";
		while (cached < end && cached->end <= run.pages.first)
			cached++;
		for (const struct extent *at = cached; at < end && at->first < run.pages.end;
		     at++) {
			message.pages = extent_intersect(*at, run.pages);
			helper_send(&message, sizeof(message), name);
		}
	}
}

static void visit(void *data, struct open_file *file)
{
	const size_t index = file->target - file->job->targets;
	const struct message identity = { index, MESSAGE_IDENTITY, { file->identity } };

	file_measure(file);
	if (file->is_device && file->cached.count) {
		incomplete("'%s' is left out: only regular files can be restored",
			   file->target->path);
		file->target->state = TARGET_DROPPED;
	} else if (file->cached.count) {
		helper_send(&identity, sizeof(identity), "");
		if (file->probe.details)
			send_charges((struct message){ index, MESSAGE_CACHED }, file);
		else
			send_extents((struct message){ index, MESSAGE_CACHED }, &file->cached);
		send_extents((struct message){ index, MESSAGE_ACTIVE }, &file->active);
		/* This file counts as done even if the next one stalls. */
		helper_flush();
	}
	file_close(file);
}

static void take(void *data, const void *head, const char *cgroup)
{
	const struct message *message = head;
	struct saved_files *saved = data;
	struct page_set *set = &saved->at[message->file].set;

	if (message->kind == MESSAGE_IDENTITY)
		set->identity = message->identity;
	else if (message->kind == MESSAGE_CACHED)
		charges_add(&saved->charges, message->file, message->pages, cgroup);
	else
		extents_add(&set->active, message->pages);
}

bool job_save(struct job *job, struct saved_files *saved)
{
	const struct pass pass = { .label = "Saving", .data = saved, .visit = visit, .take = take };
	bool found = false;

	saved->count = job->count;
	saved->at = xcalloc(job->count + 1, sizeof(*saved->at));
	job_run(job, &pass);
	job_drop_duplicates(job);
	for (size_t i = 0; i < saved->charges.count; i++) {
		const size_t file = saved->charges.at[i].file;

		if (job->targets[file].state == TARGET_MEASURED) {
			saved->at[file].path = job->targets[file].path;
			found = true;
		}
	}
	return found;
}
