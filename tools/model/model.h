/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The data model that ls, the top views and the recorder share:
 *
 *	source -> rows -> filter -> group by -> top N -> output
 *
 * Documentation/internals/tool.rst has an overview.
 */
#ifndef PAGECACHETOP_MODEL_H
#define PAGECACHETOP_MODEL_H

#include "containers/containers.h"
#include "labels/labels.h"

/* What a source collects only on request, because it costs time. */
enum need {
	NEED_PATH	= BIT(0),
	NEED_MOUNT	= BIT(1),
	NEED_DEVICE	= BIT(2),	/* the filesystem's device number and type */
	NEED_SIZE	= BIT(3),
	NEED_CACHED	= BIT(4),
	NEED_PAST_END	= BIT(5),
	NEED_STATES	= BIT(6),	/* dirty and the like, which are found page by page */
	NEED_EVICTED	= BIT(7),
	NEED_CHARGED_TO	= BIT(8),
	NEED_HOLDER	= BIT(9),
	NEED_FILES	= BIT(10),	/* to tell one file from another at all */
	NEED_PROCS	= BIT(11),
	NEED_PID	= BIT(12),
	NEED_CMDLINE	= BIT(13),
	NEED_CGROUP	= BIT(14),
	NEED_WORKLOAD	= BIT(15),
	NEED_WAITS	= BIT(16),
	NEED_LIMITS	= BIT(17),
	NEED_LABEL	= BIT(18),
	NEED_SLAB	= BIT(19),

	/* The rest belong to no field. */
	NEED_FILE_KEYS	= BIT(20),	/* rows are grouped by file, directory or mount */
	NEED_TASK_KEYS	= BIT(21),	/* or by process, cgroup or workload */
	NEED_EVICTED_NAMES = BIT(22),	/* search for the names of evicted files */
	NEED_EVERY_CMDLINE = BIT(23),	/* look often, to catch short-lived processes too */
	NEED_SUSPECTS	= BIT(24),
	NEED_MACHINE	= BIT(25),
	NEED_IDLE_CGROUPS = BIT(26),	/* rows for cgroups that only hold cache */
	NEED_EMPTIED	= BIT(27),	/* and for files whose pages are all evicted */
};

/* What rows are about. A source owns these, and a text is NULL where it is unknown. */

enum match {
	MATCH_NO,
	MATCH_YES,
	MATCH_UNKNOWN,
};

struct task {
	uint64_t id;
	uint64_t pid;			/* 0 outside our PID namespace */
	char *command, *cmdline;
	uint32_t *ancestors;		/* NULL, or PCT_LINEAGE PIDs that end at the first 0 */
	enum match match;		/* against the filter */
};

struct cgroup {
	uint64_t id;
	char *name;
	enum match match;
};

/* A filesystem, as it was reached from one of the user's paths. */
struct filesystem {
	const struct user_path *upath;	/* NULL if the user gave none */
	uint32_t dev;
	char *type, *mount;
};

/*
 * Where a file can have several names, each name that was used is a struct file too. Such a link
 * has only its names, and its @base has the rest.
 */
struct file {
	uint64_t id, ino;
	uint32_t dev;			/* of the inode with the pages, also under an overlay */
	uint16_t flags;			/* enum pct_file_flag */
	uint8_t match;			/* enum match */
	struct file *base;
	struct filesystem *fs;
	char *name;			/* as the source got it; never NULL, but may be empty */
	uint64_t size, cached;

	/* These are valid after source_describe(). */
	char *path, *charged_to, *holder, *label;
	uint64_t dirty, writeback;

	/* Unless 0, it is a recording's sum of so many small files. */
	uint64_t files, span;
};

static inline struct file *file_base(struct file *file)
{
	return file && file->base ? file->base : file;
}

/* field.c */

/* Why a row passed the filter of cgroups. */
enum role {
	ROLE_TASK	= BIT(0),	/* its task is in a selected cgroup */
	ROLE_VICTIM	= BIT(1),	/* the pages that it removed were charged to one */
};

