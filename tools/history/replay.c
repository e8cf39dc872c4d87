// SPDX-License-Identifier: GPL-2.0
/* The span that is asked for, and the user's filters. */
#include "history/recording.h"
#include "history/replay.h"
#include "containers/containers.h"

#define CGROUP_MOUNT	"/sys/fs/cgroup"
#define PAGE_BYTES_MAX	(1 << 20)

const struct arg *replay_args(struct replay *replay)
{
	const struct arg args[] = {
		{ "--from FILE", .file = &replay->path },
		{ "--since WHEN", .text = &replay->since },
		{ "--until WHEN", .text = &replay->until },
		{ "--sum", .flag = &replay->sums },
		{}
	};
	static struct arg kept[ARRAY_SIZE(args)];

	return memcpy(kept, args, sizeof(args));
}

bool replay_is_wanted(const struct replay *replay)
{
	if (!replay->path && (replay->since || replay->until || replay->sums))
		fail_usage("--since, --until and --sum go with --from");
	return replay->path;
}

/* It lasts until the next call. */
static const char *holding(const struct replay *replay)
{
	char first[TIMESTAMP_MAX], last[TIMESTAMP_MAX];
	static char *text;

	free(text);
	text = xasprintf("'%s' holds %s to %s", replay->path, format_timestamp(first, replay->first),
			 format_timestamp(last, replay->last));
	return text;
}

static uint64_t read_when(const struct replay *replay, const char *option, const char *text,
			  struct timestamp_context context)
{
	uint64_t when;
	const char *problem = parse_timestamp(text, &context, &when);

	if (problem)
		fail_usage("%s '%s': %s; %s", option, text, problem, holding(replay));
	return when;
}

static int by_id(const void *first, const void *second)
{
	const struct moment *a = first, *b = second;

	return (a->id > b->id) - (a->id < b->id);
}

/* Within one run of the recorder, the ages tell a gap from a clock that stepped forward. */
static uint64_t gap_before(struct db *db, const struct moment *moment)
{
	const uint64_t by_clock = moment->start - MIN(moment->start, moment[-1].time);
	uint64_t passed;

	if (!by_clock)
		return 0;
	passed = db_run(db,
			"SELECT max(0, b.age - a.age - (b.time - b.start))\n"
			"FROM intervals a JOIN intervals b USING (chapter) WHERE a.id = ? AND b.id = ?",
			VALUES(NUMBER(moment[-1].id), NUMBER(moment->id)));
	if (by_clock - MIN(by_clock, passed) < CLOCK_STEP_MS)
		return by_clock;
	return passed < CLOCK_STEP_MS ? 0 : passed;
}

static void find_moments(struct replay *replay, uint64_t since, uint64_t until)
{
	/* An interval that only touches the span is not in it, unless that is an instant. */
	struct query *query =
		db_query(&replay->db,
			 "SELECT id, start, time, waited FROM intervals WHERE time > ? AND\n"
			 "start < ?",
			 VALUES(NUMBER(since - (since && since == until)), NUMBER(until)));
	size_t capacity = 0;

	while (query_next(query)) {
		replay->moments = grow(replay->moments, replay->count, &capacity,
				       sizeof(*replay->moments));
		replay->moments[replay->count++] = (struct moment){
			query_count(query, 0),
			query_count(query, 1),
			query_count(query, 2),
			query_count(query, 3),
		};
	}
	if (replay->count)
		qsort(replay->moments, replay->count, sizeof(*replay->moments), by_id);
	for (size_t i = 1; i < replay->count; i++)
		replay->moments[i].gap = gap_before(&replay->db, &replay->moments[i]);
}

#define CHAPTERS_OF_SPAN	"id BETWEEN (SELECT max(id) FROM chapters WHERE id <= ?1) AND ?2"
#define SPAN(replay)		VALUES(NUMBER((replay)->moments->id), NUMBER((replay)->moments[(replay)->count - 1].id))

static void read_chapters(struct replay *replay)
{
	struct query *query = db_query(
		&replay->db,
		"SELECT DISTINCT page_size, filter, is_narrowed FROM chapters WHERE " CHAPTERS_OF_SPAN,
		SPAN(replay));

	while (query_next(query)) {
		const uint64_t page = query_count(query, 0);
		char *filter = query_text(query, 1);

		if (!page || page > PAGE_BYTES_MAX || page & (page - 1))
			fail("cannot read '%s': its page size is damaged", replay->path);
		page_bytes = page;
		replay->is_narrowed |= !!query_count(query, 2);
		if (filter)
			note("the recorder took only what passed %s", filter);
		free(filter);
	}
}

