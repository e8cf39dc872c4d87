// SPDX-License-Identifier: GPL-2.0
/* Recognizes PostgreSQL's files by their paths, and keeps the labels of each directory. */
#include <regex.h>

#include "labels/labels.h"

/* How often a directory's cluster is checked for a new checkpoint. */
#define CHECK_SECONDS	5
/* Any user can make directories that look like these, so their time and memory are bounded. */
#define BURST_SECONDS	10
#define TIME_SHARE	0.02
#define LABELS_MAX	500000

/* The groups are the directory, the prefix of a temporary table, and the file number. */
#define RELATION	"^(/.*/(global|base/[0-9]+|PG_[0-9]+_[0-9]+/[0-9]+))/(t[0-9]+_)?([0-9]+)" \
			"(_fsm|_vm|_init)?(\\.[0-9]+)?$"

struct directory {
	const char *path;
	struct hashmap labels;		/* of char *, by file number; NULL if two relations have that */
	uint64_t stamp, new_stamp;
	double checked_at;
};

static struct hashmap directories = HASHMAP_OF(struct directory);
static size_t nr_labels;

static void forget(struct directory *dir)
{
	for (size_t i = 0; i < dir->labels.count; i++)
		free(*(char **)hashmap_at(&dir->labels, i));
	nr_labels -= dir->labels.count;
	hashmap_clear(&dir->labels);
	dir->labels.value_size = sizeof(char *);
}

static void run(void *dir, size_t step)
{
	cluster_send_labels(((struct directory *)dir)->path, ((struct directory *)dir)->stamp);
}

static void take(void *data, size_t step, const void *message, const char *text)
{
	const struct label_head *head = message;
	struct directory *dir = data;
	char **label;

	if (!head->file_number) {
		dir->new_stamp = head->stamp;
		if (dir->new_stamp != dir->stamp)
			forget(dir);
		return;
	}
	label = hashmap_get(&dir->labels, head->file_number);
	replace_text(label, dir->labels.was_added ? xstrdup(text) : NULL);
	nr_labels += dir->labels.was_added;
}

static void give_up(void *dir, size_t step, const char *why)
{
	((struct directory *)dir)->new_stamp = 0;
	debug("no labels for '%s': %s", ((struct directory *)dir)->path, why);
}

static void check(struct directory *dir)
{
	const double now = monotonic_time();
	static double paid_until;

	paid_until = MAX(paid_until, now);
	dir->new_stamp = 0;
	if (paid_until < now + BURST_SECONDS / TIME_SHARE)
		helper_run(&(struct helper_job){ 1, dir, run, take, give_up, STALL_LABELS });
	if (!dir->new_stamp)
		forget(dir);
	dir->stamp = dir->new_stamp;
	dir->checked_at = monotonic_time();
	paid_until += (dir->checked_at - now) / TIME_SHARE;
}

static const char *relation_label(const char *path, size_t dir_length, uint64_t file_number)
{
	char *name __autofree = xstrndup(path, dir_length);
	struct directory *dir;
	char **label;

	if (nr_labels + 16 * directories.count > LABELS_MAX) {
		for (size_t i = 0; i < directories.count; i++)
			forget(hashmap_at(&directories, i));
		hashmap_clear(&directories);
	}
	dir = hashmap_get(&directories, fingerprint_text(0, name));
	dir->path = name;
	if (directories.was_added || monotonic_time() > dir->checked_at + CHECK_SECONDS)
		check(dir);
	label = hashmap_find(&dir->labels, file_number);
	return label ? *label : NULL;
}

const char *path_label(const char *path)
{
	const char *name = path ? basename(path) : "";
	static regex_t relation;
	regmatch_t groups[5];

	if (strspn(name, "0123456789ABCDEF") == 24 && !name[24] && strstr(path, "/pg_wal/"))
		return "[PostgreSQL WAL]";
	if (*name && strstr(path, "/pgsql_tmp/pgsql_tmp"))
		return "[PostgreSQL temporary files]";
	if (!isdigit(name[*name == 't']) || (!strstr(path, "/base/") && !strstr(path, "/global/") &&
					     !strstr(path, "/PG_")))
		return NULL;
	if ((!relation.re_nsub && regcomp(&relation, RELATION, REG_EXTENDED)) ||
	    regexec(&relation, path, ARRAY_SIZE(groups), groups, 0))
		return NULL;
	return groups[3].rm_so >= 0 ? "[PostgreSQL temporary files]" :
	       relation_label(path, groups[1].rm_eo, strtoull(path + groups[4].rm_so, NULL, 10));
}