/* A pointer that is NULL does not apply, or means "other": there was no room to keep it apart. */
struct key {
	struct file *file;
	struct task *task;
	struct cgroup *cgroup;		/* of the task; in a listing, the one that is charged */
	struct cgroup *charged, *limit;	/* of removed pages, and the one that was at its limit */
	uint8_t cause;			/* enum pct_cause, if pages were removed */
	uint8_t wait;			/* enum pct_wait, if a thread waited */
	uint8_t roles;
	uint16_t node;			/* from 1; 0 if it is not known */
	bool no_file;			/* a wait for no file, so its file is not "other" */
};

#define OTHER		"other"
#define NOT_CHARGED	"[not charged]"

/* Sizes are bytes and durations nanoseconds. What was not measured is UNKNOWN or NULL. */
struct row {
	struct key key;
#define NUMBER(name, ...)	uint64_t name;
#define COUNTED(name, ...)	uint64_t name;
#define TEXT(name, ...)		const char *name;
#include "model/fields.h"
};

enum field_id {
#define NUMBER(name, ...)	FIELD_##name,
#define COUNTED(name, ...)	FIELD_##name,
#define TEXT(name, ...)		FIELD_##name,
#include "model/fields.h"
	NR_FIELDS
};

enum field_type {
	/* Amounts sort largest first, and have a total. */
	TYPE_BYTES,
	TYPE_COUNT,
	TYPE_SECONDS,
	TYPE_RATIO,
	TYPE_UNLESS,		/* true if its part is 0 */
	/* This is the same in all rows of a report. */
	TYPE_TIME,
	/* Labels say what a row is about, and sort in ascending order. */
	TYPE_ID,
	TYPE_EXTENT,		/* bytes */
	TYPE_DEV,
	TYPE_TEXT,
	TYPE_PATH,
};

enum sql_table {
	TABLE_NONE, TABLE_USES, TABLE_WAITS, TABLE_REMOVALS, TABLE_HOLDINGS, TABLE_NEEDS, NR_TABLES
};

/* How the true need relates to the column "needed". Recordings store these numbers. */
enum bound {
	BOUND_NONE,
	BOUND_UPPER,
	BOUND_LOWER,
	BOUND_UNTESTED,		/* lower too: the workload did too little to show its need */
};

struct field {
	const char *name, *help;
	size_t offset;			/* in struct row */
	enum field_type type;
	unsigned int needs;
	bool is_counter;		/* it adds up over time, and its metric ends in _total */
	bool is_maximum;		/* of several rows, and not their sum */
	bool is_counted;		/* by the module, in pages */
	enum sql_table table;		/* of a recording, in which it is a column */
	enum field_id part, whole;	/* that it is computed from */
};

extern const struct field fields[NR_FIELDS];

#define FIELD(name)	(&fields[FIELD_##name])
#define for_each_field(field) \
	for (const struct field *field = fields; field < fields + NR_FIELDS; field++)

static inline bool field_is_amount(const struct field *field)
{
	return field->type <= TYPE_UNLESS;
}

static inline bool field_is_label(const struct field *field)
{
	return field->type >= TYPE_ID;
}

static inline bool field_is_text(const struct field *field)
{
	return field->type >= TYPE_TEXT;
}

static inline uint64_t *row_value(struct row *row, const struct field *field)
{
	return (uint64_t *)((char *)row + field->offset);
}

static inline uint64_t row_number(const struct row *row, const struct field *field)
{
	if (field->type == TYPE_UNLESS)
		return !*row_value((struct row *)row, &fields[field->part]);
	return *row_value((struct row *)row, field);
}

static inline const char *row_text(const struct row *row, const struct field *field)
{
	return *(const char *const *)((const char *)row + field->offset);
}

static inline void field_add(const struct field *field, uint64_t *sum, uint64_t value)
{
	if (field->is_maximum)
		*sum = MAX(*sum, value);
	else
		add_known(sum, value);
}

