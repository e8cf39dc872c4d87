// SPDX-License-Identifier: GPL-2.0
/* Which parts of a file are cached. */
#include "cmd/cmd.h"
#include "mrc/heat.h"

#define HEAT_DELAY	10

const struct view map_view = {
	.name = "map", .columns = "offset,length,state,file", .totals = "cached",
	.more = "cached,dirty,writeback,mapped,locked", .later = "active", .labels = "offset,file",
};

const struct view heat_view = {
	.name = "heat", .columns = "offset,length,lookups,misses,cached", .labels = "offset",
};

/* In the order of enum page_state. */
static const char *const state_names[] = { "dirty", "writeback", "mapped", "locked", "active" };

struct mapped_file {
	const char *path;
	uint64_t size;
	size_t first_run, nr_runs;
};

struct map {
	struct table table;
	const struct channel *channel;
	const struct user_path *upath;	/* that is being measured */
	unsigned int states;		/* that end a run */
	struct mapped_file *files;
	size_t nr_files;
	struct run *runs;
	size_t nr_runs, capacity, first_run;
	struct row row;
	char state[64];
};

/* Adds to the file that is being measured. */
static void add_run(struct map *map, uint64_t first, uint64_t count, unsigned int state)
{
	struct run *last = map->nr_runs ? &map->runs[map->nr_runs - 1] : NULL;
	const uint64_t active = state & PAGE_ACTIVE ? count : 0;

	state &= map->states;
	if (last && last->file == map->nr_files && last->state == state &&
	    last->first + last->count == first) {
		last->count += count;
		last->active += active;
		return;
	}
	map->runs = grow(map->runs, map->nr_runs, &map->capacity, sizeof(*map->runs));
	map->runs[map->nr_runs++] = (struct run){ first, count, active, state, map->nr_files };
}

/* Ends a file: the runs that were added since the previous file belong to it. */
static void add_file(struct map *map, uint64_t size)
{
	map->files[map->nr_files++] = (struct mapped_file){
		map->upath->path, size, map->first_run, map->nr_runs - map->first_run
	};
	map->first_run = map->nr_runs;
}

static void measure_with_module(struct map *map)
{
	const struct pct_record *cursor;
	struct page_run run;
	struct probe probe;

	probe_file(map->channel, map->upath->fd, PCT_WALK_RANGES, &probe);
	if (probe.error) {
		probe_failed(map->upath->path, probe.error);
		return;
	}
	warn_if_passthrough(probe.fs, map->upath->path);
	for (cursor = probe.details; details_next_run(&cursor, &run);)
		add_run(map, run.pages.first, extent_length(run.pages), run.state);
	add_file(map, probe.size);
}

static void add_resident(uint64_t first, uint64_t count, void *data)
{
	add_run(data, first, count, 0);
}

static void measure_with_mincore(struct map *map)
{
	uint64_t size;

	if (probe_user_path(map->upath, &size, add_resident, map))
		add_file(map, size);
	else
		map->nr_runs = map->first_run;
}

static uint64_t bytes_in_state(const struct map *map, const struct run *runs, size_t count,
			       unsigned int state)
{
	uint64_t pages = 0;

	/* mincore(2) does not report page states. */
	if (state && !map->channel)
		return UNKNOWN;
	for (size_t i = 0; i < count; i++)
		pages += (runs[i].state & state) == state ? runs[i].count : 0;
	return pages * page_size();
}

static void add_up(const struct map *map, const struct run *runs, size_t count, struct row *row)
{
	row->cached = bytes_in_state(map, runs, count, 0);
	row->length = row->cached;
	row->dirty = bytes_in_state(map, runs, count, PAGE_DIRTY);
	row->writeback = bytes_in_state(map, runs, count, PAGE_WRITEBACK);
	row->mapped = bytes_in_state(map, runs, count, PAGE_MAPPED);
	row->locked = bytes_in_state(map, runs, count, PAGE_LOCKED);
	row->active = map->channel ? 0 : UNKNOWN;
	for (size_t i = 0; i < count; i++)
		add_known(&row->active, runs[i].active * page_size());
}

static const struct row *run_row(void *data, size_t index)
{
	struct map *map = data;
	const struct run *run = &map->runs[index];
	char *end = stpcpy(map->state, "cached");

	for (size_t i = 0; i < ARRAY_SIZE(state_names); i++)
		if (run->state & BIT(i))
			end = stpcpy(stpcpy(end, "+"), state_names[i]);
	add_up(map, run, 1, &map->row);
	map->row.offset = run->first * page_size();
	map->row.state = map->state;
	map->row.file = map->files[run->file].path;
	return &map->row;
}

