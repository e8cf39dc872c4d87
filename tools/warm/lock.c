// SPDX-License-Identifier: GPL-2.0
/*
 * A page is locked through a mapping, and no descriptor is kept. Each job is a round: it locks what
 * is new or has changed since the last one, and releases what is no longer selected.
 */
#include <sys/mman.h>
#include <sys/resource.h>

#include "warm/accounts.h"
#include "warm/residency.h"
#include "sys/sys.h"

/* For the libraries and the memory that the report needs. */
#define SPARE_MAPPINGS	64

/* One mapping. */
struct pin {
	struct extent pages;
	void *map;
	struct claims claims;
};

struct locked_file {
	UT_hash_handle hh;
	uint64_t key[2];		/* its device and inode numbers */
	uint64_t changed;		/* its ctime, or 0 if it needs another turn even so */
	bool is_selected;
	struct pin *pins;		/* in order */
	size_t count, capacity;
};

struct round {
	struct account *own;
	const char *refusal;
};

static struct locked_file *locked_files;

static struct locked_file *find_locked(uint32_t dev, uint64_t ino)
{
	const uint64_t key[] = { dev, ino };
	struct locked_file *locked;

	HASH_FIND(hh, locked_files, key, sizeof(key), locked);
	return locked;
}

bool lock_is_current(uint32_t dev, uint64_t ino, uint64_t changed)
{
	const struct locked_file *locked = find_locked(dev, ino);

	return locked && locked->changed && locked->changed == changed;
}

static void unpin(struct pin *pin)
{
	if (pin->map)
		munmap(pin->map, extent_length(pin->pages) * page_size());
	claims_release(&pin->claims);
	free(pin->claims.at);
	*pin = (struct pin){};
}

/* Releases the files that @job, which may be NULL, does not have. */
static void release_others(const struct job *job)
{
	struct locked_file *locked, *next;

	for (size_t i = 0; job && i < job->count; i++) {
		const struct target *target = &job->targets[i];

		locked = find_locked(target->dev, target->ino);
		if (locked && (target->state == TARGET_MEASURED || target->state == TARGET_LOCKED))
			locked->is_selected = true;
	}
	HASH_ITER(hh, locked_files, locked, next) {
		if (locked->is_selected) {
			locked->is_selected = false;
			continue;
		}
		while (locked->count)
			unpin(&locked->pins[--locked->count]);
		HASH_DEL(locked_files, locked);
		free(locked->pins);
		free(locked);
	}
}

const char *lock_release_if_short(void)
{
	const char *shortage = accounts_shortage();

	if (shortage)
		release_others(NULL);
	return shortage;
}

static void require_mappings(uint64_t needed)
{
	char *limit = read_file("/proc/sys/vm/max_map_count", 64, NULL);
	char *maps = read_file("/proc/self/maps", SIZE_MAX, NULL);
	uint64_t total = needed + SPARE_MAPPINGS;

	for (const char *at = maps; at && (at = strchr(at, '\n')); at++)
		total++;
	if (limit && total > strtoull(limit, NULL, 10))
		fail("cannot lock %" PRIu64
		     " files or parts of files, as vm.max_map_count is %llu; %s%" PRIu64,
		     needed, strtoull(limit, NULL, 10),
		     "run: sudo sysctl vm.max_map_count=", total);
	free(maps);
	free(limit);
}

/*
 * Whether the limit binds this process is for the kernel to say, of a mapping that takes no
 * memory.
 */
static void require_allowance(uint64_t bytes)
{
	char needed[NUMBER_MAX], allowed[NUMBER_MAX];
	struct rlimit limit;
	bool refused;
	void *map;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
	if (bytes <= limit.rlim_cur)
		return;
	map = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (map == MAP_FAILED)
		fail("cannot map %s: %s; raise ulimit -v", format_size(needed, bytes),
		     strerror(errno));
	refused = mlock2(map, bytes, MLOCK_ONFAULT);
	munmap(map, bytes);
	if (refused)
		fail("cannot lock %s, as RLIMIT_MEMLOCK is %s; raise ulimit -l, or run this with CAP_IPC_LOCK",
		     format_size(needed, bytes), format_size(allowed, limit.rlim_cur));
}

