// SPDX-License-Identifier: GPL-2.0
/* Which parts of a file are cached. */
#include "cmd/cmd.h"

const struct view map_view = {
	.name = "map", .columns = "offset,length,state,file", .totals = "cached",
	.more = "cached,dirty,writeback,mapped,locked", .later = "active", .labels = "offset,file",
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

int cmd_map(int argc, char **argv)
{
	/* Static, because these are never freed. */
	static struct channel channel;
	static struct user_path *upaths;
	static struct map map;
	const struct table *table = &map.table;
	const struct syntax syntax = {
		"Usage: pagecachetop map [OPTIONS] FILE...\n"
		"Draw which parts of a file or block device are cached, dirty or locked.\n"
		"With -o or another format, list each run of pages instead.",
		.tables = { table_args(&map.table) },
	};
	int count;

	if (!parse_args(argc, argv, &syntax)) {
		table_help(&map_view, 1,
			   "Example:\n  sudo pagecachetop map /var/lib/mysql/ibdata1");
		return STATUS_DONE;
	}
	count = argc - optind;
	if (!count)
		fail_usage("map needs a file");
	table_choose(&map.table, &map_view);
	map.states = table_uses(table, FIELD(active)) && !table->all_columns ? ~0 : ~PAGE_ACTIVE;
	upaths = user_paths_open(argv + optind, count);
	for (int i = 0; i < count; i++)
		if (!S_ISREG(upaths[i].mode) && !S_ISBLK(upaths[i].mode))
			fail("'%s' is not a file or a block device; for a directory, use ls",
			     upaths[i].path);

	map.channel = channel_or_scan(&channel);
	map.files = xcalloc(count, sizeof(*map.files));
	map.runs = grow(NULL, 0, &map.capacity, sizeof(*map.runs));
	for (map.upath = upaths; map.upath < upaths + count; map.upath++) {
		if (map.channel)
			measure_with_module(&map);
		else
			measure_with_mincore(&map);
	}
	if (table->format == FORMAT_TABLE && !table->column_list && !table->all_columns &&
	    !table->sort && !table->limit_given)
		draw(&map);
	else
		list_runs(&map);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
