// SPDX-License-Identifier: GPL-2.0
/* The span that is asked for, and the user's filters. */
#include "source/recording/replay.h"

#define CGROUP_MOUNT	"/sys/fs/cgroup"
#define PAGE_BYTES_MAX	(1 << 20)

const struct arg *replay_args(struct replay *replay)
{
	const struct arg args[] = {
		{ "--from FILE", "read a recording instead of this machine",
		  .file = &replay->path },
		{ "--since WHEN", "start of the span, as 03:00 or '2h ago'",
		  .text = &replay->since },
		{ "--until WHEN", "end of the span", .text = &replay->until },
		{ "--sum", "add the whole span up in one report", .flag = &replay->sums },
		{}
	};

	return static_copy(args);
}

bool replay_is_wanted(const struct replay *replay)
{
	if (!replay->path && (replay->since || replay->until || replay->sums))
		fail_usage("--since, --until and --sum go with --from");
	return replay->path;
}

/* The result is valid until the next call. */
static const char *describe_span(const struct replay *replay)
{
	char first[TIMESTAMP_MAX], last[TIMESTAMP_MAX];
	static char *text;

	free(text);
	text = xasprintf("'%s' holds %s to %s", replay->path,
			 format_timestamp(first, replay->first),
			 format_timestamp(last, replay->last));
	return text;
}

static uint64_t read_when(const struct replay *replay, const char *option, const char *text,
			  struct timestamp_context context)
{
	uint64_t when;
	const char *problem = parse_timestamp(text, &context, &when);

	if (problem)
		fail_usage("%s '%s': %s; %s", option, text, problem, describe_span(replay));
	return when;
}

static int by_id(const void *first, const void *second)
{
	const struct timeline_entry *a = first, *b = second;

	return (a->id > b->id) - (a->id < b->id);
}

/* Within one run of the recorder, the ages distinguish a gap from a forward clock step. */
static uint64_t gap_before(struct db *db, const struct timeline_entry *entry)
{
	const uint64_t by_clock = sub_or_zero(entry->start, entry[-1].time);
	uint64_t passed;

	if (!by_clock)
		return 0;
	passed = db_run(db,
			"SELECT max(0, b.age - a.age - (b.time - b.start))\n"
			"FROM intervals a JOIN intervals b USING (chapter) WHERE a.id = ? AND b.id = ?",
			VALUES(NUMBER(entry[-1].id), NUMBER(entry->id)));
	if (sub_or_zero(by_clock, passed) < CLOCK_STEP_MS)
		return by_clock;
	return passed < CLOCK_STEP_MS ? 0 : passed;
}

static void find_intervals(struct replay *replay, uint64_t since, uint64_t until)
{
	/*
	 * An interval that only touches the span is left out, unless the span is a single instant.
	 */
	struct query *query =
		db_query(&replay->db,
			 "SELECT id, start, time, waited FROM intervals WHERE time > ? AND\n"
			 "start < ?",
			 VALUES(NUMBER(since - (since && since == until)), NUMBER(until)));
	size_t capacity = 0;

	while (query_next(query)) {
		replay->timeline.at = grow(replay->timeline.at, replay->timeline.count, &capacity,
				       sizeof(*replay->timeline.at));
		replay->timeline.at[replay->timeline.count++] = (struct timeline_entry){
			query_count(query, 0),
			query_count(query, 1),
			query_count(query, 2),
			query_count(query, 3),
		};
	}
	if (replay->timeline.count)
		qsort(replay->timeline.at, replay->timeline.count, sizeof(*replay->timeline.at),
		      by_id);
	for (size_t i = 1; i < replay->timeline.count; i++)
		replay->timeline.at[i].gap = gap_before(&replay->db, &replay->timeline.at[i]);
}

#define CHAPTERS_OF_SPAN	"id BETWEEN (SELECT max(id) FROM chapters WHERE id <= ?1) AND ?2"
#define SPAN(replay)		VALUES(NUMBER((replay)->timeline.at->id), NUMBER((replay)->timeline.at[(replay)->timeline.count - 1].id))

/* Returns whether the recorder's filter left out a part of what some cgroup did. */
static bool read_chapters(struct replay *replay)
{
	bool is_narrowed = false;
	struct query *query = db_query(
		&replay->db,
		"SELECT page_size, filter, is_narrowed, host FROM chapters WHERE " CHAPTERS_OF_SPAN "\n"
		"GROUP BY 1, 2, 3, 4 ORDER BY max(id)",
		SPAN(replay));

	while (query_next(query)) {
		const uint64_t page = query_count(query, 0);
		char *filter = query_text(query, 1);

		if (!page || page > PAGE_BYTES_MAX || page & (page - 1))
			fail("cannot read '%s': its page size is damaged", replay->path);
		page_bytes = page;
		is_narrowed |= !!query_count(query, 2);
		if (filter)
			note("the recorder was run with a filter: %s", filter);
		free(filter);
		replace_text((char **)&replay->collector.source.host, query_text(query, 3));
	}
	return is_narrowed;
}