/* From 0 to 1, or negative if it is unknown. */
double row_ratio(const struct row *row, const struct field *field);

/* A row in which nothing is known. */
extern const struct row unknown_row;

/* Sets the fields that come from a cgroup's files. */
void row_set_cache(struct row *row, const struct cgroup_cache *cache);

static inline bool is_reclaim(const struct key *key)
{
	return key->cause == PCT_CAUSE_MEMORY || key->cause == PCT_CAUSE_LIMIT;
}

static inline bool is_drop(const struct key *key)
{
	return key->cause == PCT_CAUSE_DROP || key->cause > PCT_CAUSE_OTHER;
}

/* Such a row is not a wait for the cache. It is in no group, and counts only in a total. */
static inline bool is_total_only(const struct key *key)
{
	return key->wait >= PCT_WAIT_DIRECT_IO;
}

static inline bool may_have_no_file(const struct key *key)
{
	return key->wait == PCT_WAIT_RECLAIM || key->wait >= PCT_WAIT_MEMORY_HIGH;
}

const char *cause_name(const struct key *key);

/* rowset.c: rows by their keys. It stores only some fields, and the others read as unknown. */

/* Zero-initialize it, and call rowset_store() for each field. */
struct rowset {
	struct hashmap rows;		/* of struct stored_row */
	bool only_appends;		/* rows with one key stay apart, which costs less */
	size_t nr_fields;
	uint8_t fields[NR_FIELDS];
	uint16_t offsets[NR_FIELDS];	/* of those, in struct row */
};

struct stored_row {
	struct key key;
	uint64_t values[];
};

void rowset_store(struct rowset *set, const struct field *field);
/* The place of @field among the values of a stored row, or -1. */
int rowset_column(const struct rowset *set, const struct field *field);
/* An empty one with the same fields. */
struct rowset rowset_like(const struct rowset *set);
void rowset_clear(struct rowset *set);

bool rowset_has_key(const struct rowset *set, const struct key *key);
/* Adds @row to the row with the same key. Returns true if that is a new one. */
bool rowset_add(struct rowset *set, const struct row *row);

static inline const struct stored_row *rowset_at(const struct rowset *set, size_t index)
{
	return hashmap_at(&set->rows, index);
}

static inline const struct key *rowset_key(const struct rowset *set, size_t index)
{
	return &rowset_at(set, index)->key;
}

/* Makes @sum the sum of no rows: 0 in each field that is stored, and unknown in the rest. */
void rowset_start_sum(const struct rowset *set, struct row *sum);
void rowset_add_to_sum(const struct rowset *set, size_t index, struct row *sum);
/* Call when a sum is complete: sets the fields that are computed from others. */
void row_compute(struct row *row);
/* Returns false past the last row. */
bool rowset_get(const struct rowset *set, size_t index, struct row *row);

#define for_each_row(set, row)	for (size_t row_index = 0; rowset_get(set, row_index, row); row_index++)

/* filter.c: what the user has selected. Filters of one kind are ORed, and the kinds are ANDed. */

struct filter {
	struct pids pids;
	bool with_children;
	struct selector selector;
	struct strlist paths;

	/* The rest is for listings. */
	struct strlist include, exclude;
	const char *range_text;
	struct extent range;		/* bytes */
	uint64_t max_size;
	bool only_deleted;
};

#define FILTER_ALL	{ .max_size = UINT64_MAX, .range = { 0, UINT64_MAX } }

/* Call once the options are read. Exits if one of them is wrong. */
void filter_prepare(struct filter *filter);

static inline bool filter_has_globs(const struct filter *filter)
{
	return filter->include.count || filter->exclude.count;
}

static inline bool filter_has_range(const struct filter *filter)
{
	return extent_length(filter->range) != UINT64_MAX;
}

/* Whether it selects by processes or cgroups. */
static inline bool filter_has_users(const struct filter *filter)
{
	return filter->pids.count || selector_is_set(&filter->selector);
}

