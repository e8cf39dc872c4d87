/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The protocol between the tool and the module, over objects/mm/pages/channel in tracefs. It is
 * private: the tool and the module must be of the same version.
 *
 * A request is an ioctl. The reply is a sequence of records in the caller's own buffer, so no
 * record can be lost, and the module keeps no reference to an inode, dentry or mount once the
 * ioctl returns. Closing the descriptor undoes everything. Every request fails with EPERM
 * without CAP_SYS_ADMIN.
 */
#ifndef _PCT_PROTOCOL_H
#define _PCT_PROTOCOL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PCT_VERSION		"1.1.0"
/* Increment this whenever the layout or meaning of anything below changes. */
#define PCT_PROTOCOL		14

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
	PCT_REC_LAYER,
};

/*
 * The header of every record. @size is the size of the whole record, and a multiple of 8. Names
 * are raw bytes followed by a NUL. Device numbers are in the kernel's format:
 * major << 20 | minor.
 */
struct pct_record {
	__u16 type;
	__u16 flags;
	__u32 size;
};

/* Flags of a file. The first four are also those of mm:dump_inode. */
enum pct_file_flag {
	PCT_NAMELESS	= 1 << 0,	/* the name is empty */
	PCT_DELETED	= 1 << 1,	/* unlinked; the name has no "(deleted)" suffix */
	PCT_TRUNCATED		= 1 << 2,	/* the start of the name was truncated */
	PCT_RELATIVE	= 1 << 3,	/* the name is relative to the filesystem's root */
	PCT_UNPLACED	= 1 << 4,	/* unknown whether it is under the path */
	PCT_PSEUDO	= 1 << 5,	/* a pseudo name, as "memfd:x" or "SYSV0000002a" */
	PCT_BDEV	= 1 << 6,	/* a block device: ino is its number */
	PCT_METADATA	= 1 << 7,	/* filesystem metadata, which has no name */
	PCT_SHMEM	= 1 << 8,	/* tmpfs or shared memory: never dirty */
	PCT_OPENED	= 1 << 9,	/* the name is the one that a task opened */
	PCT_ROOT_ID	= 1 << 10,	/* see PCT_ROOT_ID_LEN */
	PCT_MAPPED	= 1 << 11,	/* in counts: some process had it mapped */
};

/*
 * One NFS superblock can have several roots. A PCT_RELATIVE name on NFS starts with a prefix of
 * this many bytes, a slash and hex digits, that identifies its root.
 */
#define PCT_ROOT_ID_LEN		9

enum pct_fs_flag {
	PCT_FS_WHOLE	= 1 << 0,	/* the whole filesystem is under the path */
	PCT_FS_OVERLAY	= 1 << 1,	/* its files' pages belong to other inodes */
	PCT_FS_INTERNAL	= 1 << 2,	/* a kernel-internal mount, as for memfd */
	PCT_FS_LAYER	= 1 << 3,	/* outside the path, but may be an overlay's layer */
	PCT_FS_PASSTHROUGH = 1 << 4,	/* FUSE: pages may belong to unknown files */
};

/*
 * The inode records up to the next filesystem record were found through this filesystem. @name
 * is its first mount point at or under the path, if any. A filesystem can be reported more than
 * once, and with no inode records after it.
 */
struct pct_fs_record {
	struct pct_record head;
	__u32 dev;
	__u32 name_len;
	char fstype[32];
	char name[];
};

/*
 * If the name is empty, the directory with the id @layer is a layer or work directory of the
 * overlay @dev; all such directories of that overlay are reported. Otherwise the name is the
 * PCT_RELATIVE path of that directory on the filesystem @dev.
 */
struct pct_layer_record {
	struct pct_record head;
	__u64 layer;
	__u32 dev;
	__u32 name_len;
	char name[];
};

/*
 * An inode with cached pages, reported once per walk. @dev and @ino identify the inode that
 * holds the pages, even under an overlay. @id is the same in every walk for as long as the
 * inode stays in memory. @beyond is how many of @nrpages lie past the end of the file; it is
 * set only with PCT_WALK_ENDS.
 *
 * With PCT_WALK_DENTRIES, it is a directory with so many @dentries directly in it, which take @size
 * bytes.
 */
struct pct_inode_record {
	struct pct_record head;
	__u32 dev;
	__u32 name_len;
	__u64 ino;
	__u64 id;
	__u64 size;
	union {
		__u64 nrpages;
		__u64 dentries;
	};
	union {
		__u64 beyond;
		__u64 negative;
	};
	char name[];
};

