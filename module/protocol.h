/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tool and the module say to each other through
 * objects/mm/pages/channel. It is private to one version of both.
 *
 * A request is an ioctl. Its answer is a run of records in the caller's own
 * buffer, so nothing can be lost on the way, and the module keeps no reference
 * to an inode, dentry or mount once the ioctl returns. Closing the descriptor
 * undoes everything. Every request fails with EPERM without CAP_SYS_ADMIN.
 */
#ifndef _PCT_PROTOCOL_H
#define _PCT_PROTOCOL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PCT_VERSION		"1.0.0"
/* Raised whenever the layout or meaning of anything below changes. */
#define PCT_PROTOCOL		9

enum pct_record_type {
	PCT_REC_FS = 1,
	PCT_REC_INODE,
	PCT_REC_CHARGE,
	PCT_REC_RANGE,
	PCT_REC_CGROUP,
	PCT_REC_TASK,
	PCT_REC_FILE,
	PCT_REC_COUNTS,
	PCT_REC_LINK,
	PCT_REC_WAIT,
	PCT_REC_WOKEN,
	PCT_REC_DOER,
	PCT_REC_USE,
	PCT_REC_LAYER,
};

/*
 * Every record starts with this. @size covers all of it and is a multiple
 * of 8. A name is raw bytes with a NUL after them. A device number is the
 * kernel's: major << 20 | minor.
 */
struct pct_record {
	__u16 type;
	__u16 flags;
	__u32 size;
};

/* Flags of a file. The first four are also those of mm:dump_inode. */
enum pct_file_flag {
	PCT_NAMELESS	= 1 << 0,	/* the name is empty */
	PCT_DELETED	= 1 << 1,	/* no link is left; the name is unmarked */
	PCT_CUT		= 1 << 2,	/* only the end of the name is given */
	PCT_RELATIVE	= 1 << 3,	/* named from the root of its filesystem */
	PCT_UNPLACED	= 1 << 4,	/* may or may not be under the path */
	PCT_PSEUDO	= 1 << 5,	/* a label, as "memfd:x" or "SYSV0000002a" */
	PCT_BDEV	= 1 << 6,	/* a block device: ino is its number */
	PCT_METADATA	= 1 << 7,	/* the filesystem's own, and never named */
	PCT_SHMEM	= 1 << 8,	/* tmpfs or shared memory: never dirty */
	PCT_OPENED	= 1 << 9,	/* named as a task opened it */
	PCT_TREE	= 1 << 10,	/* see PCT_TREE_LEN */
	PCT_MAPPED	= 1 << 11,	/* in counts: some process had it mapped */
};

/*
 * NFS can have several roots in one filesystem. A PCT_RELATIVE name of it starts
 * with this many bytes, a slash and hex digits, that stand for the root.
 */
#define PCT_TREE_LEN		9

enum pct_fs_flag {
	PCT_FS_WHOLE	= 1 << 0,	/* all of it is under the path */
	PCT_FS_OVERLAY	= 1 << 1,	/* its files' pages belong to other inodes */
	PCT_FS_INTERNAL	= 1 << 2,	/* the kernel's own mount, as for memfd */
	PCT_FS_LAYER	= 1 << 3,	/* not under the path, but may be a layer */
	PCT_FS_PASSTHROUGH = 1 << 4,	/* FUSE: pages may be those of unknown files */
};

/*
 * The inodes up to the next such record were found through this filesystem.
 * @name is the first place at or under the path where it is mounted, if any.
 * A filesystem can come more than once, and with no inode after it.
 */
struct pct_fs_record {
	struct pct_record head;
	__u32 dev;
	__u32 name_len;
	char fstype[32];
	char name[];
};

/*
 * With no name: the overlay @dev has the directory @layer among its layers or work
 * directories, and all of those are told. With a PCT_RELATIVE name: that is where on
 * @dev the directory is.
 */
struct pct_layer_record {
	struct pct_record head;
	__u64 layer;
	__u32 dev;
	__u32 name_len;
	char name[];
};

/*
 * An inode with cached pages; each comes once in a walk. @dev and @ino are
 * those of the inode that holds the pages, also under an overlay. @id is the
 * same in every walk for as long as the inode stays in memory. Of @nrpages,
 * @beyond lie past the end of the file, if PCT_WALK_ENDS asked for that.
 */
struct pct_inode_record {
	struct pct_record head;
	__u32 dev;
	__u32 name_len;
	__u64 ino;
	__u64 id;
	__u64 size;
	__u64 nrpages;
	__u64 beyond;
	char name[];
};