/* Whether it selects less than all that lies under its paths. */
bool filter_is_narrow(const struct filter *filter);

/* The pages of a file of @size bytes that have some of the range. */
static inline struct extent filter_pages(const struct filter *filter, uint64_t size)
{
	return extent_pages(extent_intersect(filter->range, (struct extent){ 0, size }));
}

/* For a file or directory at @path, under @upath, which is NULL for the whole machine. */
bool filter_excludes(const struct filter *filter, const struct user_path *upath, const char *path);
/* Whether a file passes the globs. One with no @path matches none of them. */
bool filter_globs(const struct filter *filter, const struct user_path *upath, const char *path);
enum match filter_task(const struct filter *filter, const struct task *task);
/* @name may be NULL, or that of a removed cgroup. */
enum match filter_cgroup(const struct filter *filter, const char *name);
/* Goes by the matches that the source has set. Takes the roles that do not pass out of @key. */
enum match filter_row(const struct filter *filter, struct key *key);

/* The source interface. */

#define SUSPECTS_MAX	3

struct suspect {
	char *name;
	uint64_t pid;			/* 0 for a cgroup, several processes, or another PID namespace */
	uint64_t grew;			/* bytes */
};

/* The largest first. */
struct suspects {
	struct suspect at[SUSPECTS_MAX];
	size_t count;
};

/* A place where memory ran short, and who took most memory there in the same interval. */
struct shortage {
	uint64_t id;			/* of the cgroup at its limit, or 0 for the machine */
	char *limit;			/* its name, or NULL for the machine */
	uint64_t reclaimed, shown;	/* bytes, and those of them that passed the filter */
	struct suspects cgroups, processes;
};

/* What a source has measured: the activity of some seconds, or the contents of the cache. */
struct interval {
	struct rowset rows;		/* that have passed the filter */
	uint64_t serial;		/* from 1 */
	uint64_t time;			/* of its end, as wall_time(); 0 for now */
	double seconds;
	uint64_t gap;			/* milliseconds that were not recorded before it or in it */
	struct machine_stats machine;	/* at its end, with the pressure stalls in it */
	struct shortage *shortages;	/* the largest first */
	size_t nr_shortages;
	/* Of a listing of the whole machine: the kernel's figures, and the bytes in all files. */
	struct kernel_cache kernel;
	uint64_t walked;
};

/* An interval that a source can seek to. Times are as wall_time(). */
struct timeline_entry {
	uint64_t id, start, time;
	uint64_t waited;		/* nanoseconds */
	uint64_t gap;			/* milliseconds that were not recorded before it */
};

struct timeline {
	struct timeline_entry *at;
	size_t count;
	size_t initial;			/* the one to show first */
};

struct source;

/**
 * struct source_ops - what a source does for its users
 * @describe: Fills in what @needs asks for in each of @files, which may repeat. Called for few
 *	files where possible, and for many at once. The texts is valid until the next @wait.
 *	A source whose files come with all that it knows has none.
 * @path_inside: The path that a described file has in the container of @cgroup, for the caller to
 *	free, or NULL.
 * @needs_changed: Called after ->needs has changed, and before the first interval.
 * @wait: Returns at @deadline, or when one of @fds has an event. Counting goes on meanwhile.
 * @advance: Makes the next interval the current one, and says with incomplete() what that lacks.
 *	Returns false if it was the last.
 * @seek: The same for one entry of the timeline. Only a source with a timeline has it.
 * @waited: The time that all threads were blocked in an entry, found without reading its rows.
 *	It leaves out the enum pct_wait that are bits of @ordinary, but for a wait that never ended.
 * @find_file: The file with that id, if the source still knows it, or NULL.
 * @visit_cgroups: As cgroups_visit() for all, at the end of the current interval.
 * @cgroup_cache: As cgroup_cache(), at the same time.
 *
 * A listing has one interval and no more, and so needs only the first two.
 */