void replay_open(struct replay *replay)
{
	struct db *db = &replay->db;
	char from[TIMESTAMP_MAX], to[TIMESTAMP_MAX];
	const uint64_t now = wall_time();
	uint64_t since = 0, until = INT64_MAX;

	recording_read(db, replay->path);
	workloads_use_recorded();
	db_begin(db);
	replay->first = db_run(db, "SELECT start FROM intervals ORDER BY time LIMIT 1", NO_VALUES);
	replay->last = db_run(db, "SELECT max(time) FROM intervals", NO_VALUES);
	if (replay->last == UNKNOWN)
		fail("'%s' holds no interval yet", replay->path);
	if (replay->since)
		since = read_when(replay, "--since", replay->since,
				  (struct timestamp_context){ .now = now, .latest = now });
	if (replay->until)
		until = read_when(replay, "--until", replay->until,
				  (struct timestamp_context){ now, now, .earliest = since, .is_end = true });
	if (until < since)
		fail_usage("--until comes before --since; %s", holding(replay));
	find_moments(replay, since, until);
	if (!replay->count)
		fail("nothing was recorded%s%s%s%s; %s%s", replay->since ? " since " : "",
		     replay->since ? format_timestamp(from, since) : "", replay->until ? " until " : "",
		     replay->until ? format_timestamp(to, until) : "", holding(replay),
		     since > replay->first && until < replay->last ? ", with a gap there" : "");
	read_chapters(replay);
	db_end(db);
}

size_t replay_find(const struct replay *replay, uint64_t when)
{
	size_t index = 0;

	while (index + 1 < replay->count && replay->moments[index].time < when)
		index++;
	return index;
}

char *replay_cgroup(struct query *query, int column)
{
	char *name = query_text(query, column), *texts[4];

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		texts[i] = query_text(query, column + 1 + i);
	if (name && *name == '/')
		workload_set_recorded(name,
			      &(struct workload){ { texts[0], texts[2], texts[3] }, texts[1] });
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
	return name;
}

/* @path is from the root, and is tidied in place. */
static char *tidy(char *path)
{
	char *end = path;

	for (const char *at = path; *(at += strspn(at, "/"));) {
		const size_t length = strcspn(at, "/");

		if (length == 2 && !strncmp(at, "..", 2)) {
			while (end > path && *--end != '/')
				continue;
		} else if (length != 1 || *at != '.') {
			*end++ = '/';
			end = (char *)memmove(end, at, length) + length;
		}
		at += length;
	}
	end[end == path] = '\0';
	return path;
}

char *replay_path(const char *given)
{
	char *here = *given == '/' ? NULL : getcwd(NULL, 0),
	     *path = xasprintf("%s/%s", here ?: "", given);

	if (!*given)
		fail_usage("a path cannot be empty");
	free(here);
	return tidy(path);
}

static void resolve_cgroup(const struct replay *replay, char **given, const struct strlist *cgroups)
{
	char *name = tidy(xasprintf("/%s", path_below(*given, CGROUP_MOUNT) ?: *given));
	bool is_there = false;

	if (!**given)
		fail_usage("--cgroup needs the name of a cgroup");
	for (size_t i = 0; i < cgroups->count && !is_there; i++)
		is_there = cgroup_within(cgroups->at[i], name);
	if (!is_there)
		fail("there was no cgroup '%s' in that span of '%s'", *given, replay->path);
	free(*given);
	*given = name;
}

void replay_resolve(struct replay *replay, struct selector *selector)
{
	struct strlist cgroups = {};
	struct query *query;

	if (!selector_is_set(selector))
		return;
	query = db_query(&replay->db,
			 "SELECT DISTINCT " CGROUP_COLUMNS " FROM cgroups c WHERE name LIKE '/%'\n"
			 "AND id >= (SELECT max(first_cgroup) FROM chapters WHERE id <= ?1)\n"
			 "AND id < coalesce((SELECT min(first_cgroup) FROM chapters WHERE id > ?2),\n"
			 "                  id + 1)",
			 SPAN(replay));
	while (query_next(query)) {
		char *name = replay_cgroup(query, 0);

		name[cgroup_prefix(name, SIZE_MAX)] = '\0';
		strlist_take(&cgroups, name);
	}
	for (size_t i = 0; i < selector->cgroups.count; i++)
		resolve_cgroup(replay, &selector->cgroups.at[i], &cgroups);
	selector_resolve_among(selector, &cgroups);
	strlist_free(&cgroups);
}

static void add_path(struct filter *filter, char *path)
{
	struct subtree *top = xcalloc(1, sizeof(*top));

	top->target = path;
	filter->paths = xreallocarray(filter->paths, filter->nr_paths + 1, sizeof(*filter->paths));
	filter->paths[filter->nr_paths++] =
		(struct subtrees){ .path = path, .at = top, .count = 1 };
}

void replay_attach(struct replay *replay, struct activity *activity, const struct strlist *paths)
{
	struct filter *filter = &activity->filter;

	for (size_t i = 0; i < paths->count; i++)
		add_path(filter, replay_path(paths->at[i]));
	replay_resolve(replay, &filter->selector);
	activity->entities = (struct entities){ .filter = filter, .are_past = true };
	activity->cgroups.is_past = true;
	activity->of_command = replay->is_narrowed;
	activity->running.serial = 1;
}

enum placement replay_place(const char *top, const char *path, const char *mount,
			    unsigned int flags)
{
	if (path && !(flags & (PCT_CUT | PCT_METADATA)))
		return path_below(path, top) ? PLACED_INSIDE : PLACED_OUTSIDE;
	if (mount && path_below(mount, top))
		return PLACED_INSIDE;
	return !(flags & PCT_METADATA) && (!mount || path_below(top, mount)) ? PLACED_UNKNOWN :
									       PLACED_OUTSIDE;
}