/*
 * Pages of the last inode that are charged to @cgroup, or to none if it is 0.
 * A cgroup can come more than once for an inode: add them up. They are counted
 * after the inode's nrpages was read, so on a busy file the two can differ.
 * With PCT_WALK_EVICTED, the last is for no cgroup, and has only @evicted.
 */
struct pct_charge_record {
	struct pct_record head;
	__u64 cgroup;
	__u64 nrpages;
	__u64 beyond;
	__u64 dirty;
	__u64 writeback;
	__u64 mapped;
	__u64 locked;
	__u64 active;
	__u64 evicted;
};

/*
 * A run of like pages of the last inode, after its charges. Only those name @cgroup.
 * @kpf holds 1 << KPF_* bits, and this one.
 */
#define PCT_KPF_ACTIVE_FILE	63

struct pct_range_record {
	struct pct_record head;
	__u64 index;
	__u64 len;
	__u64 kpf;
	__u64 mapcount;
	__u64 cgroup;
};

enum pct_cgroup_flag {
	PCT_CGROUP_REMOVED = 1 << 0,
};

/*
 * Comes before the first use of @id in an answer. @name is as in
 * /proc/PID/cgroup, in the caller's cgroup namespace, and empty if too long.
 */
struct pct_cgroup_record {
	struct pct_record head;
	__u64 id;
	__u64 name_len;
	char name[];
};

enum pct_task_flag {
	PCT_TASK_KERNEL = 1 << 0,	/* a kernel thread, or an interrupt */
	PCT_TASK_CHOSEN = 1 << 1,	/* see @pids in the request to start */
};

#define PCT_LINEAGE		16

/*
 * Comes before the first use of @process in an answer, and again for each
 * thread and each exec: the last one is the newest. @process is never reused.
 * @pid is in the caller's namespace, and 0 if the process is outside it. With
 * PCT_START_LINEAGE, so are those of its parent and further ancestors.
 */
struct pct_task_record {
	struct pct_record head;
	__u64 process;
	__u64 pid;
	char comm[16];
	__u32 lineage[PCT_LINEAGE];
};

/*
 * Comes before the first use of @file in an answer, possibly with no counts.
 * @file lasts as long as the file, and differs if its inode number is reused.
 * The name is from the root of its filesystem. If one @file
 * comes twice, the last is the newest. @nrpages is the count at the flush.
 */
struct pct_file_record {
	struct pct_record head;
	__u64 file;
	__u64 ino;
	__u64 size;
	__u64 nrpages;
	__u32 dev;
	__u32 name_len;
	char name[];
};

/*
 * A name by which @file was opened, where it can have others: a hard link, or a
 * path from the root of the overlay @dev. It comes after @file's own record.
 * Counts have @link in place of @file, and it lasts as long as the name.
 */
struct pct_link_record {
	struct pct_record head;
	__u64 link;
	__u64 file;
	__u32 dev;
	__u32 name_len;
	char name[];
};

/* Whatever is counted. The tool adds up each of these, and knows it only as a column. */
enum pct_count {
	/* In pages that were looked up. */
	PCT_MISSES,
	PCT_HITS,
	PCT_READAHEAD,
	PCT_FAULTS,		/* those of the three that were page faults */
	PCT_NR_LOOKUP_COUNTS,
	/* In pages that changed, which are shown as bytes. */
	PCT_ADDED = PCT_NR_LOOKUP_COUNTS,
	PCT_DIRTIED,
	PCT_REFAULTED,
	PCT_REMOVED,
	PCT_WASTED,
	PCT_CREATED,		/* added by a write with no read; only while any channel samples */
	PCT_NR_COUNTS,
};

enum pct_cause {
	PCT_CAUSE_NONE,
	PCT_CAUSE_MEMORY,
	PCT_CAUSE_LIMIT,
	PCT_CAUSE_TRUNCATE,
	PCT_CAUSE_DROP,
	PCT_CAUSE_OTHER,
	PCT_NR_CAUSES,
};

/*
 * What one thread of @process, in @cgroup, did to @file since the last flush.
 * Add up records with the same keys. PCT_REMOVED and PCT_WASTED come in records
 * of their own, with a @cause, the cgroup that the pages were @charged to and,
 * for PCT_CAUSE_LIMIT, the cgroup at its @limit. The flag PCT_OPENED says that
 * the thread came by the name of @file. Without it, any of its names may apply.
 *
 * A key that is 0 means "other": the table was full. Files go first, so
 * @process and @cgroup are often still known.
 */
