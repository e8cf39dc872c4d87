// SPDX-License-Identifier: GPL-2.0
/* The views of a source: which rows each one takes, what it groups them by, and its columns. */
#include "model/model.h"

#define WORKLOAD	",container,pod,unit"
#define COUNTS		"lookups,hit_ratio,hits,readahead,misses,added,removed,dirtied,refaulted,wasted"
#define LATER_COUNTS	"waited,faults,hit_ratio_exact"
#define ALL_COUNTS	(BIT(TABLE_USES) | BIT(TABLE_REMOVALS))

#define LS_VIEW(key, group_by, shown, others, newer)						\
	{ .name = "ls_" key, .rows = ROWS_CONTENTS, .by = (group_by), .labels = key,		\
	  .columns = "cached,size,cached_ratio," shown key, .sort = "cached",			\
	  .more = "dirty,writeback,mapped" others, .later = "locked,active" newer ",host,folio_size",		\
	  .totals = "cached,files" }

const struct view ls_views[] = {
	LS_VIEW("file", BY_FILE, "", ",files,dev,ino,fstype,holder,charged_to",
		",evicted" WORKLOAD ",label,node"),
	LS_VIEW("dir", BY_DIR, "files,", "", ",evicted"),
	LS_VIEW("mount", BY_MOUNT, "files,", ",dev,fstype", ",evicted"),
	LS_VIEW("cgroup", BY_CGROUP, "files,", "", WORKLOAD ",slab"),
	LS_VIEW("container", BY_CONTAINER, "files,pod,", "", ",slab"),
	LS_VIEW("pod", BY_POD, "files,", "", ",slab"),
	LS_VIEW("unit", BY_UNIT, "files,", "", ",slab"),
	LS_VIEW("label", BY_LABEL, "files,", "", ",evicted"),
	LS_VIEW("node", BY_NODE, "files,", "", ""),
	{}
};

#define FILE_VIEW(key, group_by, shown, others, newer)						\
	{ .name = "file", .by = (group_by), .labels = key, .tables = ALL_COUNTS,		\
	  .columns = "lookups,hit_ratio,misses,cached,added,removed,procs," shown key,		\
	  .sort = "lookups", .more = COUNTS ",size" others,					\
	  .later = LATER_COUNTS ",dirty,writeback,time" newer ",unused,host" }

static const struct view file_views[] = {
	FILE_VIEW("file", BY_FILE, "", ",dev,ino,charged_to", WORKLOAD ",label"),
	FILE_VIEW("dir", BY_DIR, "files,", "", ""),
	FILE_VIEW("mount", BY_MOUNT, "files,", "", ""),
	FILE_VIEW("label", BY_LABEL, "files,", "", ""),
	{}
};

static const struct view process_views[] = {
	{ .name = "process", .by = BY_PROCESS, .labels = "command", .tables = ALL_COUNTS,
	  .columns = "pid,lookups,hit_ratio,misses,added,removed,files,command", .sort = "lookups",
	  .more = COUNTS ",cgroup", .later = LATER_COUNTS ",time,cmdline" WORKLOAD ",unused,host" },
	{}
};

#define CGROUP_VIEW(key, group_by, shown, newer)						\
	{ .name = "cgroup", .by = (group_by), .labels = key, .tables = ALL_COUNTS,		\
	  .columns = "lookups,hit_ratio,cached,added,refaulted,lost," shown key,			\
	  .sort = "lookups", .more = COUNTS ",procs,files",					\
	  .later = LATER_COUNTS ",dirty,writeback,time" newer ",read_waited,"		\
		   "memory_max,memory_high,memory_low,unused,host,slab" }

static const struct view cgroup_views[] = {
	CGROUP_VIEW("cgroup", BY_CGROUP, "", WORKLOAD),
	CGROUP_VIEW("container", BY_CONTAINER, "pod,", ""),
	CGROUP_VIEW("pod", BY_POD, "", ""),
	CGROUP_VIEW("unit", BY_UNIT, "", ""),
	{}
};

#define BY_EVENT	(BY_FILE | BY_COMMAND | BY_CGROUP | BY_CAUSE)

static const struct view eviction_views[] = {
	{ .name = "eviction", .rows = ROWS_REMOVALS, .by = BY_EVENT, .labels = "cause",
	  .tables = BIT(TABLE_REMOVALS), .columns = "removed,cause,command,cgroup,charged_to,file",
	  .sort = "removed", .more = "wasted,pid,dev,ino", .later = "time,cmdline" WORKLOAD ",host,label" },
	{}
};

static const struct view wait_views[] = {
	{ .name = "wait", .rows = ROWS_WAITS, .by = BY_EVENT, .labels = "cause",
	  .columns = "waited,waits,longest,cause,pid,command,file", .sort = "waited",
	  .more = "cgroup,dev,ino", .later = "time,cmdline" WORKLOAD ",host,label",
	  .totals = "direct_io,swap,unexplained" },
	{}
};