static uint64_t kernel_bytes(uint64_t mappings, uint64_t pages)
{
	return mappings * KERNEL_BYTES_PER_FILE + pages * sizeof(uint64_t);
}

/*
 * Refuses what is known not to fit before anything is loaded. Whose the cached pages are shows
 * only when they are mapped, so here they count for the machine alone.
 */
static const char *check_plan(const struct job *job, const struct loading *loading,
			      struct account *own)
{
	struct claim claims[] = {
		{ account_named(NULL) }, { loading->cgroup ? account_named(loading->cgroup) : own },
		{ own },
	};
	const struct claims plan = { claims, ARRAY_SIZE(claims) };
	uint64_t all_pages = 0, all_mappings = 0;
	const char *refusal;

	for (const struct target *target = job->targets; target < job->targets + job->count;
	     target++) {
		const struct locked_file *locked = find_locked(target->dev, target->ino);
		uint64_t pages = target->wanted, mappings = target->nr_mappings, missing;

		if (target->state != TARGET_MEASURED)
			continue;
		for (size_t i = 0; locked && i < locked->count; i++) {
			pages -= MIN(pages, extent_length(locked->pins[i].pages));
			mappings -= !!mappings;
		}
		missing = MIN(target->remaining, pages);
		/* What tmpfs has is no part of the room in the first place. */
		claims[0].cache += target->in_memory ? 0 : (pages - missing) * page_size();
		claims[job->charges.count && !loading->cgroup ? 0 : 1].cache += missing * page_size();
		all_pages += pages;
		all_mappings += mappings;
	}
	claims[2].kernel = kernel_bytes(all_mappings, all_pages);
	refusal = claims_take(&plan, NULL);
	if (refusal)
		return refusal;
	claims_release(&plan);
	if (!job->is_locked) {
		require_mappings(all_mappings);
		require_allowance(all_pages * page_size());
	}
	return NULL;
}

static struct claim *claim_on(struct claims *claims, struct account *account)
{
	for (size_t i = 0; i < claims->count; i++)
		if (claims->at[i].account == account)
			return &claims->at[i];
	claims->at = xreallocarray(claims->at, claims->count + 1, sizeof(*claims->at));
	claims->at[claims->count] = (struct claim){ account };
	return &claims->at[claims->count++];
}

static void find_claims(struct pin *pin, const struct opened *file, struct account *own)
{
	const uint64_t count = extent_length(pin->pages);
	const uint64_t *cgroups = file->target->in_memory ? NULL : pagemap_cgroups(pin->map, count);
	struct claim *claim = claim_on(&pin->claims, own);

	claim->kernel = kernel_bytes(1, count);
	for (size_t page = 0; cgroups && page < count; page++) {
		if (!page || cgroups[page] != cgroups[page - 1])
			claim = claim_on(&pin->claims, account_of(cgroups[page]));
		claim->cache += page_size();
	}
}

/* Sets round->refusal, or fails the file, if it cannot. */
static bool pin_pages(struct round *round, struct opened *file, struct pin *pin,
		      const struct pin *old)
{
	const size_t length = extent_length(pin->pages) * page_size();
	void *map = probe_map(file->fd, pin->pages, PROT_READ);

	pin->map = map;
	if (!map || madvise(map, length, MADV_RANDOM) || madvise(map, length, MADV_DONTFORK) ||
	    madvise(map, length, MADV_POPULATE_READ)) {
		opened_fail(file, "lock", -errno);
	} else {
		find_claims(pin, file, round->own);
		round->refusal = claims_take(&pin->claims, old ? &old->claims : NULL);
		if (round->refusal)
			pin->claims.count = 0;
		else if (mlock(map, length))
			opened_fail(file, "lock", -errno);
		else
			return true;
	}
	unpin(pin);
	return false;
}

