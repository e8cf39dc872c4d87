// SPDX-License-Identifier: GPL-2.0
/* PCT_IOC_WALK: reports a walk as records, where tracefs/control.c emits trace events. */
#include <linux/file.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "lib/alloc.h"
#include "lib/cgroups.h"
#include "lib/set.h"
#include "walk/pages.h"
#include "walk/records.h"
#include "walk/reply.h"
#include "walk/walk.h"

/* How many charges are added up here for one file. The tool adds up the rest. */
#define CHARGE_SLOTS 16

struct listing {
	struct pct_walk walk;
	struct pct_reply reply;
	struct cgroup *cgroup_root;
	struct pct_set cgroups_named;
	struct pct_charge_record charges[CHARGE_SLOTS];
	unsigned int nr_charges;
	/* The first index past the end of the inode that is being reported. */
	pgoff_t end;
	/* The tool's name for the starting point of the walk. */
	char input[PATH_MAX];
	char cgroup_name[PATH_MAX];
};

static int put_fs(struct pct_walk *walk, const struct super_block *sb,
		  unsigned int flags, const char *name, size_t name_len)
{
	struct listing *listing = container_of(walk, struct listing, walk);
	struct pct_fs_record record = {
		.head.flags = flags,
		.dev = sb->s_dev,
		.name_len = name_len,
	};

	snprintf(record.fstype, sizeof(record.fstype), "%s%s%s", sb->s_type->name,
		 sb->s_subtype ? "." : "", sb->s_subtype ?: "");
	return pct_reply_put(&listing->reply, PCT_REC_FS, &record.head,
			     sizeof(record), name ?: "", name_len);
}

static int put_layer(struct pct_walk *walk, u64 layer, dev_t dev, const char *name, size_t name_len)
{
	struct pct_layer_record record = { .layer = layer, .dev = dev, .name_len = name_len };

	return pct_reply_put(&container_of(walk, struct listing, walk)->reply, PCT_REC_LAYER,
			     &record.head, sizeof(record), name, name_len);
}

static int put_range(const struct pct_range *range, void *arg)
{
	struct pct_range_record record = {
		.index = range->index,
		.len = range->len,
		.kpf = range->flags,
		.mapcount = range->mapcount,
		.cgroup = range->cgroup,
	};

	return pct_reply_put(arg, PCT_REC_RANGE, &record.head, sizeof(record), NULL, 0);
}

static int put_charges(struct listing *listing)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < listing->nr_charges && !err; i++)
		err = pct_reply_put(&listing->reply, PCT_REC_CHARGE,
				    &listing->charges[i].head,
				    sizeof(listing->charges[i]), NULL, 0);
	listing->nr_charges = 0;
	return err;
}

/* Sets *@id to the cgroup that @folio is charged to, and reports its name the first time. */
static int put_cgroup(struct listing *listing, struct folio *folio, u64 *id)
{
	struct pct_cgroup_record record = {};
	const struct cgroup *cgroup;
	ssize_t len;

	rcu_read_lock();
	cgroup = pct_folio_cgroup(folio);
	*id = pct_cgroup_id(cgroup);
	if (!cgroup || pct_set_has(&listing->cgroups_named, *id)) {
		rcu_read_unlock();
		return 0;
	}
	record.head.flags = pct_cgroup_flags(cgroup);
	len = pct_cgroup_name(cgroup, listing->cgroup_root, listing->cgroup_name,
			      sizeof(listing->cgroup_name));
	rcu_read_unlock();

	if (pct_set_add(&listing->cgroups_named, *id) < 0)
		return -ENOMEM;
	record.id = *id;
	record.name_len = max_t(ssize_t, len, 0);
	return pct_reply_put(&listing->reply, PCT_REC_CGROUP, &record.head,
			     sizeof(record), listing->cgroup_name, record.name_len);
}

static struct pct_charge_record *get_charge(struct listing *listing, u64 cgroup, int node)
{
	unsigned int i;
	int err;

	for (i = 0; i < listing->nr_charges; i++)
		if (listing->charges[i].cgroup == cgroup && listing->charges[i].node == node)
			return &listing->charges[i];
	if (i == CHARGE_SLOTS) {
		err = put_charges(listing);
		if (err)
			return ERR_PTR(err);
	}
	i = listing->nr_charges++;
	listing->charges[i] = (struct pct_charge_record){ .cgroup = cgroup, .node = node };
	return &listing->charges[i];
}

