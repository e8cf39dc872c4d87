// SPDX-License-Identifier: GPL-2.0
/* Writes the command that removes a finding's cause. No command ever lowers memory.max. */
#include "why/why.h"

#define MIB		(1 << 20)
/* Small, but a scan still reads several pages at a time. */
#define READAHEAD_KB	16
#define PLAIN		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-@:"

enum setting { SET_MAX, SET_HIGH, SET_LOW };

/* Quotes @word for a shell, in printable ASCII. The caller frees the result. */
static char *quote(const char *word)
{
	bool is_printable = true;
	char *text, *at;

	if (*word && !word[strspn(word, PLAIN)])
		return xstrdup(word);
	text = xcalloc(strlen(word) + 1, 5);
	for (const char *c = word; *c; c++)
		is_printable &= *c >= ' ' && *c <= '~' && *c != '\'';
	at = stpcpy(text, is_printable ? "'" : "$'");
	for (const char *c = word; *c; c++)
		at += sprintf(at, is_printable || strchr(PLAIN, *c) ? "%c" : "\\%03o",
			      (unsigned char)*c);
	*at = '\'';
	return text;
}

static __printf(3, 4) void append(const char **text, const char *joint, const char *format, ...)
{
	char *more __autofree = format_varargs(format);

	replace_text((char **)text, xasprintf("%s%s%s", *text ?: "", *text ? joint : "", more));
}

#define add_command(finding, ...)	append(&(finding)->row.fix, " && ", __VA_ARGS__)
#define add_evidence(finding, ...)	append(&(finding)->row.evidence, " ", __VA_ARGS__)

/* A pod that is not burstable is guaranteed, and must keep its request equal to its limit. */
static void resize_container(struct finding *finding, const char *cgroup, const char *pod,
			     const char *container, uint64_t mib)
{
	char *namespace __autofree = xstrndup(pod, strcspn(pod, "/"));
	char *name __autofree = xcalloc(1, TEXT_ESCAPED_MAX(strlen(container)) + 1);
	char *memory __autofree = xasprintf("{\"memory\":\"%" PRIu64 "Mi\"}", mib);
	const bool is_guaranteed = !strstr(cgroup, "burstable");

	text_escape(name, container, TEXT_JSON);
	replace_text(&name, xasprintf("{\"spec\":{\"containers\":[{\"name\":%s,\"resources\":{\"limits\":%s%s%s}}]}}",
				      name, memory, is_guaranteed ? ",\"requests\":" : "", is_guaranteed ? memory : ""));
	replace_text(&name, quote(name));
	replace_text(&namespace, quote(namespace));
	replace_text(&memory, quote(strchr(pod, '/') + 1));
	add_command(finding, "kubectl patch pod --subresource resize -n %s -p %s -- %s", namespace,
		    name, memory);
}

/* Goes through whatever manages @cgroup, which would undo a write to its file. */
static void set_memory(struct finding *finding, struct source *source, const char *cgroup,
		       enum setting setting, uint64_t bytes)
{
	char *word __autofree = NULL;
	static const char *const properties[] = { "Max", "High", "Low" }, *const files[] = { "max", "high", "low" };
	const char *const *names = workload_of(cgroup)->names, *pod = names[WORKLOAD_POD];
	const char *container =
		strchr(names[WORKLOAD_CONTAINER] ?: "@", '@') ? NULL : names[WORKLOAD_CONTAINER];
	/* What belongs to a user's own systemd, root's commands do not know. */
	const bool is_system = !strstr(cgroup, "/user@");
	const char *runtime = strstr(cgroup, "libpod") ? "podman" : strstr(cgroup, "docker") ? "docker" : NULL;
	const bool use_runtime = container && runtime && !pod && is_system;
	const uint64_t mib = howmany(bytes, MIB);

	if (container && pod && strchr(pod, '/') && !strchr(pod, '@') && setting == SET_MAX) {
		resize_container(finding, cgroup, pod, container, mib);
	} else if (use_runtime && setting == SET_LOW) {
		word = quote(container);
		add_command(finding, "%s update --memory-reservation %" PRIu64 "M -- %s", runtime, mib, word);
	} else if (use_runtime && setting == SET_MAX) {
		char *sum __autofree = NULL;
		const uint64_t swap = source->ops->cgroup_cache(source, cgroup).swap_max;

		/* --memory-swap is memory plus swap. Less swap than before could cause an OOM kill. */
		if (swap != UNKNOWN)
			sum = xasprintf("%" PRIu64 "M", mib + howmany(swap, MIB));
		word = quote(container);
		add_command(finding, "%s update --memory %" PRIu64 "M --memory-swap %s -- %s",
			    runtime, mib, sum ?: "-1", word);
	} else if (is_system && is_unit_name(basename(cgroup))) {
		word = quote(basename(cgroup) + (*basename(cgroup) == '_'));
		add_command(finding, "systemctl set-property %s%s Memory%s=%" PRIu64 "M",
			    *basename(cgroup) == '-' ? "-- " : "", word, properties[setting], mib);
	} else {
		word = xasprintf("/sys/fs/cgroup%s/memory.%s", cgroup, files[setting]);
		replace_text(&word, quote(word));
		add_command(finding, "echo %" PRIu64 "M >%s", mib, word);
	}
}