struct pct_counts_record {
	struct pct_record head;
	__u64 process;
	__u64 cgroup;
	__u64 file;
	__u64 cause;
	__u64 charged;
	__u64 limit;
	__u64 counts[PCT_NR_COUNTS];
};

/* The keys of the use records that follow. */
struct pct_doer_record {
	struct pct_record head;
	__u64 process;
	__u64 cgroup;
};

/*
 * A file record and a counts record in one, for a plain file with small counts. If @link
 * is not 0, it is a link record too: the name is that one's, and the file has none.
 */
struct pct_use_record {
	struct pct_record head;
	__u64 file;
	__u64 link;
	__u64 ino;
	__u64 size;
	__u64 nrpages;
	__u32 dev;
	__u32 name_dev;
	__u16 counts[PCT_REMOVED];
	__u16 name_len;
	char name[];
};

/* These are also the values in filemap:wait_for_page_cache. */
enum pct_wait {
	PCT_WAIT_NONE,
	PCT_WAIT_READ,
	PCT_WAIT_FAULT,
	PCT_WAIT_THROTTLE,
	PCT_WAIT_WRITEBACK,
	PCT_WAIT_SYNC,
	PCT_WAIT_RECLAIM,
	PCT_NR_WAITS,
};

/*
 * How one @thread waited for @file since the last flush. The keys and PCT_OPENED
 * are as in a counts record, but the record of @file may have come in an earlier
 * answer. Times are nanoseconds of CLOCK_MONOTONIC.
 *
 * A wait is all the sleeps of one call, and counts in @waits where it begins. If
 * the thread is still asleep, @since says from when, and @so_far is what the call
 * had waited by then. No later answer repeats that: the sleep goes on until a
 * woken record ends it.
 */
struct pct_wait_record {
	struct pct_record head;
	__u64 process;
	__u64 cgroup;
	__u64 file;
	__u64 cause;
	__u64 thread;
	__u64 waited;
	__u64 waits;
	__u64 longest;
	__u64 since;
	__u64 so_far;
};

/* Ends the sleep that an earlier answer left open for @thread, if one did. */
struct pct_woken_record {
	struct pct_record head;
	__u64 thread;
	__u64 time;
};

/* Pages are sampled in aligned chunks of this many, in which readahead can be replayed. */
#define PCT_CHUNK_PAGES		64

enum pct_use_kind {
	PCT_USE_READ,
	PCT_USE_WRITE,
	PCT_USE_FAULT,		/* the page will be unmapped, so its next use is seen too */
	PCT_USE_PROGRAM,	/* mapped code or constants: seen once after each sweep */
	PCT_USE_UNSEEN,		/* mapped, and not to be unmapped */
	PCT_USE_THROTTLED,	/* left mapped, as a process cannot afford another fault */
	PCT_USE_SAME_FOLIO,	/* mapped by a fault in the same folio, and perhaps not used */
	PCT_USE_TOO_LARGE,	/* a mapping that a sweep passes over, below the level @depth */
	PCT_USE_DROP,
	PCT_USE_TRUNCATE,
	PCT_NR_USE_KINDS,
};

enum pct_sample_flag {
	PCT_SAMPLE_OPENED	= 1 << 0,	/* as PCT_OPENED in a counts record */
	PCT_SAMPLE_SEQUENTIAL	= 1 << 1,	/* readahead would take it for that */
	PCT_SAMPLE_RANDOM	= 1 << 2,	/* the program has turned readahead off */
	PCT_SAMPLE_PARTIAL	= 1 << 3,	/* a write that needs the page's old bytes */
	PCT_SAMPLE_OLD		= 1 << 4,	/* the real cache knows of an earlier use */
	PCT_SAMPLE_SPARED	= 1 << 5,	/* see PCT_STEER_SPARE */
	PCT_SAMPLE_NO_RECENCY	= 1 << 6,	/* reclaim ignores accesses through this mapping */
	PCT_SAMPLE_ONE_HIT	= 1 << 7,	/* fault-around's pages do not keep read-around on */
};

/*
 * A use of @nr pages from @index on, in a chunk that has @extent pages of @file. The chunk
 * is in the sample up to the level @depth. @name is the file or link in the same answer
 * that the task came by, or 0 if the table was full. @window is the file's readahead.
 *
 * A drop has no name. A truncation has only @file, and the pages from @index to @last.
 * A mapping that is too large has no pages.
 */