static void list_runs(struct map *map)
{
	struct report report = {
		.table = &map->table, .count = map->nr_runs, .make_row = run_row, .data = map,
	};

	add_up(map, map->runs, map->nr_runs, &report.total);
	report_print(&report, STDOUT_FILENO);
	report_free(&report);
}

static uint64_t bytes_past_end(const struct run *runs, const struct mapped_file *file)
{
	uint64_t end = pages_in(file->size), pages = 0;

	for (const struct run *run = runs; run < runs + file->nr_runs; run++)
		pages += MAX(run->first + run->count, end) - MAX(run->first, end);
	return pages * page_size();
}

static void write_heading(struct output *out, const struct map *map, const struct mapped_file *file)
{
	char *path __autofree = text_printable(file->path);
	const struct run *runs = map->runs + file->first_run;
	uint64_t past = bytes_past_end(runs, file);
	bool exact = map->table.bytes;
	char cached[NUMBER_MAX], size[NUMBER_MAX];

	output_printf(out, "%s\n%s of %s cached", path,
		      format_bytes(cached, bytes_in_state(map, runs, file->nr_runs, 0) - past,
				   exact),
		      format_bytes(size, file->size, exact));
	for (size_t i = 0; i < ARRAY_SIZE(state_names); i++) {
		uint64_t bytes = bytes_in_state(map, runs, file->nr_runs, BIT(i));

		if (bytes && bytes != UNKNOWN)
			output_printf(out, ", %s %s", format_bytes(size, bytes, exact),
				      state_names[i]);
	}
	if (past)
		output_printf(out, ", %s more past its end", format_bytes(size, past, exact));
	output_char(out, '\n');
}

static void draw(const struct map *map)
{
	bool headings = !map->table.no_headings;
	struct output out;

	output_open(&out, map->table.output_file, STDOUT_FILENO);
	for (const struct mapped_file *file = map->files; file < map->files + map->nr_files;
	     file++) {
		if (headings)
			write_heading(&out, map, file);
		draw_picture(&out, map->runs + file->first_run, file->nr_runs, pages_in(file->size),
			     terminal_width(out.fd));
		output_char(&out, '\n');
	}
	if (headings && map->nr_files)
		draw_legend(&out, map->channel, terminal_width(out.fd));
	output_close(&out);
}

static bool wants_picture(const struct table *table)
{
	return table->format == FORMAT_TABLE && !table->column_list && !table->all_columns &&
	       !table->sort && !table->limit_given;
}

static struct map the_map;
static struct watch watch;
static struct heat heat = { &watch.live };

static void draw_heat(struct output *out, const struct report *report)
{
	struct run *runs __autofree = xcalloc(report->count + 1, sizeof(*runs));

	for (size_t i = 0; i < report->count; i++)
		runs[i] = (struct run){ pages_in(report->rows[i].offset),
					pages_in(report->rows[i].length),
					.lookups = report->rows[i].lookups };
	write_heading(out, &the_map, the_map.files);
	if (report->total.lookups == UNKNOWN)
		return;
	draw_picture(out, runs, report->count, pages_in(the_map.files->size),
		     terminal_width(out->fd));
	write_line(out, "%" PRIu64 " lookups and %" PRIu64 " misses in %.1f s",
		   report->total.lookups, report->total.misses, report->interval);
	write_line(out, "9 has most lookups, each lower digit half as many, and . none");
}

/* The calls come in the order of the file, and *@next keeps their place among its runs. */
static uint64_t bytes_cached_in(struct extent pages, size_t *next)
{
	uint64_t count = 0;

	for (size_t at = *next; at < the_map.nr_runs && the_map.runs[at].first < pages.end;
	     *next = at++) {
		const struct run *run = &the_map.runs[at];

		count += extent_length(extent_intersect(pages, (struct extent){ run->first, run->first + run->count }));
	}
	return pages_to_bytes(count);
}