/*
 * The pages of the preceding inode on @node that are charged to @cgroup, or uncharged if that is 0.
 * One inode can have several records with the same keys: add them up. The pages are counted after
 * the inode's nrpages was read, so the totals can differ on a busy file. With PCT_WALK_EVICTED,
 * the inode's last charge record has no cgroup, and only @evicted is set.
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
	__u64 folios;
	__u64 node;
};

/*
 * A run of pages with the same state in the preceding inode. Range records follow the inode's
 * charge records; only those cause a cgroup record to be sent for @cgroup. @kpf holds 1 <<
 * KPF_* bits, and 1 << PCT_KPF_ACTIVE_FILE.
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
 * Precedes the first use of @id in a reply. @name is as in /proc/PID/cgroup, in the caller's
 * cgroup namespace. It is empty if it would be too long.
 */
struct pct_cgroup_record {
	struct pct_record head;
	__u64 id;
	__u64 name_len;
	char name[];
};

enum pct_task_flag {
	PCT_TASK_KERNEL = 1 << 0,	/* a kernel thread, or an interrupt */
	PCT_TASK_SELECTED = 1 << 1,	/* selected by @pids in the start request */
};

#define PCT_LINEAGE		16

/*
 * Precedes the first use of @process in a reply, and is repeated for each thread and each exec;
 * the last record is the newest. @process is never reused. @pid is in the caller's pid
 * namespace, and 0 if the process is outside it. With PCT_START_LINEAGE, @lineage has the pids
 * of its parent and further ancestors in the same form.
 */
struct pct_task_record {
	struct pct_record head;
	__u64 process;
	__u64 pid;
	char comm[16];
	__u32 lineage[PCT_LINEAGE];
};

/*
 * Precedes the first use of @file in a reply; the file may have no counts. The id @file is
 * stable for the life of the file, and changes if the inode number is reused. The name is
 * relative to the filesystem's root. If a file is reported twice, the last record is the
 * newest. @nrpages is the number of cached pages at the flush.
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
 * A name by which @file was opened, for a file that can have several: a hard link, or a path
 * from the root of the overlay @dev. It follows the record of @file. Counts for this name have
 * @link in place of @file. The id @link is stable for as long as the name exists.
 */
struct pct_link_record {
	struct pct_record head;
	__u64 link;
	__u64 file;
	__u32 dev;
	__u32 name_len;
	char name[];
};

/* Everything that is counted. The tool adds up each count, and shows it as a column. */
enum pct_count {
	/* Pages that were looked up. */
	PCT_MISSES,
	PCT_HITS,
	PCT_READAHEAD,
	PCT_FAULTS,		/* how many of the above were page faults */
	PCT_NR_LOOKUP_COUNTS,
	/* Pages that changed state. */
	PCT_ADDED = PCT_NR_LOOKUP_COUNTS,
	PCT_DIRTIED,
	PCT_REFAULTED,
	PCT_REMOVED,
	PCT_WASTED,
	PCT_CREATED,		/* added by a write without a read; counted only while sampling */
	PCT_OTHER_USES,		/* first uses that are neither PCT_MISSES nor PCT_READAHEAD */
	PCT_NR_COUNTS,
};

enum pct_cause {
	PCT_CAUSE_NONE,
	PCT_CAUSE_MEMORY,
	PCT_CAUSE_LIMIT,
	PCT_CAUSE_TRUNCATE,
	PCT_CAUSE_DROP,		/* on purpose, but by neither of the last two */
	PCT_CAUSE_OTHER,
	PCT_CAUSE_FADVISE,
	PCT_CAUSE_DROP_CACHES,
	PCT_NR_CAUSES,
};