const struct top_view top_views[NR_TOP_VIEWS] = {
	[VIEW_FILE] = {
		.summary = "watch lookups and hit ratios, per file",
		.about =
			"Show which files are looked up in the page cache, and how often they miss.",
		.example = "-b -n 1 -d 10 --sort misses --path /var/lib",
		.groupings = file_views, .by_usage = "--by file|dir|mount|label",
		.opens = &top_views[VIEW_PROCESS], .plural = "files",
	},
	[VIEW_PROCESS] = {
		.summary = "watch lookups and hit ratios, per process",
		.about = "Show which processes use the page cache, and how well it serves them.",
		.example = "-- make",
		.groupings = process_views,
		.opens = &top_views[VIEW_FILE], .plural = "processes",
	},
	[VIEW_CGROUP] = {
		.summary = "watch them per cgroup, container, pod or unit",
		.about =
			"Show how the page cache serves each cgroup, and what reclaim evicts of it.",
		.example = "--by pod --sort lost",
		.groupings = cgroup_views, .by_usage = "--by cgroup|container|pod|unit",
		.opens = &top_views[VIEW_PROCESS],
	},
	[VIEW_EVICTION] = {
		.summary = "watch who pushes which file out of the cache",
		.about = "Show who pushed which file out of the page cache, and why.",
		.example = "--path /var/lib/mysql --by cause,command",
		.groupings = eviction_views, .by_usage = "--by KEY[,KEY...]",
		.takes_any_keys = true,
		.needs = NEED_EVICTED_NAMES | NEED_SUSPECTS, .opens = &top_views[VIEW_PROCESS],
	},
	[VIEW_WAIT] = {
		.summary = "watch who waits for which file, and why",
		.about =
			"Show the time lost to the page cache: who waited, for which file, and why.",
		.example = "-b -n 1 -d 10 --cgroup /system.slice --by cause",
		.groupings = wait_views, .by_usage = "--by KEY[,KEY...]", .takes_any_keys = true,
		.needs = NEED_WAITS, .opens = &top_views[VIEW_PROCESS], .plural = "waits",
	},
};

const struct top_view *top_view_named(const char *name)
{
	for (const struct top_view *top = top_views; top < top_views + NR_TOP_VIEWS; top++)
		if (!strcmp(top->groupings->name, name))
			return top;
	return NULL;
}

/* In the order of enum group_key. */
static const char *const key_names[] = {
	"cause", "command", "unit", "pod", "container", "cgroup", "mount", "dir", "file", "label",
};

/* Adds @name to the list at *@list, and its key to those of @view. */
static void add_key(struct view *view, char **list, const char *name)
{
	size_t key = 0;
	char *longer;

	while (key < ARRAY_SIZE(key_names) && strcasecmp(key_names[key], name))
		key++;
	if (key == ARRAY_SIZE(key_names))
		fail_usage("--by '%s': the keys are %s", name,
			   "cause, command, file, label, dir, mount, cgroup, container, pod and unit");
	view->by |= BIT(key);
	/* Containers of different pods have the same names. */
	longer = xasprintf("%s,%s%s", *list ?: "", BIT(key) == BY_CONTAINER ? "pod," : "",
			   key_names[key]);
	free(*list);
	*list = longer;
}

const struct view *top_view_by(const struct top_view *top, const char *keys)
{
	char *copy __autofree = xstrdup(keys), *list __autofree = NULL, *rest;
	static struct view views[NR_TOP_VIEWS];
	struct view *view = &views[top - top_views];
	const bool is_waits = top->groupings->rows == ROWS_WAITS;

	free((char *)view->labels);
	free((char *)view->columns);
	*view = *top->groupings;
	view->by = 0;
	for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
		add_key(view, &list, name);
	if (!list)
		add_key(view, &list, keys);
	view->labels = xstrdup(list + 1);
	view->columns = xasprintf("%s%s", is_waits ? "waited,waits,longest" : "removed", list);
	view->more = view->by & BY_FILE ? "dev,ino,label" : NULL;
	view->later = view->by & BY_CGROUP ? "time" WORKLOAD ",host" : "time,host";
	return view;
}

bool list_has(const char *list, const struct field *field)
{
	for (const char *at = list; at && (at = strstr(at, field->name)); at++)
		if ((at == list || at[-1] == ',') && strchr(",", at[strlen(field->name)]))
			return true;
	return false;
}

bool view_has(const struct view *view, const struct field *field)
{
	return list_has(view->columns, field) || list_has(view->more, field) ||
	       list_has(view->later, field) ||
	       (field->is_counted && field->help && view->tables & BIT(field->table));
}

unsigned int keys_need(unsigned int by)
{
	return (by & BY_ANY_FILE ? NEED_FILE_KEYS : 0) |
	       (by & ~(BY_ANY_FILE | BY_CAUSE) ? NEED_TASK_KEYS : 0) |
	       (by & BY_DIR ? NEED_PATH : 0) | (by & BY_MOUNT ? NEED_MOUNT | NEED_DEVICE : 0) |
	       (by & BY_LABEL ? NEED_PATH | NEED_LABEL : 0) | (by & BY_ANY_WORKLOAD ? NEED_WORKLOAD : 0);
}