static void print_heat(int fd)
{
	struct sort_item *order __autofree = xcalloc(heat.parts.count + 1, sizeof(*order));
	struct row *rows __autofree = xcalloc(heat.parts.count + 1, sizeof(*rows));
	struct report report = {
		&the_map.table, heat.parts.count, rows, .interval = watch.source->interval.seconds,
		.write = wants_picture(&the_map.table) ? draw_heat : NULL,
	};
	size_t next = 0;

	heat_finish(&heat);
	measure_with_module(&the_map);
	if (!the_map.nr_files)
		return;
	for (size_t i = 0; i < report.count; i++)
		order[i] = (struct sort_item){ { hashmap_key(&heat.parts, i) << heat.shift }, i };
	sort_by_number(order, report.count);
	for (size_t i = 0; i < report.count; i++) {
		const struct extent pages = { order[i].number,
					      order[i].number + (1ULL << heat.shift) };
		const struct heat_part *part = hashmap_at(&heat.parts, order[i].index);

		rows[i] = (struct row){
			.offset = pages_to_bytes(pages.first), .length = pages_to_bytes(extent_length(pages)),
			.lookups = part->lookups, .misses = part->misses, .cached = bytes_cached_in(pages, &next),
		};
		report.total.length += rows[i].length;
		report.total.lookups += rows[i].lookups;
		report.total.misses += rows[i].misses;
		report.total.cached += rows[i].cached;
	}
	if (heat.was_throttled && !report.count)
		report.total.lookups = report.total.misses = UNKNOWN;
	report_print(&report, fd);
}

static int watch_heat(void)
{
	struct probe probe;

	watch.live.delay = watch.live.delay ?: HEAT_DELAY;
	watch.reports = 1;
	live_open(&watch.live);
	the_map.channel = &watch.live.channel;
	if (!probe_file(the_map.channel, the_map.upath->fd, PCT_WALK_FILE_IDS, &probe) ||
	    probe.flags & PCT_SHMEM)
		fail("'%s' is not in the cache of a disk or server, so it cannot be sampled",
		     the_map.upath->path);
	watch_prepare(&watch);
	heat_start(&heat, probe.id, probe.size);
	return watch_run(&watch, print_heat);
}

int cmd_map(int argc, char **argv)
{
	/* Static, because these are never freed. */
	static struct channel channel;
	static struct user_path *upaths;
	struct map *const map = &the_map;
	const struct table *table = &map->table;
	bool of_heat = false;
	const struct arg args[] = {
		{ "--heat", "watch which parts of one file are read, and which miss",
		  .flag = &of_heat },
		{ "-d, --delay SECONDS", "with --heat, how long to watch (default 10)",
		  .seconds = &watch.live.delay },
		{ "--overhead FACTOR", "the most that --heat may slow a process (default 3%)",
		  .factor = &heat.overhead },
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop map [OPTIONS] FILE...\n"
		"       pagecachetop map --heat [OPTIONS] FILE [-- COMMAND...]\n"
		"Draw which parts of a file or block device are cached, dirty or locked.\n"
		"With -o or another format, list each run of pages instead.",
		.tables = { args, table_args(&map->table) },
	};
	int end = 1, count;

	/* Without --heat, -- only ends the options. */
	for (; end < argc && (strcmp(argv[end], "--") || !of_heat); end++)
		of_heat |= !strcmp(argv[end], "--heat");
	watch_args(&watch);
	if (!parse_args(end, argv, &syntax)) {
		table_help((const struct view[]){ map_view, heat_view }, 2,
			   "Example:\n  sudo pagecachetop map /var/lib/mysql/ibdata1");
		return STATUS_DONE;
	}
	count = end - optind;
	if (!count || (of_heat && count > 1))
		fail_usage(of_heat ? "map --heat needs one file" : "map needs a file");
	if (!of_heat && (watch.live.delay || heat.overhead))
		fail_usage("-d and --overhead go with --heat");
	table_choose(&map->table, of_heat ? &heat_view : &map_view);
	map->states = table_uses(table, FIELD(active)) && !table->all_columns ? ~0 : ~PAGE_ACTIVE;
	upaths = user_paths_open(argv + optind, count);
	for (int i = 0; i < count; i++)
		if (!S_ISREG(upaths[i].mode) && !S_ISBLK(upaths[i].mode))
			fail("'%s' is not a file or a block device; for a directory, use ls",
			     upaths[i].path);

	map->files = xcalloc(count, sizeof(*map->files));
	map->runs = grow(NULL, 0, &map->capacity, sizeof(*map->runs));
	map->upath = upaths;
	if (of_heat) {
		optind = MIN(end + 1, argc);
		if (end < argc)
			watch_take_command(&watch, argc, argv);
		return watch_heat();
	}
	map->channel = channel_or_scan(&channel);
	for (; map->upath < upaths + count; map->upath++)
		(map->channel ? measure_with_module : measure_with_mincore)(map);
	if (wants_picture(table))
		draw(map);
	else
		list_runs(map);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