struct source_ops {
	void (*describe)(struct source *source, struct file **files, size_t count,
			 unsigned int needs);
	char *(*path_inside)(struct source *source, struct file *file, const char *cgroup);
	void (*needs_changed)(struct source *source);
	void (*wait)(struct source *source, struct pollfd fds[2], double deadline);
	bool (*advance)(struct source *source);
	void (*seek)(struct source *source, size_t entry);
	uint64_t (*waited)(struct source *source, size_t entry, unsigned int ordinary);
	struct file *(*find_file)(struct source *source, uint64_t id);
	void (*visit_cgroups)(struct source *source, cgroup_visit_fn *visit, void *data);
	struct cgroup_cache (*cgroup_cache)(struct source *source, const char *name);
};

struct source {
	const struct source_ops *ops;
	struct filter *filter;
	const char *host;		/* that made a recording, or NULL */
	unsigned int needs;
	struct interval interval;	/* the current one */
	double due;			/* when the next can be had, on monotonic_time() */
	uint64_t changes;		/* rises when the name of a file or task may have changed */
	bool has_whole_cgroups;		/* all that a cgroup does is counted, if any of it is */
	const struct timeline *timeline;	/* NULL if it cannot seek */
};

static inline void source_describe(struct source *source, struct file **files, size_t count,
				   unsigned int needs)
{
	if (count && needs && source->ops->describe)
		source->ops->describe(source, files, count, needs);
}

static inline void source_set_needs(struct source *source, unsigned int needs)
{
	source->needs = needs;
	if (source->ops->needs_changed)
		source->ops->needs_changed(source);
}

/* views.c */

/* The keys to group by. All but the last two are columns. */
enum group_key {
	BY_CAUSE	= BIT(0),
	BY_COMMAND	= BIT(1),
	BY_UNIT		= BIT(2),
	BY_POD		= BIT(3),
	BY_CONTAINER	= BIT(4),
	BY_CGROUP	= BIT(5),
	BY_MOUNT	= BIT(6),
	BY_DIR		= BIT(7),
	BY_FILE		= BIT(8),
	BY_LABEL	= BIT(9),
	BY_NODE		= BIT(10),
	BY_PROCESS	= BIT(11),
	BY_WORKLOAD	= BIT(12),	/* the container, or outside containers the cgroup */

	BY_ANY_FILE	= BY_FILE | BY_DIR | BY_MOUNT | BY_LABEL,
	BY_ANY_WORKLOAD	= BY_CONTAINER | BY_POD | BY_UNIT | BY_WORKLOAD,
	BY_ANY_CGROUP	= BY_CGROUP | BY_ANY_WORKLOAD,
};

/* @by is BY_CONTAINER, BY_POD or BY_UNIT. */
static inline enum workload_kind workload_kind_of(unsigned int by)
{
	return by == BY_CONTAINER ? WORKLOAD_CONTAINER : by == BY_POD ? WORKLOAD_POD : WORKLOAD_UNIT;
}

enum row_kind {
	ROWS_ACTIVITY,			/* all that the selected tasks did */
	ROWS_REMOVALS,
	ROWS_WAITS,
	ROWS_CONTENTS,			/* of a listing */
};

/* A kind of table. Its lists of columns are separated by commas, and may be NULL. */
struct view {
	const char *name;		/* its metrics are pagecachetop_<name>_... */
	const char *columns;		/* the default ones */
	const char *more;
	/* More again. In CSV, --output-all has these last, so that the others keep their places. */
	const char *later;
	unsigned int tables;		/* bits: it also has any other count of these SQL tables */
	const char *sort;		/* NULL keeps the rows in their order */
	const char *totals;		/* in the total even if not selected */
	const char *labels;		/* on a metric even if not selected */
	/* Its rows are alternatives, or each stands alone: only @totals add up, with no "other". */
	bool alternatives;

	/* For the rows of a source. */
	enum row_kind rows;
	unsigned int by;
};