struct pct_sample {
	__u64 file;
	union {
		__u64 name;
		__u64 last;
	};
	__u64 index;
	__u16 window;
	__u16 flags;
	__u8 kind;
	__u8 nr;
	__u8 extent;
	__u8 depth;
};

/* This request has the same number and layout in every version. */
struct pct_hello {
	__u32 protocol;
	char version[28];
};

enum pct_scope {
	/*
	 * As walk-fs. The inodes that it counts as unplaced come too, with no
	 * name. With an overlay under the path, those include the cached files
	 * of every filesystem that could be one of its layers.
	 */
	PCT_SCOPE_PATH,
	/*
	 * As walk-file: one inode, also with no pages, or none for a file that
	 * cannot hold page cache. This is how to learn the id behind a name.
	 */
	PCT_SCOPE_FILE,
	/*
	 * Every filesystem, mounted or not, and the block devices. Names are
	 * PCT_RELATIVE. Overlays come first, and take the inodes they can name.
	 */
	PCT_SCOPE_MACHINE,
	/* One inode of any type, with the PCT_RELATIVE name that hooks would give it. */
	PCT_SCOPE_NAME,
};

enum pct_walk_flag {
	PCT_WALK_NO_NAMES	= 1 << 0,	/* leave every file's name empty */
	PCT_WALK_TOTALS		= 1 << 1,	/* of inodes, only the unplaced */
	PCT_WALK_CHARGES	= 1 << 2,	/* per page: charge records */
	PCT_WALK_RANGES		= 1 << 3,	/* per page: range records */
	PCT_WALK_ENDS		= 1 << 4,	/* count the pages past each file's end */
	PCT_WALK_ONE_MOUNT	= 1 << 5,	/* skip the search for mounts below */
	PCT_WALK_FEW_IDS	= 1 << 6,	/* 0 as the id of a file with no flag */
	PCT_WALK_FEW_UNPLACED	= 1 << 7,	/* see PCT_UNPLACED_FEW */
	PCT_WALK_IN_USE		= 1 << 8,	/* an overlay's file need not be opened */
	PCT_WALK_EVICTED	= 1 << 9,	/* per page: those that reclaim took */
	PCT_WALK_EMPTIED	= 1 << 10,	/* also inodes that have only those */
	PCT_WALK_FILE_IDS	= 1 << 11,	/* ids are as @file in a file record */
	PCT_WALK_LAYERS		= 1 << 12,	/* layer records; no unplaced file is elsewhere */
	PCT_WALK_BY_NAMES	= 1 << 13,	/* where that is cheaper: see @names_worth */
	PCT_WALK_ONLY_NAMES	= 1 << 14,	/* the same, wherever it can be done */
	PCT_WALK_ALL_FLAGS	= (1 << 15) - 1,
};

/* With that flag, unplaced inodes past this many may be only counted, if they have no dentry. */
#define PCT_UNPLACED_FEW	256
/* With PCT_WALK_BY_NAMES, a scan that meets very many stops, and says that so many names are cheaper. */
#define PCT_NAMES_FEW		128

/*
 * Walks from @fd, which may be O_PATH. No path is looked up, as that can block.
 *
 * Fails as a write to walk-fs does; with E2BIG past PCT_MOUNTS_MAX; with EINTR on
 * any signal; and with ENOSPC if the records need more than @size bytes, when
 * @used says how many.
 */
struct pct_walk_request {
	__u64 path;		/* const char *: what to call @fd if it has no name here */
	__s32 fd;
	__u16 scope;
	__u16 flags;
	__u64 buffer;		/* aligned to 8 */
	__u64 size;
	/* The answer, with the totals of mm:dump_summary. */
	__u64 used;
	__u64 inodes;
	__u64 nrpages;
	__u64 unplaced;
	__u64 unplaced_pages;
	/*
	 * Unless 0, the walk is no whole scan, as to go by up to so many names is cheaper. It is
	 * whole only if the directories have just the @names that it found in memory, whose inode
	 * numbers add up to @ino_sum.
	 */
	__u64 names_worth;
	__u64 names;
	__u64 ino_sum;
};

