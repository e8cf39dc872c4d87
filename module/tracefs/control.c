// SPDX-License-Identifier: GPL-2.0
/* walk-fs and walk-file: writing a path to them emits mm:dump_* trace events. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/namei.h>
#include <linux/backing-dev.h>
#include <linux/trace_events.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "events/trace_mm.h"
#include "lib/alloc.h"
#include "lib/paths.h"
#include "limits.h"
#include "tracefs/access.h"
#include "tracefs/control.h"

#define EVENT_FLAGS (PCT_NAMELESS | PCT_DELETED | PCT_TRUNCATED | PCT_RELATIVE)

/* The state field of dump_inode, which does not depend on the kernel's I_DIRTY values. */
enum dump_state {
	DIRTY_TIMES	= 1 << 0,
	DIRTY_METADATA	= 1 << 1,
	DIRTY_PAGES	= 1 << 2,
};

struct dump {
	struct pct_walk walk;
	char input[PATH_MAX + 1];
	char text[PCT_EVENT_NAME_MAX + sizeof(DELETED_SUFFIX)];
};

static const char * const events[] = {
	"dump_header", "dump_inode", "dump_pagecache_range", "dump_summary",
};

/* Concurrent walks share the events that the first of them enabled. */
static DEFINE_MUTEX(enable_lock);
static unsigned int enable_count;
static unsigned long enabled_by_us;

static void disable_events(void)
{
	unsigned int i;

	for_each_set_bit(i, &enabled_by_us, ARRAY_SIZE(events))
		trace_set_clr_event("mm", events[i], 0);
	enabled_by_us = 0;
}

static int enable_event(unsigned int i)
{
	struct trace_event_file *file;
	int err = 0;

	file = trace_get_event_file(NULL, "mm", events[i]);
	if (IS_ERR(file))
		return PTR_ERR(file);
	if (!(READ_ONCE(file->flags) & EVENT_FILE_FL_ENABLED)) {
		err = trace_set_clr_event("mm", events[i], 1);
		if (!err)
			enabled_by_us |= BIT(i);
	}
	trace_put_event_file(file);
	return err;
}

/*
 * If nobody is listening, enables the events in the top-level trace buffer. Returns 1 if the
 * caller must call put_events(), 0 if not, or a negative error.
 */
static int get_events(void)
{
	unsigned int i;
	int err = 0;

	mutex_lock(&enable_lock);
	if (!enable_count && trace_dump_inode_enabled()) {
		mutex_unlock(&enable_lock);
		return 0;
	}
	for (i = 0; i < ARRAY_SIZE(events) && !err; i++)
		err = enable_event(i);
	if (!err)
		enable_count++;
	else if (!enable_count)
		disable_events();
	mutex_unlock(&enable_lock);
	return err ?: 1;
}

static void put_events(void)
{
	mutex_lock(&enable_lock);
	if (!--enable_count)
		disable_events();
	mutex_unlock(&enable_lock);
}

static unsigned int dirty_state(struct inode *inode)
{
	unsigned long state = pct_inode_state(inode);

	/* Nothing ever cleans a tmpfs inode, so its bits mean nothing. */
	if (!mapping_can_writeback(inode->i_mapping))
		return 0;
	return (state & (I_DIRTY_SYNC | I_DIRTY_TIME) ? DIRTY_TIMES : 0) |
	       (state & I_DIRTY_DATASYNC ? DIRTY_METADATA : 0) |
	       (state & I_DIRTY_PAGES ? DIRTY_PAGES : 0);
}

static int dump_range(const struct pct_range *range, void *unused)
{
	trace_dump_pagecache_range(range);
	return 0;
}

static int dump_inode(struct pct_walk *walk, const struct pct_found *found)
{
	struct dump *dump = container_of(walk, struct dump, walk);
	unsigned long dirtied = READ_ONCE(found->inode->dirtied_when);
	unsigned int state = dirty_state(found->inode);
	struct pct_found event = *found;
	bool truncated = found->flags & PCT_TRUNCATED;

	if (found->flags & PCT_UNPLACED)
		return 0;
	if (found->flags & PCT_NAMELESS) {
		event.name = "?";
		event.name_len = 1;
	} else {
		event.name = dump->text;
		event.name_len = pct_name_escape(dump->text, found->name,
						 found->name_len, &truncated);
		if (found->flags & PCT_DELETED)
			event.name_len += strscpy(dump->text + event.name_len,
						  DELETED_SUFFIX,
						  sizeof(DELETED_SUFFIX));
	}
	event.flags = (found->flags & EVENT_FLAGS) | (truncated ? PCT_TRUNCATED : 0);
	trace_dump_inode(&event, state && dirtied ?
			 jiffies64_to_msecs(jiffies - dirtied) : 0, state);
	if (walk->scope != PCT_SCOPE_FILE)
		return 0;
	return pct_visit_ranges(found->inode->i_mapping, false, dump_range, NULL);
}

static int read_path(char *path, const char __user *data, size_t len)
{
	if (len > PATH_MAX)
		return -ENAMETOOLONG;
	if (copy_from_user(path, data, len))
		return -EFAULT;
	if (len && path[len - 1] == '\n')
		len--;
	if (!len || memchr(path, '\0', len))
		return -EINVAL;
	path[len] = '\0';
	return len < PATH_MAX ? 0 : -ENAMETOOLONG;
}

static int dump_path(struct dump *dump, const char *object)
{
	struct path path;
	bool truncated = false;
	int err, got_events;

	err = kern_path(dump->input, LOOKUP_FOLLOW | LOOKUP_AUTOMOUNT, &path);
	if (err)
		return err;
	got_events = get_events();
	if (got_events < 0) {
		path_put(&path);
		return got_events;
	}
	pct_name_escape(dump->text, dump->input, strlen(dump->input), &truncated);
	trace_dump_header(object, dump->text);
	err = pct_walk(&dump->walk, &path, dump->input);
	path_put(&path);
	if (err == -E2BIG) {
		pr_notice_ratelimited("a walk covers at most %d mounts\n", PCT_MOUNTS_MAX);
		err = -ENOMEM;
	}
	trace_dump_summary(&dump->walk.totals, err);
	if (got_events)
		put_events();
	return err;
}

static ssize_t control_write(struct file *file, const char __user *data,
			     size_t len, enum pct_scope scope, const char *object)
{
	struct dump *dump;
	int err;

	err = pct_check_access(file);
	if (err)
		return err;
	dump = pct_alloc(sizeof(*dump), PCT_MEM_PATH);
	if (!dump)
		return -ENOMEM;
	dump->walk = (struct pct_walk){ .scope = scope, .on_inode = dump_inode };
	err = read_path(dump->input, data, len) ?: dump_path(dump, object);
	pct_free(dump, sizeof(*dump), PCT_MEM_PATH);
	return err ?: (ssize_t)len;
}

static ssize_t walk_fs_write(struct file *file, const char __user *data,
			     size_t len, loff_t *pos)
{
	return control_write(file, data, len, PCT_SCOPE_PATH, "mm/pages/walk-fs");
}

static ssize_t walk_file_write(struct file *file, const char __user *data,
			       size_t len, loff_t *pos)
{
	return control_write(file, data, len, PCT_SCOPE_FILE, "mm/pages/walk-file");
}

const struct file_operations pct_walk_fs_fops = {
	.owner	= THIS_MODULE,
	.write	= walk_fs_write,
	.llseek	= noop_llseek,
};

const struct file_operations pct_walk_file_fops = {
	.owner	= THIS_MODULE,
	.write	= walk_file_write,
	.llseek	= noop_llseek,
};