static const struct workload_need *need_of(const struct needs *needs, const char *cgroup)
{
	const uint64_t key = cgroup ? needs_key(needs, cgroup) : 0;

	for (size_t i = 0; i < needs->map.count && cgroup; i++)
		if (needs_key(needs, need_at(needs, i)->row.cgroup) == key &&
		    need_at(needs, i)->row.limit != UNKNOWN)
			return need_at(needs, i);
	return NULL;
}

static uint64_t limit_of(struct source *source, const char *cgroup)
{
	const struct cgroup_cache now = source->ops->cgroup_cache(source, cgroup);

	return MIN(now.max, now.high);
}

static void raise_to(struct finding *finding, struct source *source, const char *cgroup,
		     uint64_t wanted)
{
	const struct cgroup_cache now = source->ops->cgroup_cache(source, cgroup);

	if (now.max < wanted)
		set_memory(finding, source, cgroup, SET_MAX, wanted);
	if (now.high < wanted)
		set_memory(finding, source, cgroup, SET_HIGH, wanted);
}

static void raise_limit(struct finding *finding, struct source *source, uint64_t more)
{
	const uint64_t now = limit_of(source, finding->limit);

	if (now == UNKNOWN)
		add_evidence(finding, "That limit is gone, or could not be read.");
	else if (!more)
		add_evidence(finding, "Its reads so far do not show how much more it needs; watch for longer.");
	else
		raise_to(finding, source, finding->limit, now + more);
}

/* memory.low protects only as far as each ancestor below the limit is protected too. */
static void protect(struct finding *finding, struct source *source, const char *cgroup,
		    uint64_t bytes)
{
	for (size_t depth = 1; cgroup[cgroup_prefix(cgroup, depth)]; depth++) {
		char *ancestor __autofree = xstrndup(cgroup, cgroup_prefix(cgroup, depth));
		const uint64_t low = source->ops->cgroup_cache(source, ancestor).low;

		if (!finding->limit || !cgroup_within(finding->limit, ancestor))
			set_memory(finding, source, ancestor, SET_LOW, bytes + (low == UNKNOWN ? 0 : low));
	}
	set_memory(finding, source, cgroup, SET_LOW, bytes);
}

/*
 * A short sample of a workload that thrashes errs on the low side. So it gets room for all of its
 * files if those are not much larger, or within the @spare bytes.
 */
static uint64_t cache_for(const struct finding *finding, const struct row *need, uint64_t spare)
{
	const uint64_t room = need->room + need->room / 8;
	uint64_t all = finding->row.size;

	add_known(&all, need->least);
	if (!need->unsettled && !need->bound)
		return room;
	return MAX(room, all <= MAX(4 * room, spare) ? all : 2 * need->room);
}

/* What the victim lacks, and each other workload under the same limit that waits for want of it. */
static uint64_t find_missing(const struct finding *finding, const struct needs *needs,
			     const struct row *own, uint64_t cache)
{
	uint64_t missing =
		sub_or_zero(limit_for_cache(own, cache), own->cached + own->other_memory);

	for (size_t i = 0; i < needs->map.count; i++) {
		const struct row *row = &need_at(needs, i)->row;

		if (row != own && row->saves != UNKNOWN && row->saves >= LOST_SHARE_MIN * 1e9 &&
		    cgroup_within(row->cgroup, finding->limit ?: "/"))
			missing += sub_or_zero(row->room + row->room / 8, row->cached);
	}
	return missing;
}

