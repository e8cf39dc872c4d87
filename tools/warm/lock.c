// SPDX-License-Identifier: GPL-2.0
/*
 * Pages are locked through mappings, and no descriptor is kept. Each job is one round: it locks
 * what is new or has changed since the last round, and unlocks what is no longer selected.
 */
#include <sys/mman.h>
#include <sys/resource.h>

#include "warm/job.h"

/* For the libraries, and the memory that the report needs. */
#define SPARE_MAPPINGS	64

/* One locked mapping. */
struct pin {
	struct extent pages;
	void *map;
	struct claims claims;
};

struct locked_file {
	UT_hash_handle hh;
	uint64_t key[2];		/* its device and inode numbers */
	uint64_t ctime;		/* 0 if the next round must visit it anyway */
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

bool lock_is_current(uint32_t dev, uint64_t ino, uint64_t ctime)
{
	const struct locked_file *locked = find_locked(dev, ino);

	return locked && locked->ctime && locked->ctime == ctime;
}

static void unpin(struct pin *pin)
{
	if (pin->map)
		munmap(pin->map, extent_length(pin->pages) * page_size());
	claims_release(&pin->claims);
	free(pin->claims.at);
	*pin = (struct pin){};
}

/* Unlocks the files that are not in @job, or all if that is NULL. */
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

const char *unlock_if_memory_is_short(void)
{
	const char *shortage = accounts_shortage();

	if (shortage)
		release_others(NULL);
	return shortage;
}

static void require_mappings(uint64_t needed)
{
	char *limit __autofree = read_file("/proc/sys/vm/max_map_count", 64, NULL);
	char *maps __autofree = read_file("/proc/self/maps", SIZE_MAX, NULL);
	uint64_t total = needed + SPARE_MAPPINGS;

	for (const char *at = maps; at && (at = strchr(at, '\n')); at++)
		total++;
	if (limit && total > strtoull(limit, NULL, 10))
		fail("cannot lock %" PRIu64
		     " files or parts of files: vm.max_map_count is %llu; %s%" PRIu64,
		     needed, strtoull(limit, NULL, 10),
		     "run: sudo sysctl vm.max_map_count=", total);
}

/* To learn whether the limit applies to this process, lock a mapping that takes no memory. */
static void require_memlock_limit(uint64_t bytes)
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
		fail("cannot lock %s: RLIMIT_MEMLOCK is %s; raise ulimit -l, or run this with CAP_IPC_LOCK",
		     format_size(needed, bytes), format_size(allowed, limit.rlim_cur));
}

static uint64_t kernel_bytes(uint64_t mappings, uint64_t pages)
{
	return mappings * KERNEL_BYTES_PER_FILE + pages * sizeof(uint64_t);
}

/*
 * Before anything is loaded, refuses what is known not to fit. The cgroup of a cached page is known
 * only once it is mapped, so here such pages count only for the machine.
 */
