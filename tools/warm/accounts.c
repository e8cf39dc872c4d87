// SPDX-License-Identifier: GPL-2.0
/* Keeps lock from pinning so much that the machine or a cgroup runs out of memory. */
#include "warm/job.h"

/* Other processes allocate too, so the room is read again after this long. */
#define FRESH_SECONDS		0.1
/* The same, for a cgroup that is not known to own any locked page. */
#define UNRELATED_SECONDS	2

/* This fraction of the room (1/2 or 1/16) is left to other processes. */
#define SPARE_PART		2
#define SELECTED_SPARE_PART	16
/* Everything is unlocked when that reserve has shrunk by this factor. */
#define SHORTAGE_FACTOR		2

struct account {
	UT_hash_handle hh;		/* by @id */
	uint64_t id;
	char *name;			/* NULL for the machine, or an invisible cgroup */
	struct account *parent;
	bool selected;
	uint64_t cache, kernel;		/* bytes pinned here and below */

	double read_at;
	struct memory memory;
	uint64_t room;			/* pinned plus pinnable bytes, or UNKNOWN */
};

static struct account machine = { .selected = true }, unattributed = { .parent = &machine };
static struct account *cgroups;
static const struct strlist *selected_cgroups;
static bool knows_cgroups;

static struct account *find(uint64_t id)
{
	struct account *account;

	HASH_FIND(hh, cgroups, &id, sizeof(id), account);
	return account;
}

static struct account *add(uint64_t id, const char *name, struct account *parent)
{
	struct account *account = xcalloc(1, sizeof(*account));

	*account = (struct account){
		.id = id, .name = xstrdup_or_null(name), .parent = parent,
	};
	for (size_t i = 0; name && i < selected_cgroups->count; i++)
		account->selected |= cgroup_within(name, selected_cgroups->at[i]);
	HASH_ADD(hh, cgroups, id, sizeof(id), account);
	return account;
}

static bool add_node(struct cgroup_node *node, void *unused)
{
	struct account *parent = node->parent ? (void *)(uintptr_t)node->parent->tag : &machine;
	struct stat st;

	if (stat(node->directory, &st))
		return false;
	node->tag = (uintptr_t)(find(st.st_ino) ?: add(st.st_ino, node->name, parent));
	return true;
}

static void find_cgroups(void)
{
	cgroups_visit(NULL, add_node, NULL);
	knows_cgroups = true;
}

void accounts_begin(const struct strlist *selected)
{
	selected_cgroups = selected;
	knows_cgroups = false;
	/* Otherwise the short-lived cgroups of a busy host would pile up. */
	for (struct account *account = cgroups, *next; account; account = next) {
		next = account->hh.next;
		if (account->cache || account->kernel)
			continue;
		HASH_DEL(cgroups, account);
		free(account->name);
		free(account);
	}
	if (unattributed.cache)
		find_cgroups();
}

struct account *account_of(uint64_t id)
{
	if (id ? !find(id) : !knows_cgroups)
		find_cgroups();
	return !id ? &unattributed : find(id) ?: add(id, NULL, &machine);
}

struct account *account_named(const char *name)
{
	const uint64_t id = name ? cgroup_get_id(name) : 0;

	return id ? account_of(id) : &machine;
}

/* Locked pages are mapped, so a cgroup owns at most its mapped cache of the unattributed ones. */
static uint64_t pinned_cache(const struct account *account)
{
	return account->cache + MIN(unattributed.cache, account->memory.mapped);
}

static uint64_t pinned(const struct account *account)
{
	return pinned_cache(account) + account->kernel;
}

/* Locking does not change the room; it only turns part of it into pinned memory. */
static void read_room(struct account *account, double seconds)
{
	const double now = monotonic_time();
	const struct memory *memory = &account->memory;

	if (account->read_at && now < account->read_at + seconds)
		return;
	account->read_at = now;
	account->memory = (struct memory){ .size = UNKNOWN };
	if (account == &machine || (account->name && cgroup_get_id(account->name) == account->id))
		account->memory = read_memory(account->name);
	/* Before Linux 6.7, a locked large folio still counts as available, hence the bound. */
	account->room = memory->size == UNKNOWN ? UNKNOWN :
		MIN(memory->available + pinned_cache(account), memory->free + memory->cache) +
		account->kernel;
}

/* The most that may be pinned, with the usual reserve divided by @factor. */
static uint64_t allowed(const struct account *account, unsigned int factor)
{
	return account->room -
	       account->room / (account->selected ? SELECTED_SPARE_PART : SPARE_PART) / factor;
}

static const char *describe_room(const struct account *account)
{
	static char *text;
	char room[NUMBER_MAX];

	free(text);
	text = xasprintf("the %s%s has room for %s%s%s", account->name ? "cgroup " : "machine",
			 account->name ?: "", format_size(room, allowed(account, 1)),
			 account->selected ? "" : ", if half is left to its processes",
			 pinned_cache(account) > account->cache ?
				 ", and only root can tell whether the pages are charged there" : "");
	return text;
}

/* Finds a cgroup that would be over its allowed size if it owned the unattributed pages. */
static const struct account *find_possibly_full(unsigned int factor)
{
	for (struct account *account = cgroups; account; account = account->hh.next) {
		read_room(account, UNRELATED_SECONDS);
		if (account->cache + account->kernel +
			    MIN(unattributed.cache, account->memory.cache) >
		    allowed(account, factor))
			read_room(account, 0);
		if (pinned(account) > allowed(account, factor))
			return account;
	}
	return NULL;
}

static void add_claims(const struct claims *claims, int sign)
{
	for (size_t i = 0; claims && i < claims->count; i++) {
		const struct claim *claim = &claims->at[i];

		for (struct account *account = claim->account; account; account = account->parent) {
			account->cache += sign * claim->cache;
			account->kernel += sign * claim->kernel;
		}
	}
}

void claims_release(const struct claims *claims)
{
	add_claims(claims, -1);
}

const char *claims_take(const struct claims *claims, const struct claims *replaced)
{
	const struct account *full = NULL;
	const char *refusal;

	for (size_t i = 0; i < claims->count; i++)
		for (struct account *account = claims->at[i].account; account;
		     account = account->parent)
			read_room(account, FRESH_SECONDS);
	add_claims(replaced, -1);
	add_claims(claims, 1);
	for (size_t i = 0; i < claims->count && !full; i++)
		for (full = claims->at[i].account; full && pinned(full) <= allowed(full, 1);)
			full = full->parent;
	if (!full && unattributed.cache)
		full = find_possibly_full(1);
	refusal = full ? describe_room(full) : NULL;
	add_claims(replaced, 1);
	if (refusal)
		claims_release(claims);
	return refusal;
}

static bool is_short(struct account *account)
{
	if (!account->cache && !account->kernel)
		return false;
	read_room(account, FRESH_SECONDS);
	return pinned(account) > allowed(account, SHORTAGE_FACTOR);
}

const char *accounts_shortage(void)
{
	const struct account *full = is_short(&machine) ? &machine : NULL;

	for (struct account *account = cgroups; account && !full; account = account->hh.next)
		full = is_short(account) ? account : NULL;
	if (!full && unattributed.cache)
		full = find_possibly_full(SHORTAGE_FACTOR);
	return full ? describe_room(full) : NULL;
}
