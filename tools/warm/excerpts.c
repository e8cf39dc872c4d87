// SPDX-License-Identifier: GPL-2.0
/* What is cached of each file, page by page. */
#include "warm/residency.h"
#include "sys/sys.h"

struct piece {
	size_t target;
	enum { PIECE_STAMP, PIECE_CACHED, PIECE_ACTIVE } kind;
	union {
		struct stamp stamp;
		struct extent pages;
	};
};

struct saving {
	struct job *job;
	struct excerpt *excerpts;
};

static void send_extents(struct piece piece, const struct extents *set)
{
	for (size_t i = 0; i < set->count; i++) {
		piece.pages = set->at[i];
		helper_send(&piece, sizeof(piece), "");
	}
}

/* Its name, or "" if that would mean nothing later. A removed one may be made again. */
static const char *cgroup_in(const struct probe *probe, uint64_t id)
{
	const char *name = probe_cgroup_name(probe, id);

	return path_below(name, "/..") ? "" : name;
}

/* Sends each cached extent with the name of its cgroup, which only the module can tell. */
static void send_cached(struct piece piece, const struct opened *file)
{
	const struct extent *cached = file->cached.at, *end = cached + file->cached.count;
	const struct pct_record *cursor = file->probe.details;
	struct page_run run;
	const char *name = "";
	uint64_t id = 0;

	if (!cursor) {
		send_extents(piece, &file->cached);
		return;
	}
	while (details_next_run(&cursor, &run)) {
		name = run.cgroup == id ? name : cgroup_in(&file->probe, run.cgroup);
		id = run.cgroup;
		while (cached < end && cached->end <= run.pages.first)
			cached++;
		for (const struct extent *at = cached; at < end && at->first < run.pages.end; at++) {
			piece.pages = extent_intersect(*at, run.pages);
			helper_send(&piece, sizeof(piece), name);
		}
	}
}

static void visit(void *data, struct opened *file)
{
	const size_t target = file->target - file->job->targets;

	opened_measure(file);
	if (file->is_device && file->cached.count) {
		incomplete("'%s' is left out: only regular files can be restored",
			   file->target->path);
		file->target->state = TARGET_DROPPED;
	} else if (file->cached.count) {
		helper_send(&(struct piece){ target, PIECE_STAMP, { file->stamp } },
			    sizeof(struct piece), "");
		send_cached((struct piece){ .target = target, .kind = PIECE_CACHED }, file);
		send_extents((struct piece){ .target = target, .kind = PIECE_ACTIVE },
			     &file->active);
		/* If the next file stalls, this one counts as done. */
		helper_flush();
	}
	opened_close(file);
}

static void take(void *data, const void *head, const char *cgroup)
{
	const struct saving *saving = data;
	const struct piece *piece = head;
	struct excerpt *excerpt = &saving->excerpts[piece->target];

	if (piece->kind == PIECE_CACHED)
		charges_add(&saving->job->charges, piece->target, piece->pages, cgroup);
	if (piece->kind == PIECE_STAMP)
		excerpt->stamp = piece->stamp;
	else
		extents_add(piece->kind == PIECE_CACHED ? &excerpt->pages : &excerpt->active,
			    piece->pages);
}

struct excerpt *job_excerpts(struct job *job)
{
	struct saving saving = { job, xcalloc(job->count + 1, sizeof(*saving.excerpts)) };

	job_run(job, &(const struct pass){
			     .doing = "Saving", .data = &saving, .visit = visit, .take = take });
	job_drop_repeats(job);
	return saving.excerpts;
}