/*
 * What one thread of @process, in @cgroup, did to @file since the last flush. Add up records
 * that have the same keys. PCT_REMOVED and PCT_WASTED come in separate records, which also have
 * a @cause, the cgroup that the pages were @charged to and, for PCT_CAUSE_LIMIT, the cgroup
 * that hit its @limit. PCT_OPENED means that the thread opened the file by the name in the
 * record of @file. Without it, the thread may have used any of the file's names.
 *
 * A key of 0 means "other": the table was full. The file is dropped from the key first, so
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

/* These are also the values in filemap:wait_for_page_cache. */
enum pct_wait {
	PCT_WAIT_NONE,
	PCT_WAIT_READ,
	PCT_WAIT_FAULT,
	PCT_WAIT_THROTTLE,
	PCT_WAIT_WRITEBACK,
	PCT_WAIT_SYNC,
	PCT_WAIT_RECLAIM,
	PCT_WAIT_METADATA,
	PCT_WAIT_WRITE,
	PCT_WAIT_MEMORY_HIGH,
	/* The rest are not waits for the page cache. They have no file and no trace event. */
	PCT_WAIT_DIRECT_IO,
	PCT_WAIT_SWAP,
	PCT_WAIT_UNEXPLAINED,
	PCT_NR_WAITS,
};

/*
 * How long one @thread waited for @file since the last flush. The keys and PCT_OPENED are as in
 * a counts record, but the record of @file may have come in an earlier reply. Times are
 * CLOCK_MONOTONIC nanoseconds.
 *
 * A wait is all the sleeps of one call, and is counted in @waits in the interval in which it
 * begins. If the thread is still asleep, @since is when that sleep began, and @so_far is how
 * long the call had waited before it. Later replies do not repeat this: the sleep continues
 * until a woken record ends it.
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

/* Ends the sleep that an earlier reply left open for @thread, if there is one. */
struct pct_woken_record {
	struct pct_record head;
	__u64 thread;
	__u64 time;
};

/* Pages are sampled in aligned chunks of this many, so that readahead can be simulated. */
#define PCT_CHUNK_PAGES		64

enum pct_access_kind {
	PCT_ACCESS_READ,
	PCT_ACCESS_WRITE,
	PCT_ACCESS_FAULT,	/* the page will be unmapped, so its next access is seen too */
	PCT_ACCESS_PROGRAM,	/* mapped code or constants: seen once after each sweep */
	PCT_ACCESS_UNSEEN,	/* mapped, and cannot be unmapped */
	PCT_ACCESS_THROTTLED,	/* left mapped, because a process is over its budget */
	PCT_ACCESS_SAME_FOLIO,	/* mapped by a fault in the same folio; perhaps not accessed */
	PCT_ACCESS_TOO_LARGE,	/* a mapping that sweeps skip while the level is below @depth */
	PCT_ACCESS_DROP,
	PCT_ACCESS_TRUNCATE,
	PCT_ACCESS_SKIPPED,	/* see @sample_rate in struct pct_start_request */
	PCT_NR_ACCESS_KINDS,
};

enum pct_sample_flag {
	PCT_SAMPLE_OPENED	= 1 << 0,	/* as PCT_OPENED in a counts record */
	PCT_SAMPLE_SEQUENTIAL	= 1 << 1,	/* readahead would treat it as sequential */
	PCT_SAMPLE_RANDOM	= 1 << 2,	/* the program has turned readahead off */
	PCT_SAMPLE_PARTIAL	= 1 << 3,	/* a write that must read the page first */
	PCT_SAMPLE_OLD		= 1 << 4,	/* the real cache shows an earlier access */
	PCT_SAMPLE_EXCLUDED	= 1 << 5,	/* see PCT_CTL_EXCLUDE */
	PCT_SAMPLE_NO_RECENCY	= 1 << 6,	/* reclaim ignores accesses through the mapping */
	PCT_SAMPLE_ONE_HIT	= 1 << 7,	/* fault-around does not keep read-around on */
};

/*
 * An access to @nr pages starting at @index, in a chunk that holds @extent pages of @file. The
 * chunk is sampled at every level up to @depth. @name is the id of the file or link record in
 * the same reply by which the task opened the file, or 0 if the table was full. @window is the
 * file's readahead window in pages. @cgroup is the id of the task's cgroup, and @level the level
 * at which that was being sampled.
 *
 * A drop has no @name. A truncation has only @file, and the page range from @index to @last. A
 * mapping that is too large has no pages. Skipped accesses have only @cgroup, and in @last their
 * pages, scaled up by the level.
 *
 * If only one file is sampled, @absent has a bit for each page of the chunk that was accessed and
 * was not cached.
 */