static void give_memory(struct finding *finding, struct source *source, const struct needs *needs)
{
	const struct workload_need *need = need_of(needs, finding->row.cgroup);
	const bool is_neighbor = finding->kind == FINDING_NEIGHBOR;
	const uint64_t pool = finding->limit ? source->ops->cgroup_cache(source, finding->limit).cached :
					       source->interval.machine.available;
	uint64_t cache, missing;
	bool fits;

	if (!need || need->row.cached == UNKNOWN) {
		add_evidence(finding, "How much memory it needs is unknown.");
		return;
	}
	finding->need = *need;
	/* memory.low sets nothing aside that is not used. */
	cache = cache_for(finding, &need->row, is_neighbor && pool != UNKNOWN ? pool / 2 : 0);
	missing = find_missing(finding, needs, &need->row, cache);
	fits = cache < pool;
	if (is_neighbor && !finding->culprit_cgroup && finding->limit)
		add_evidence(finding, "Both are in one cgroup, so no limit can keep them apart.");
	else if (finding->limit && cgroup_within(finding->limit, need->row.cgroup))
		raise_limit(finding, source, sub_or_zero(limit_for_cache(&need->row, cache) +
			    (finding->repeats ? 0 : need->row.other_memory / 4), limit_of(source, finding->limit)));
	else if (finding->limit && !(is_neighbor && fits))
		raise_limit(finding, source, missing);
	else if (!(is_neighbor && fits))
		add_evidence(finding, "About %s of memory is missing.", SIZE_TEXT(missing));
	/* Its own limit would be the next to stop it. */
	if (finding->limit && !cgroup_within(finding->limit, need->row.cgroup))
		raise_to(finding, source, need->row.cgroup, limit_for_cache(&need->row, cache));
	if (is_neighbor && (finding->limit ? !!finding->culprit_cgroup : fits))
		protect(finding, source, need->row.cgroup, limit_for_cache(&need->row, cache));
	/* With an estimate or a bound, the curve may not reach the size that would help. */
	if (finding->row.fix && !finding->repeats)
		finding->row.saves = 1e9;
	else if (finding->row.fix && need->nr_points &&
		 ((!need->row.unsettled && !need->row.bound) || cache >= finding->row.size))
		finding->row.saves =
			1e9 * (1 - MIN(1, (need_loaded(need, cache) - need_loaded(need, UNKNOWN)) /
						  MAX(need_loaded(need, need->row.cached), 1)));
}

static void prescribe_warming(struct finding *finding, struct source *source)
{
	char *cgroup __autofree = quote(finding->row.cgroup ?: "/"), *path __autofree = NULL;

	if (finding->row.size >
	    MIN(limit_of(source, finding->row.cgroup), source->interval.machine.available))
		add_evidence(finding, "Its files have %s, and do not fit in its memory.",
			     SIZE_TEXT(finding->row.size));
	else if (*(finding->row.file ?: "") == '/')
		path = quote(finding->row.file);
	if (!path)
		return;
	add_command(finding, "pagecachetop warm --charge-to %s %s", cgroup, path);
	finding->row.saves = 1e9 * finding->covered;
}

void prescribe(struct finding *finding, struct source *source, const struct needs *needs)
{
	const struct workload_need *writer = need_of(needs, finding->culprit_cgroup);
	const struct row *row = &finding->row;

	/* The kubelet gives a pod the sum of its containers' limits, so either can be reached first. */
	if (row->container && workload_of(finding->limit)->names[WORKLOAD_POD] &&
	    limit_of(source, row->cgroup) != UNKNOWN)
		replace_text(&finding->limit, xstrdup(row->cgroup));
	if (finding->kind <= FINDING_MACHINE) {
		give_memory(finding, source, needs);
	} else if (finding->kind == FINDING_COLD) {
		prescribe_warming(finding, source);
	} else if (finding->kind == FINDING_READAHEAD && row->dev != UNKNOWN &&
		   KDEV_MAJOR(row->dev)) {
		add_command(finding, "blockdev --setra %d /dev/block/%u:%u", 2 * READAHEAD_KB,
			    KDEV_MAJOR(row->dev), KDEV_MINOR(row->dev));
		add_evidence(finding, "A new read_ahead_kb applies once it opens the file again.");
	} else if (finding->kind == FINDING_DIRTY && writer) {
		/* A cgroup may dirty a share of its own memory. memory.high never kills. */
		set_memory(finding, source, writer->row.cgroup, SET_HIGH,
			   2 * writer->row.other_memory + MAX(writer->row.needed, 16 * MIB));
	} else if (finding->kind == FINDING_METADATA && finding->limit) {
		raise_limit(finding, source, limit_of(source, finding->limit));
		add_evidence(finding,
			     "How much memory that needs is unknown; the fix doubles the limit.");
	}
}

void prescribe_all(struct diagnosis *diagnosis, struct source *source, struct needs *needs)
{
	needs_finish(needs);
	for (size_t i = 0; i < diagnosis->findings.count; i++)
		prescribe(finding_at(diagnosis, i), source, needs);
}