/*
 * A truncation or a direct write takes pages out of a mapping. After an overlay has copied a file
 * up, the mapping is still that of the old one.
 */
static bool is_intact(const struct pin *pin, const struct opened *file)
{
	return file->magic != OVERLAYFS_SUPER_MAGIC &&
	       pagemap_all(pin->map, extent_length(pin->pages), PAGEMAP_PRESENT);
}

/* Makes @pages the next pin of @locked, if it can. @old may be NULL, or start at the same page. */
static void renew_pin(struct round *round, struct opened *file, struct locked_file *locked,
		      struct extent pages, struct pin *old)
{
	const bool may_pin = !round->refusal && !file->failed && !file->job->stopped;
	struct pin pin = { pages };

	/* An old pin that is replaced holds its pages until the new one does. */
	if (!may_pin || (old && old->pages.end == pages.end && is_intact(old, file)) ||
	    !pin_pages(round, file, &pin, old)) {
		if (!old)
			return;
		pin = *old;
		*old = (struct pin){};
	}
	locked->pins = grow(locked->pins, locked->count, &locked->capacity, sizeof(pin));
	locked->pins[locked->count++] = pin;
}

/* Returns the number of pages that are locked. */
static uint64_t renew_pins(struct round *round, struct opened *file, struct locked_file *locked)
{
	const uint64_t part = pages_in(LOCK_PART_BYTES);
	struct pin *const old = locked->pins, *const end = old + locked->count, *next = old;
	uint64_t total = 0;

	locked->pins = NULL;
	locked->count = 0;
	locked->capacity = 0;
	for (const struct extent *at = file->wanted.at; at < file->wanted.at + file->wanted.count; at++) {
		for (struct extent pages = *at; pages.first < at->end; pages.first = pages.end) {
			pages.end = MIN(at->end, pages.first - pages.first % part + part);
			while (next < end && next->pages.first < pages.first)
				next++;
			renew_pin(round, file, locked, pages,
				  next < end && next->pages.first == pages.first ? next : NULL);
		}
	}
	for (next = old; next < end; next++)
		unpin(next);
	free(old);
	for (size_t i = 0; i < locked->count; i++)
		total += extent_length(locked->pins[i].pages);
	return total;
}

static void visit(void *data, struct opened *file)
{
	struct round *round = data;
	struct target *target = file->target;
	struct locked_file *locked = find_locked(target->dev, target->ino);
	uint64_t pages;

	if (!locked) {
		locked = xcalloc(1, sizeof(*locked));
		*locked = (struct locked_file){ .key = { target->dev, target->ino } };
		HASH_ADD(hh, locked_files, key, sizeof(locked->key), locked);
	}
	opened_measure(file);
	pages = renew_pins(round, file, locked);
	/* A change within the same tick of the clock would leave the ctime as it is. */
	locked->changed = round->refusal || file->changed / 1000000 + COARSE_TICK_MS >= file->job->listed ?
				  0 : file->changed;
	opened_measure(file);
	/* A page that is locked is there, whatever the kernel would tell. */
	opened_record(file, target->cached == UNKNOWN ? pages : target->cached,
		      target->wanted - MIN(pages, target->wanted));
	target->shortfalls = file->failed ? SHORT_TOLD : 0;
	opened_close(file);
}

const char *job_lock(struct job *job, const struct loading *loading)
{
	char *own = cgroup_of_thread(getpid());
	struct round round = {};

	job->locks = !job->only_looks;
	job_measure(job);
	job_drop_repeats(job);
	release_others(job);
	accounts_begin(&loading->chosen);
	round.own = account_named(own);
	round.refusal = check_plan(job, loading, round.own);
	free(own);
	if (round.refusal || job->only_looks)
		return round.refusal;
	job_load(job, loading);
	job_run(job, &(const struct pass){
		.doing = "Locking", .opens = true, .here = true, .data = &round, .visit = visit });
	return round.refusal;
}