static const char *check_plan(const struct job *job, struct account *own)
{
	const char *cgroup = job->options->cgroup;
	struct claim claims[] = {
		{ account_named(NULL) }, { cgroup ? account_named(cgroup) : own }, { own },
	};
	const struct claims plan = { claims, ARRAY_SIZE(claims) };
	uint64_t all_pages = 0, all_mappings = 0;
	const char *refusal;

	for_each_target(target, job) {
		const struct locked_file *locked = find_locked(target->dev, target->ino);
		uint64_t pages = target->wanted, mappings = target->nr_mappings, missing;

		if (target->state != TARGET_MEASURED)
			continue;
		for (size_t i = 0; locked && i < locked->count; i++) {
			pages -= MIN(pages, extent_length(locked->pins[i].pages));
			mappings -= !!mappings;
		}
		missing = MIN(target->remaining, pages);
		/* tmpfs pages are not reclaimable, so they were never part of the room. */
		claims[0].cache += target->on_tmpfs ? 0 : (pages - missing) * page_size();
		claims[job->charges.count && !cgroup ? 0 : 1].cache += missing * page_size();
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
		require_memlock_limit(all_pages * page_size());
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

static void find_claims(struct pin *pin, const struct open_file *file, struct account *own)
{
	const uint64_t count = extent_length(pin->pages);
	const uint64_t *cgroups = file->target->on_tmpfs ? NULL : pagemap_cgroups(pin->map, count);
	struct claim *claim = claim_on(&pin->claims, own);

	claim->kernel = kernel_bytes(1, count);
	for (size_t page = 0; cgroups && page < count; page++) {
		if (!page || cgroups[page] != cgroups[page - 1])
			claim = claim_on(&pin->claims, account_of(cgroups[page]));
		claim->cache += page_size();
	}
}

/* On failure, sets round->refusal or reports an error for the file. */
static bool pin_pages(struct round *round, struct open_file *file, struct pin *pin,
		      const struct pin *old)
{
	const size_t length = extent_length(pin->pages) * page_size();
	void *map = probe_map(file->fd, pin->pages, PROT_READ);

	pin->map = map;
	if (!map || madvise(map, length, MADV_RANDOM) || madvise(map, length, MADV_DONTFORK) ||
	    madvise(map, length, MADV_POPULATE_READ)) {
		file_fail(file, "lock");
	} else {
		find_claims(pin, file, round->own);
		round->refusal = claims_take(&pin->claims, old ? &old->claims : NULL);
		if (round->refusal)
			pin->claims.count = 0;
		else if (mlock(map, length))
			file_fail(file, "lock");
		else
			return true;
	}
	unpin(pin);
	return false;
}

/*
 * Truncation and direct writes remove pages from a mapping. After an overlayfs copy-up, the mapping
 * still belongs to the lower file.
 */
static bool is_intact(const struct pin *pin, const struct open_file *file)
{
	return file->magic != OVERLAYFS_SUPER_MAGIC &&
	       pagemap_all(pin->map, extent_length(pin->pages), PAGEMAP_PRESENT);
}

/* Appends a pin for @pages to @locked, if possible. @old is NULL, or starts at the same page. */
static void renew_pin(struct round *round, struct open_file *file, struct locked_file *locked,
		      struct extent pages, struct pin *old)
{
	const bool may_pin = !round->refusal && !file->failed && !file->job->stopped;
	struct pin pin = { pages };

	/* An old pin keeps its pages locked until the new one has them. */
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
static uint64_t renew_pins(struct round *round, struct open_file *file, struct locked_file *locked)
{
	const uint64_t part = pages_in(LOCK_PART_BYTES);
	struct pin *const old = locked->pins, *const end = old + locked->count, *next = old;
	uint64_t total = 0;

	locked->pins = NULL;
	locked->count = 0;
	locked->capacity = 0;
	for (const struct extent *at = file->wanted.at; at < file->wanted.at + file->wanted.count;
	     at++) {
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

static void visit(void *data, struct open_file *file)
{
	struct round *round = data;
	struct target *target = file->target;
	struct locked_file *locked = find_locked(target->dev, target->ino);
	uint64_t pages;
	bool is_recent;

	if (!locked) {
		locked = xcalloc(1, sizeof(*locked));
		*locked = (struct locked_file){ .key = { target->dev, target->ino } };
		HASH_ADD(hh, locked_files, key, sizeof(locked->key), locked);
	}
	file_measure(file);
	pages = renew_pins(round, file, locked);
	/* A second change within the same clock tick would not alter the ctime. */
	is_recent = file->ctime / 1000000 + COARSE_TICK_MS >= file->job->listed;
	locked->ctime = round->refusal || is_recent ? 0 : file->ctime;
	file_measure(file);
	/* A locked page is cached, even if the kernel does not tell this user. */
	file_set_result(file, target->cached == UNKNOWN ? pages : target->cached,
			sub_or_zero(target->wanted, pages));
	target->reasons = file->failed ? REASON_ERROR : 0;
	file_close(file);
}

const char *job_lock(struct job *job)
{
	char *own = cgroup_of_thread(getpid());
	struct round round = {};
	const struct pass pass = {
		.label = "Locking", .changes_cache = true, .no_helper = true,
		.data = &round, .visit = visit,
	};

	job->locks = !job->read_only;
	job_measure(job);
	release_others(job);
	accounts_begin(&job->options->selected_cgroups);
	round.own = account_named(own);
	round.refusal = check_plan(job, round.own);
	free(own);
	if (round.refusal || job->read_only)
		return round.refusal;
	job_load(job);
	job_run(job, &pass);
	return round.refusal;
}
