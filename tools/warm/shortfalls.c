// SPDX-License-Identifier: GPL-2.0
/* One message for all the files that fell short in the same way. */
#include "lib/lib.h"
#include "warm/residency.h"

struct tally {
	const char *first, *cgroup;	/* of the first target */
	bool has_other_cgroups;
	size_t files;
	uint64_t pages;
};

static void count(struct tally *tally, const struct target *target, uint64_t pages)
{
	if (!tally->first) {
		tally->first = target->path;
		tally->cgroup = target->cgroup;
	}
	tally->has_other_cgroups |= !!strcmp(tally->cgroup ?: "", target->cgroup ?: "");
	tally->files++;
	tally->pages += pages;
}

/* It lasts until the next call. */
static const char *files_of(const struct tally *tally)
{
	static char *text;

	free(text);
	text = tally->files == 1 ? xasprintf("'%s'", tally->first) :
				   xasprintf("'%s' and %zu more file%s", tally->first,
					     tally->files - 1, tally->files > 2 ? "s" : "");
	return text;
}

static char *room_text(const struct tally *tally, enum shortfall cause)
{
	const char *others = tally->has_other_cgroups ? ", or that of other cgroups," : "";
	char size[NUMBER_MAX];
	struct headroom room;

	find_headroom(&room, tally->cgroup);
	if (cause == SHORT_FULL)
		return xasprintf("the free room of %s%s is spent; give a --budget to evict other cache",
				 room.free.where, others);
	return xasprintf("no room, or something dropped it meanwhile; %s has room for %s",
			 room.available.where, format_size(size, room.available.bytes));
}

static char *cause_text(const struct job *job, const struct tally *tally, enum shortfall cause,
			const struct loading *loading)
{
	char size[NUMBER_MAX];

	switch (cause) {
	case SHORT_BUDGET:
		return xasprintf("the budget of %s is spent; raise --budget",
				 format_size(size, loading->budget));
	case SHORT_FULL:
	case SHORT_ROOM:
		return room_text(tally, cause);
	case SHORT_CLOSED:
		return xstrdup(
			"a device, or a file on FUSE, may keep its cache only while it is open; use lock");
	case SHORT_DIRTY:
		return xstrdup(job->syncs ? "written to meanwhile, or the disk does not take it" :
					    "dirty, so add --sync");
	case SHORT_MAPPED:
		return xstrdup("mapped by a process");
	case SHORT_LOCKED:
		return xstrdup("locked by a process");
	case SHORT_IN_MEMORY:
		return xstrdup("tmpfs has no other place for its data");
	case SHORT_BUSY:
		return xstrdup("in use, or in a large folio that reaches outside the selection");
	case SHORT_HELD:
		return xstrdup("mapped, locked or dirty; the module can tell which");
	default:
		return xstrdup("interrupted");
	}
}

static void tell(const struct job *job, const struct tally *tally, unsigned int causes,
		 const struct loading *loading)
{
	struct strlist texts = {};
	char size[NUMBER_MAX], *all;

	for (unsigned int cause = 1; cause <= causes; cause *= 2)
		if (causes & cause)
			strlist_take(&texts, cause_text(job, tally, cause, loading));
	all = strlist_join(&texts, texts.count);
	incomplete("%s of %s %s: %s", format_size(size, tally->pages * page_size()),
		   files_of(tally), job->aim == AIM_EVICTED ? "stayed" : "is not cached", all);
	free(all);
	strlist_free(&texts);
}

static unsigned int causes_of(const struct target *target)
{
	if (target->shortfalls)
		return target->shortfalls;
	return target->is_fleeting ? SHORT_CLOSED : SHORT_ROOM;
}

void job_tell_shortfalls(const struct job *job, const struct loading *loading, bool has_acted)
{
	struct tally *tallies = xcalloc(BIT(NR_SHORTFALLS), sizeof(*tallies));
	struct tally gone = {}, replaced = {}, waiting = {}, blind = {}, unopened = {};

	for (const struct target *target = job->targets; target < job->targets + job->count;
	     target++) {
		if (target->state == TARGET_GONE)
			count(&gone, target, 0);
		else if (target->state == TARGET_REPLACED)
			count(&replaced, target, 0);
		else if (target->state == TARGET_WAITING)
			count(target->shortfalls & SHORT_FULL ? &unopened : &waiting, target, 0);
		else if (target->state == TARGET_DROPPED || target->shortfalls & SHORT_TOLD)
			continue;
		else if (target->shortfalls & SHORT_BLIND)
			count(&blind, target, 0);
		else if (has_acted && target->remaining && target->remaining != UNKNOWN)
			count(&tallies[target->shortfalls || !job->stopped ? causes_of(target) :
									     SHORT_STOPPED],
			      target, target->remaining);
	}
	if (waiting.files)
		incomplete("interrupted before %s", files_of(&waiting));
	else if (job->stopped)
		incomplete("interrupted");
	if (unopened.files)
		incomplete("skipped %s: %s", files_of(&unopened), room_text(&unopened, SHORT_FULL));
	if (gone.files)
		incomplete("skipped, as gone: %s", files_of(&gone));
	if (replaced.files)
		incomplete("skipped, as replaced since it was saved: %s", files_of(&replaced));
	if (blind.files)
		incomplete(
			"cannot tell what is cached of %s: %s", files_of(&blind),
			"the kernel tells only those who own or may write a file; run this with sudo");
	for (unsigned int causes = 1; causes < BIT(NR_SHORTFALLS); causes++)
		if (tallies[causes].files)
			tell(job, &tallies[causes], causes, loading);
	free(tallies);
}