struct pct_sample {
	__u64 file;
	union {
		__u64 name;
		__u64 last;
	};
	__u64 index;
	union {
		__u64 cgroup;
		__u64 absent;
	};
	__u16 window;
	__u8 flags;
	__u8 level;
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
	 * As walk-fs, but the inodes that walk-fs only counts as unplaced are reported too,
	 * without a name. If there is an overlay under the path, they include the cached files
	 * of every filesystem that could be one of its layers.
	 */
	PCT_SCOPE_PATH,
	/*
	 * As walk-file: one inode, even if it has no pages, or no record for a file that cannot
	 * hold page cache. Use this to get the id of a file.
	 */
	PCT_SCOPE_FILE,
	/*
	 * Every filesystem, mounted or not, and the block devices. Names are PCT_RELATIVE.
	 * Overlays are walked first, and claim the inodes that they have a name for.
	 */
	PCT_SCOPE_MACHINE,
	/* One inode of any type, with the PCT_RELATIVE name that hooks would give it. */
	PCT_SCOPE_NAME,
};

enum pct_walk_flag {
	PCT_WALK_NO_NAMES	= 1 << 0,	/* leave every file's name empty */
	PCT_WALK_TOTALS		= 1 << 1,	/* report only the unplaced inodes */
	PCT_WALK_CHARGES	= 1 << 2,	/* per page: charge records */
	PCT_WALK_RANGES		= 1 << 3,	/* per page: range records */
	PCT_WALK_ENDS		= 1 << 4,	/* count the pages past each file's end */
	PCT_WALK_ONE_MOUNT	= 1 << 5,	/* skip the search for mounts below */
	PCT_WALK_FEW_IDS	= 1 << 6,	/* the id is 0 for a file with no flag */
	PCT_WALK_FEW_UNPLACED	= 1 << 7,	/* see PCT_UNPLACED_FEW */
	PCT_WALK_IN_USE		= 1 << 8,	/* an overlay's file need not be opened */
	PCT_WALK_EVICTED	= 1 << 9,	/* per page: count evicted pages */
	PCT_WALK_EMPTIED	= 1 << 10,	/* also inodes with only evicted pages */
	PCT_WALK_FILE_IDS	= 1 << 11,	/* ids are as @file in a file record */
	PCT_WALK_LAYERS		= 1 << 12,	/* report the layers of overlays */
	PCT_WALK_DENTRIES	= 1 << 13,	/* directories in place of files */
	PCT_WALK_ALL_FLAGS	= (1 << 14) - 1,
};

/*
 * With PCT_WALK_FEW_UNPLACED: once this many unplaced inodes have been reported, further ones
 * with no dentry may be only counted.
 */
#define PCT_UNPLACED_FEW	256

/*
 * Walks from @fd, which may be an O_PATH descriptor. The module looks up no path, because that
 * can block.
 *
 * Fails as a write to walk-fs does; with E2BIG beyond PCT_MOUNTS_MAX mounts; with EINTR on any
 * signal; and with ENOSPC if the records need more than @size bytes, in which case @used is the
 * size needed.
 */
struct pct_walk_request {
	__u64 path;		/* const char *: used if @fd has no path in this namespace */
	__s32 fd;
	__u16 scope;
	__u16 flags;
	__u64 buffer;		/* aligned to 8 */
	__u64 size;
	/* Output, with the totals of mm:dump_summary. */
	__u64 used;
	__u64 inodes;
	__u64 nrpages;
	__u64 unplaced;
	__u64 unplaced_pages;
};

enum pct_start_flag {
	/* Count only the caller's descendants. It should be their subreaper. */
	PCT_START_DESCENDANTS	= 1 << 0,
	/* Also sample the tasks that are counted; if @pids is given, only the selected ones. */
	PCT_START_SAMPLES	= 1 << 1,
	/* Unmap their sampled pages, so that each access is seen. */
	PCT_START_UNMAP		= 1 << 2,
	/* Sample only in the cgroups that PCT_CTL_ADD_CGROUP names, and below them. */
	PCT_START_CGROUPS	= 1 << 3,
	/* The descendants of @pids are selected too. */
	PCT_START_CHILDREN	= 1 << 4,
	PCT_START_LINEAGE	= 1 << 5,
	/* Count every file as "other", which is cheaper. Ignored with PCT_START_SAMPLES. */
	PCT_START_NO_FILES	= 1 << 6,
	PCT_START_ALL_FLAGS	= (1 << 7) - 1,
};

