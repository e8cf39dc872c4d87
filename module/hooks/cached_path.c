// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the file of a thread that hung after its path lookup, before any hook was attached, as
 * in stat(2) or statfs(2) on a dead server. The kernel's own lookup would revalidate the path and
 * hang too. But the thread has just walked that path, so the dentry cache has it.
 */
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/mm.h>
#include <linux/namei.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "hooks/cached_path.h"
#include "lib/alloc.h"
#include "lib/identity.h"

/* @name is zeroed, and has PATH_MAX bytes. */
static bool read_name(struct task_struct *task, unsigned long address, char *name)
{
	struct mm_struct *mm = get_task_mm(task);
	bool done;

	if (!mm)
		return false;
	/* Another of its threads may hang with the lock held. */
	done = !rwsem_is_locked(&mm->mmap_lock) &&
	       access_process_vm(task, address, name, PATH_MAX - 1, FOLL_NOFAULT) > 0;
	mmput_async(mm);
	return done;
}

static bool get_start(struct task_struct *task, const struct path *dir, bool absolute,
		      struct path *path)
{
	bool found;

	if (dir->dentry && !absolute) {
		*path = *dir;
		path_get(path);
		return true;
	}
	task_lock(task);
	found = task->fs;
	if (found && absolute)
		get_fs_root(task->fs, path);
	else if (found)
		get_fs_pwd(task->fs, path);
	task_unlock(task);
	return found;
}

/* Returns false, and leaves @path as it is, at "..", a symlink or a name that is not cached. */
static bool step(struct path *path, const char *component)
{
	struct qstr name = QSTR_INIT(component, strlen(component));
	struct dentry *child;

	if (!name.len || !strcmp(component, "."))
		return true;
	name.hash = full_name_hash(path->dentry, component, name.len);
	child = d_lookup(path->dentry, &name);
	if (!child || d_is_negative(child) || d_is_symlink(child)) {
		dput(child);
		return false;
	}
	dput(path->dentry);
	path->dentry = child;
	while (follow_down_one(path))
		;
	return true;
}

bool pct_find_cached_path(struct task_struct *task, unsigned long address, const struct path *dir,
			  struct path *path)
{
	char *name = pct_zalloc(PATH_MAX, PCT_MEM_PATH), *rest = name;
	bool found = name && read_name(task, address, name) &&
		     get_start(task, dir, *name == '/', path);

	while (found && rest) {
		if (step(path, strsep(&rest, "/")))
			continue;
		/* The rest may lead anywhere, so keep this part only if its own server can hang. */
		found = pct_has_server(path->dentry->d_sb);
		if (!found)
			path_put(path);
		break;
	}
	pct_free(name, PATH_MAX, PCT_MEM_PATH);
	return found;
}