static int charge_folio(struct folio *folio, unsigned long nr, void *arg)
{
	struct pct_charge_record *charge;
	struct listing *listing = arg;
	u64 cgroup;
	int err;

	err = put_cgroup(listing, folio, &cgroup);
	if (err)
		return err;
	charge = get_charge(listing, cgroup, folio_nid(folio));
	if (IS_ERR(charge))
		return PTR_ERR(charge);
	charge->nrpages += nr;
	charge->folios++;
	charge->beyond += pct_pages_from(folio, listing->end);
	/* As in cachestat(2) and /proc/meminfo, tmpfs pages never count as dirty. */
	if (folio_test_dirty(folio) && !folio_test_swapbacked(folio))
		charge->dirty += nr;
	if (folio_test_writeback(folio))
		charge->writeback += nr;
	if (folio_mapped(folio))
		charge->mapped += nr;
	if (folio_test_unevictable(folio))
		charge->locked += nr;
	if (pct_is_active_file(folio))
		charge->active += nr;
	return 0;
}

static int put_evicted(struct listing *listing, struct address_space *mapping)
{
	struct pct_charge_record record = {};

	return pct_count_evicted(mapping, &record.evicted) ?:
	       pct_reply_put(&listing->reply, PCT_REC_CHARGE, &record.head, sizeof(record),
			     NULL, 0);
}

static int put_inode(struct pct_walk *walk, const struct pct_found *found)
{
	struct listing *listing = container_of(walk, struct listing, walk);
	struct inode *inode = found->inode;
	struct pct_inode_record record = {
		.head.flags = found->flags,
		.dev = inode->i_sb->s_dev,
		.name_len = found->name_len,
		.ino = inode->i_ino,
		.id = found->id,
		.size = i_size_read(inode),
		.nrpages = found->nrpages,
	};
	int err = 0;

	if (found->children) {
		record.dentries = found->children->dentries;
		record.negative = found->children->negative;
		record.size = found->children->bytes;
		return pct_reply_put(&listing->reply, PCT_REC_INODE, &record.head, sizeof(record),
				     found->name ?: "", found->name_len);
	}
	/* The size of a metadata inode says nothing about its contents. */
	listing->end = found->flags & PCT_METADATA ? ULONG_MAX :
						     DIV_ROUND_UP_ULL(record.size, PAGE_SIZE);
	if (walk->flags & PCT_WALK_ENDS && record.nrpages) {
		err = pct_count_tail(&inode->i_data, listing->end, &record.beyond);
		record.beyond = min(record.beyond, record.nrpages);
	}
	err = err ?: pct_reply_put(&listing->reply, PCT_REC_INODE, &record.head,
				   sizeof(record), found->name ?: "", found->name_len);
	if (!err && (walk->flags & PCT_WALK_CHARGES))
		err = pct_visit_folios(&inode->i_data, 0, charge_folio, listing) ?:
		      put_charges(listing);
	if (!err && (walk->flags & PCT_WALK_EVICTED))
		err = put_evicted(listing, &inode->i_data);
	if (!err && (walk->flags & PCT_WALK_RANGES))
		err = pct_visit_ranges(&inode->i_data, true, put_range, &listing->reply);
	return err;
}

static int walk_request(struct listing *listing, const struct pct_walk_request *request)
{
	const char __user *name = u64_to_user_ptr(request->path);
	struct file *file;
	long len;
	int err;

	if (request->scope == PCT_SCOPE_MACHINE)
		return pct_walk(&listing->walk, NULL, NULL);
	len = strncpy_from_user(listing->input, name, sizeof(listing->input));
	if (len < 0)
		return len;
	if (len == sizeof(listing->input))
		return -ENAMETOOLONG;
	file = fget_raw(request->fd);
	if (!file)
		return -EBADF;
	err = pct_walk(&listing->walk, &file->f_path, listing->input);
	fput(file);
	return err;
}

int pct_walk_ioctl(struct pct_walk_request *request)
{
	struct listing *listing;
	int err;

	request->used = 0;
	if (request->scope > PCT_SCOPE_NAME || (request->flags & ~PCT_WALK_ALL_FLAGS))
		return -EINVAL;
	listing = pct_alloc(sizeof(*listing), PCT_MEM_PATH);
	if (!listing)
		return -ENOMEM;
	memset(listing, 0, offsetof(struct listing, input));
	listing->walk.scope = request->scope;
	listing->walk.flags = request->flags;
	listing->walk.on_fs = put_fs;
	listing->walk.on_inode = put_inode;
	listing->walk.on_layer = put_layer;
	listing->reply.buffer = u64_to_user_ptr(request->buffer);
	listing->reply.size = request->size;
	listing->cgroup_root = pct_cgroup_get_root();

	err = walk_request(listing, request);
	request->used = listing->reply.used;
	request->inodes = listing->walk.totals.inodes;
	request->nrpages = listing->walk.totals.nrpages;
	request->unplaced = listing->walk.totals.unplaced;
	request->unplaced_pages = listing->walk.totals.unplaced_pages;

	cgroup_put(listing->cgroup_root);
	pct_set_free(&listing->cgroups_named);
	pct_free(listing, sizeof(*listing), PCT_MEM_PATH);
	return err ?: request->used > request->size ? -ENOSPC : 0;
}