/* Normalizes the absolute @path in place. */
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

/* Returns an absolute, normalized path. The caller frees it. */
static char *absolute_path(const char *given)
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

/* Looks among the cgroups that the span recorded. */
static void resolve_selector(struct replay *replay, struct selector *selector)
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
		char *name = read_cgroup_name(query, 0);

		name[cgroup_prefix(name, SIZE_MAX)] = '\0';
		strlist_take(&cgroups, name);
	}
	for (size_t i = 0; i < selector->cgroups.count; i++)
		resolve_cgroup(replay, &selector->cgroups.at[i], &cgroups);
	selector_resolve_among(selector, &cgroups);
	strlist_free(&cgroups);
}

static void find_span(struct replay *replay)
{
	struct db *db = &replay->db;
	char from[TIMESTAMP_MAX], to[TIMESTAMP_MAX];
	const uint64_t now = wall_time();
	uint64_t since = 0, until = INT64_MAX;

	replay->first = db_run(db, "SELECT start FROM intervals ORDER BY time LIMIT 1", NO_VALUES);
	replay->last = db_run(db, "SELECT max(time) FROM intervals", NO_VALUES);
	if (replay->last == UNKNOWN)
		fail("'%s' holds no interval yet", replay->path);
	if (replay->since)
		since = read_when(replay, "--since", replay->since,
				  (struct timestamp_context){ .now = now, .latest = now });
	if (replay->until)
		until = read_when(replay, "--until", replay->until,
				  (struct timestamp_context){ now, now, .earliest = since,
							      .is_end = true });
	if (until < since)
		fail_usage("--until comes before --since; %s", describe_span(replay));
	find_intervals(replay, since, until);
	if (!replay->timeline.count)
		fail("nothing was recorded%s%s%s%s; %s%s", replay->since ? " since " : "",
		     replay->since ? format_timestamp(from, since) : "",
		     replay->until ? " until " : "",
		     replay->until ? format_timestamp(to, until) : "", describe_span(replay),
		     since > replay->first && until < replay->last ? ", with a gap there" : "");
}

void replay_open(struct replay *replay)
{
	struct source *source = &replay->collector.source;
	struct filter *filter = source->filter;

	replay->upaths = xcalloc(filter->paths.count + 1, sizeof(*replay->upaths));
	for (; replay->nr_paths < filter->paths.count; replay->nr_paths++)
		replay->upaths[replay->nr_paths].path = absolute_path(filter->paths.at[replay->nr_paths]);
	recording_read(&replay->db, replay->path);
	workloads_use_recorded();
	db_begin(&replay->db);
	find_span(replay);
	source->has_whole_cgroups = !read_chapters(replay) && !filter->pids.count &&
				    !filter->paths.count;
	resolve_selector(replay, &filter->selector);
	for_each_field(field)
		replay->known_from[field - fields] = tables_known_from(&replay->db, field);
	db_end(&replay->db);
	replay->collector.running.serial = 1;
	debug("source: recording; %zu intervals are in the span", replay->timeline.count);
}

void replay_choose_fields(struct replay *replay, unsigned int tables, uint64_t first)
{
	struct rowset *rows = &replay->collector.running.rows;

	*rows = (struct rowset){};
	for_each_field(field)
		if (tables & BIT(field->table) && replay->known_from[field - fields] <= first)
			rowset_store(rows, field);
}

enum match replay_match_file(const struct replay *replay, struct file *file)
{
	const size_t count = replay->nr_paths;
	const bool has_path = *file->name && !(file->flags & (PCT_TRUNCATED | PCT_METADATA));
	const char *mount = file->fs->mount;
	enum match match = count ? MATCH_NO : MATCH_YES;

	for (const struct user_path *upath = replay->upaths; upath < replay->upaths + count;
	     upath++) {
		file->fs->upath = upath;
		if ((has_path || mount) && path_below(has_path ? file->name : mount, upath->path))
			return MATCH_YES;
		if (!has_path && !(file->flags & PCT_METADATA) &&
		    (!mount || path_below(upath->path, mount)))
			match = MATCH_UNKNOWN;
	}
	return match;
}