/* A command that shows one report after another, and a tab of the full screen. */
struct top_view {
	const char *summary, *about, *example;
	const struct view *groupings;	/* the default first; the last has no name */
	const char *by_usage;		/* NULL if it has no --by */
	bool takes_any_keys;		/* in --by, and not just one of its groupings */
	unsigned int needs;
	/* On the screen: the view that Enter leads to, and what this one calls its rows there. */
	const struct top_view *opens;
	const char *plural;
};

enum { VIEW_FILE, VIEW_PROCESS, VIEW_CGROUP, VIEW_EVICTION, VIEW_WAIT, NR_TOP_VIEWS };

extern const struct top_view top_views[NR_TOP_VIEWS];
/* The last has no name. */
extern const struct view ls_views[];

static inline size_t count_views(const struct view *views)
{
	size_t count = 0;

	while (views[count].name)
		count++;
	return count;
}

/* NULL if there is none. */
const struct top_view *top_view_named(const char *name);
/* The view for --by @keys, which is valid until the next call for @top. A wrong key exits. */
const struct view *top_view_by(const struct top_view *top, const char *keys);

bool list_has(const char *list, const struct field *field);
bool view_has(const struct view *view, const struct field *field);
/* What grouping by the keys @by asks of a source. */
unsigned int keys_need(unsigned int by);

/* groups.c and sums.c */

/* The rows of one group of some other grouping. It stays valid from one interval to the next. */
struct focus {
	unsigned int by;		/* 0 for all rows */
	size_t depth;
	uint64_t hash;
};

/* Fill in the first five, and start the rest from zero. */
struct groups {
	struct source *source;
	const struct view *view;
	unsigned int needs;		/* of the columns that will be read */
	size_t depth;			/* levels of directories or cgroups; SIZE_MAX for all */
	struct focus focus;

	unsigned int by;
	struct hashmap map;		/* of struct group */
	struct hashmap cgroup_hashes, focus_hashes;	/* by the address of a row's cgroup */
	struct group {
		uint32_t first, last;	/* members, from 1 */
		size_t dir_length;
		struct group_cache *cache;
	} all;
	struct member *members;
	size_t nr_members, capacity;
	char *texts[2 + NR_WORKLOAD_KINDS];
};

/* Groups the current interval of the source. */
void groups_build(struct groups *groups);
void groups_free(struct groups *groups);

static inline size_t groups_count(const struct groups *groups)
{
	return groups->map.count;
}

/* The key of one of the group's rows. Only the parts that they are grouped by stand for all. */
struct key groups_key(const struct groups *groups, size_t index);
/* Sets the key and the numbers of @row. Those that cost time, it sets only if @needs has them. */
void groups_sum(const struct groups *groups, size_t index, unsigned int needs, struct row *row);
/*
 * For sorting, a cheaper way to one amount of every group. Returns false, and sets nothing, if it
 * takes more than adding up the rows.
 */
bool groups_amounts(const struct groups *groups, const struct field *field,
		    struct sort_item *items);
/* After groups_sum(), sets the texts of @row. They is valid until the next call. */
void groups_name(struct groups *groups, size_t index, struct row *row);
void groups_total(const struct groups *groups, struct row *row);
/* Its ->by is 0 for "other", which is not about anything. A file counts for all of its rows. */
struct focus groups_focus(const struct groups *groups, size_t index);

/* The node that has most of its cached pages, or UNKNOWN. */
uint64_t groups_main_node(const struct groups *groups, size_t index);
/* The cgroup that did most in the group, or with @victims, the one that lost most. Or NULL. */
struct cgroup *groups_main_cgroup(const struct groups *groups, size_t index, bool victims);
/* How many cgroups beside @cgroup have looked up or dirtied its pages. */
size_t groups_other_users(const struct groups *groups, size_t index, const struct cgroup *cgroup);

/* The total of one @kind of rows. */
struct row source_total(struct source *source, enum row_kind kind, struct focus focus);

#endif