enum pct_start_flag {
	/* Count only the caller's descendants. It should be their subreaper. */
	PCT_START_DESCENDANTS	= 1 << 0,
	/* Also take samples, of the tasks that are counted, and chosen if there are @pids. */
	PCT_START_SAMPLES	= 1 << 1,
	/* Unmap sampled pages of theirs, so as to see each use. */
	PCT_START_UNMAP		= 1 << 2,
	/* Sample only in the cgroups that PCT_STEER_FOLLOW names, and below them. */
	PCT_START_CGROUPS	= 1 << 3,
	/* The descendants of @pids are chosen too. */
	PCT_START_CHILDREN	= 1 << 4,
	PCT_START_LINEAGE	= 1 << 5,
	/* Count every file as "other", which costs less. Not with samples. */
	PCT_START_NO_FILES	= 1 << 6,
	PCT_START_ALL_FLAGS	= (1 << 7) - 1,
};

/*
 * Starts counting. The caller's own process and its helpers, the children with no
 * exit signal, are left out, but for the pages that they remove. poll(2) gives
 * POLLIN when the table is half full: flush then, and nothing has to go to
 * "other". Fails with EBUSY if this channel counts already, and with EUSERS past
 * PCT_COUNTERS_MAX.
 *
 * On failure, @message names the hook that could not attach, if that was why.
 * On success it is empty, or says what cannot be counted on this kernel.
 */
struct pct_start_request {
	__u32 flags;
	__u32 table_size;	/* bytes, from PCT_TABLE_MIN to PCT_TABLE_MAX */
	__u64 pids;		/* an array of __u32, which chooses processes; ESRCH if one is gone */
	__u64 nr_pids;		/* up to PCT_PIDS_MAX */
	/* The answer. */
	__u64 time;		/* at which counting began, as in a wait record */
	char message[248];
};

/* Takes all counts since the last flush, after one RCU grace period. */
struct pct_flush_request {
	__u64 buffer;		/* aligned to 8 */
	__u64 size;		/* at least twice table_size */
	__u64 samples;		/* room for PCT_SAMPLES_MAX, if the channel samples */
	__u64 with_uses;	/* 1 if the answer may have use records */
	/* The answer. */
	__u64 used;
	__u64 doubtful;		/* times that a hit or a cause may be wrong */
	__u64 too_deep;		/* times that a thread was past PCT_ANCESTORS_MAX */
	__u64 time;		/* at which these counts end, as in a wait record */
	/* Sleeps that found no room. Forget all open ones: the next answer has them anew. */
	__u64 lost_waits;
	__u64 nr_samples;
	/* Scaled up by the level: uses that found no room, and pages that stayed mapped too long. */
	__u64 lost_pages;
	__u64 late_pages;
};

/* The overhead that is all of a process's CPU time, and so no limit; and the default. */
#define PCT_OVERHEAD_ALL	1000000
#define PCT_OVERHEAD_DEFAULT	30000

enum pct_steer_action {
	/* Raises the level, from 0, to @value. One chunk in 2 to the power of that is sampled. */
	PCT_STEER_LEVEL,
	/*
	 * Unmaps the sampled pages that are mapped now. Returns how many pages those processes
	 * have mapped that were too busy for it. Fails with EINTR on any signal.
	 */
	PCT_STEER_SWEEP,
	/* Leaves the mappings of the file @value alone, as far as there is room, or no longer. */
	PCT_STEER_SPARE,
	PCT_STEER_WATCH,
	/* Adds the cgroup with the id @value, or takes it out. ENOSPC past PCT_CGROUPS_MAX. */
	PCT_STEER_FOLLOW,
	PCT_STEER_LEAVE,
	/*
	 * Limits what unmapping may cost each process to the share @value of its CPU time. Until
	 * then, those that PCT_START_DESCENDANTS counts have no limit, and others the default.
	 */
	PCT_STEER_OVERHEAD,
	/* Changes nothing. Returns 1 if this kernel has the MGLRU of Linux 6.14 and later. */
	PCT_STEER_ASK_MGLRU,
};

struct pct_steer_request {
	__u64 action;
	__u64 value;
};

#define PCT_IOC_HELLO	_IOR(0xbc, 0x70, struct pct_hello)
#define PCT_IOC_WALK	_IOWR(0xbc, 0x71, struct pct_walk_request)
#define PCT_IOC_START	_IOWR(0xbc, 0x72, struct pct_start_request)
#define PCT_IOC_FLUSH	_IOWR(0xbc, 0x73, struct pct_flush_request)
#define PCT_IOC_STEER	_IOW(0xbc, 0x74, struct pct_steer_request)

#endif /* _PCT_PROTOCOL_H */
