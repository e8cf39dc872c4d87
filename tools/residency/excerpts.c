// SPDX-License-Identifier: GPL-2.0
/* What is cached of each file, page by page. */
#include "base/message.h"
#include "residency/residency.h"
#include "sys/errand.h"

struct piece {
	size_t target;
	enum { PIECE_STAMP, PIECE_CACHED, PIECE_ACTIVE } kind;
	union {
		struct stamp stamp;
		struct extent pages;
	};
};

static void send_extents(struct piece piece, const struct extents *set)
{
	for (size_t i = 0; i < set->count; i++) {
		piece.pages = set->at[i];
		errand_send(&piece, sizeof(piece), "");
	}
}

static void visit(void *data, struct opened *file)
{
	const size_t target = file->target - file->job->targets;

	opened_measure(file);
	if (file->is_device && file->cached.count) {
		incomplete("%s is left out: only regular files can be restored",
			   file->target->path);
		file->target->state = TARGET_DROPPED;
	} else if (file->cached.count) {
		errand_send(&(struct piece){ target, PIECE_STAMP, { file->stamp } },
			    sizeof(struct piece), "");
		send_extents((struct piece){ .target = target, .kind = PIECE_CACHED },
			     &file->cached);
		send_extents((struct piece){ .target = target, .kind = PIECE_ACTIVE },
			     &file->active);
		/* If the next file stalls, this one counts as done. */
		errand_flush();
	}
	opened_close(file);
}

static void take(void *data, const void *head)
{
	const struct piece *piece = head;
	struct excerpt *excerpt = (struct excerpt *)data + piece->target;

	if (piece->kind == PIECE_STAMP)
		excerpt->stamp = piece->stamp;
	else
		extents_add(piece->kind == PIECE_CACHED ? &excerpt->pages : &excerpt->active,
			    piece->pages);
}

struct excerpt *job_excerpts(struct job *job)
{
	struct excerpt *excerpts = xcalloc(job->count + 1, sizeof(*excerpts));

	job_run(job, &(const struct pass){
			     .doing = "Saving", .data = excerpts, .visit = visit, .take = take });
	job_drop_repeats(job);
	return excerpts;
}