/*
 * Starts counting. The caller's process and its helpers (children with no exit signal) are not
 * counted, except for the pages that they remove. poll(2) returns POLLIN when the table is half
 * full; flush then, so that nothing has to be counted as "other". Fails with EBUSY if this
 * channel is already counting, and with EUSERS beyond PCT_COUNTERS_MAX counters.
 *
 * If a hook could not be attached, @message names it. On success, @message is empty, or says
 * what cannot be counted on this kernel.
 *
 * Unless @sample_rate is 0, each cgroup has its own sampling level, and all together sample about
 * so many pages a second. They share that equally at each flush. A cgroup that is too
 * far ahead of its share is skipped until the next flush, except for the faults that
 * unmapping causes. Its accesses that do not fit in the buffer count as skipped too.
 */
struct pct_start_request {
	__u32 flags;
	__u32 table_size;	/* bytes, from PCT_TABLE_MIN to PCT_TABLE_MAX */
	__u64 pids;		/* __u32[]: processes to select; ESRCH if one is gone */
	__u32 nr_pids;		/* up to PCT_PIDS_MAX */
	__u32 sample_rate;
	__u64 sample_file;	/* unless 0, only the file with this id is sampled */
	/* Output. */
	__u64 time;		/* when counting began, as in a wait record */
	char message[248];
};

/* Returns all counts since the last flush. Waits for one RCU grace period. */
struct pct_flush_request {
	__u64 buffer;		/* aligned to 8 */
	__u64 size;		/* at least twice table_size */
	__u64 samples;		/* room for PCT_SAMPLES_MAX, if the channel samples */
	/* Output. */
	__u64 used;
	__u64 doubtful;		/* how often a hit or a cause may have been misclassified */
	__u64 too_deep;		/* how often a thread exceeded PCT_ANCESTORS_MAX */
	__u64 time;		/* when these counts end, as in a wait record */
	/*
	 * Sleeps that were lost for lack of space. If this is not 0, discard all open sleeps:
	 * the next reply reports them again.
	 */
	__u64 lost_waits;
	__u64 nr_samples;
	/*
	 * Both are scaled up by the sampling level: the pages of samples that were dropped
	 * because the buffer was full, and pages that were unmapped too late.
	 */
	__u64 lost_pages;
	__u64 late_pages;
};

/* An overhead of all of a process's CPU time, which means no limit; and the default. */
#define PCT_OVERHEAD_ALL	1000000
#define PCT_OVERHEAD_DEFAULT	30000

enum pct_control_action {
	/*
	 * Sets the sampling level of @cgroup, or with no @sample_rate, raises that of all tasks.
	 * One chunk in 2^@value is sampled. A cgroup's level is initially 0, and goes back to 0
	 * after ten minutes without a sample.
	 */
	PCT_CTL_LEVEL,
	/*
	 * Unmaps the sampled pages that are currently mapped. Returns the number of mapped file
	 * pages in processes that were skipped because their mmap_lock was busy. Fails with
	 * EINTR on any signal.
	 */
	PCT_CTL_SWEEP,
	/*
	 * Stops, or resumes, unmapping the file with the id @value. Best effort: ids can
	 * collide.
	 */
	PCT_CTL_EXCLUDE,
	PCT_CTL_INCLUDE,
	/* Adds or removes the cgroup with the id @value. ENOSPC beyond PCT_CGROUPS_MAX. */
	PCT_CTL_ADD_CGROUP,
	PCT_CTL_DEL_CGROUP,
	/*
	 * Limits the cost of unmapping to @value millionths of each process's CPU time. Until
	 * this is set, the processes that PCT_START_DESCENDANTS counts have no limit, and all
	 * others have PCT_OVERHEAD_DEFAULT.
	 */
	PCT_CTL_OVERHEAD,
	/* Changes nothing. Returns 1 if this kernel has the MGLRU of Linux 6.14 and later. */
	PCT_CTL_GET_MGLRU,
};

struct pct_control_request {
	__u64 action;
	__u64 value;
	__u64 cgroup;
};

#define PCT_IOC_HELLO	_IOR(0xbc, 0x70, struct pct_hello)
#define PCT_IOC_WALK	_IOWR(0xbc, 0x71, struct pct_walk_request)
#define PCT_IOC_START	_IOWR(0xbc, 0x72, struct pct_start_request)
#define PCT_IOC_FLUSH	_IOWR(0xbc, 0x73, struct pct_flush_request)
#define PCT_IOC_CONTROL	_IOW(0xbc, 0x74, struct pct_control_request)

#endif /* _PCT_PROTOCOL_H */
