/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of fields. The members of struct row, the columns and their help, the metrics, what is
 * asked of a source, and the SQL that stores, reads and upgrades a recording all come from here.
 *
 *	NUMBER(name, type, help, more members of struct field...)
 *	TEXT(name, type, help, more members...)
 *	COUNTED(name, type, the module's count, SQL table, help)
 *
 * A field with no help is no column. The order is that of --output-all, which has the names last
 * because they can be of any length. This file is included once for each use.
 */
NUMBER(time, TIME, "when the interval ended; for scripts, in seconds since 1970")
NUMBER(since, TIME, "when a finding began")
NUMBER(until, TIME, "when it ended")
NUMBER(pid, ID, "process ID, in the viewer's PID namespace", .needs = NEED_PID)
NUMBER(cache_size, EXTENT, "bytes of cache that the workload would have to itself")
NUMBER(waited, SECONDS, "time that threads waited for the cache",
	.is_counter = true, .table = TABLE_WAITS, .needs = NEED_WAITS)
NUMBER(read_waited, SECONDS, "the part of waited whose cause is read, fault or metadata",
	.is_counter = true, .table = TABLE_WAITS, .needs = NEED_WAITS)
NUMBER(direct_io, SECONDS, "time blocked on O_DIRECT I/O", .is_counter = true, .table = TABLE_WAITS)
NUMBER(swap, SECONDS, "time blocked on swap", .is_counter = true, .table = TABLE_WAITS)
NUMBER(unexplained, SECONDS, "other time blocked on I/O or memory",
	.is_counter = true, .table = TABLE_WAITS)
NUMBER(waits, COUNT, "calls that began to wait, and passes of reclaim",
	.is_counter = true, .table = TABLE_WAITS)
NUMBER(longest, SECONDS, "the longest wait, counting only its part in the interval",
	.is_maximum = true, .table = TABLE_WAITS)
NUMBER(lookups, COUNT, "pages asked of the cache by reads and page faults", .is_counter = true)
NUMBER(hit_ratio, RATIO, "hits / lookups: 0 for a cold read, 1 for a warm one",
	.part = FIELD_hits, .whole = FIELD_lookups)
NUMBER(hit_ratio_exact, UNLESS, "false if hit_ratio lacks hits through a mapping",
	.part = FIELD_unseen_hits)
COUNTED(hits, COUNT, PCT_HITS, USES, "lookups of a page that was already cached")
COUNTED(readahead, COUNT, PCT_READAHEAD, USES, "lookups that were the first use of a page read ahead")
COUNTED(misses, COUNT, PCT_MISSES, USES, "lookups of a page that was absent when the call began")
COUNTED(faults, COUNT, PCT_FAULTS, USES, "lookups that were page faults")
NUMBER(offset, ID, "byte of the file at which the run of pages starts")
NUMBER(length, BYTES, "bytes in the run of pages")
NUMBER(before, BYTES, "bytes that were in the page cache before the command acted")
NUMBER(cached, BYTES, "bytes in the page cache", .table = TABLE_HOLDINGS, .needs = NEED_CACHED)
NUMBER(size, BYTES, "size of the file, or of the cached files of a group", .needs = NEED_SIZE)
NUMBER(cached_ratio, RATIO, "share of the file's pages that is cached",
	.part = FIELD_within, .whole = FIELD_span, .needs = NEED_SIZE | NEED_PAST_END)
NUMBER(dirty, BYTES, "cached bytes that wait to be written",
	.table = TABLE_HOLDINGS, .needs = NEED_STATES)
NUMBER(writeback, BYTES, "cached bytes that are being written",
	.table = TABLE_HOLDINGS, .needs = NEED_STATES)
NUMBER(mapped, BYTES, "cached bytes that a process has mapped",
	.table = TABLE_HOLDINGS, .needs = NEED_STATES)
NUMBER(locked, BYTES, "cached bytes that reclaim cannot evict, as after mlock(2)",
	.table = TABLE_HOLDINGS, .needs = NEED_STATES)
NUMBER(active, BYTES, "cached bytes that memory.stat counts as active_file",
	.table = TABLE_HOLDINGS, .needs = NEED_STATES)
NUMBER(evicted, BYTES, "bytes that reclaim evicted, and the kernel still remembers",
	.needs = NEED_STATES | NEED_EVICTED)
NUMBER(slab, BYTES, "reclaimable kernel memory, mostly dentries and inodes",
	.needs = NEED_CACHED | NEED_SLAB)
NUMBER(dentries, COUNT, "cached names directly in the directory")
NUMBER(negative, COUNT, "those of them that name no file")
NUMBER(folio_size, EXTENT, "mean size of the folios, the units in which pages are cached",
	.needs = NEED_STATES)
NUMBER(node, ID, "the NUMA node that holds most of the pages", .needs = NEED_STATES)
NUMBER(loaded, BYTES, "bytes that would be read from the disk")
NUMBER(needed, BYTES, "the least cache with which it reads little more than it must",
	.table = TABLE_NEEDS)
NUMBER(needed_p95, BYTES, "in a recording, the need that 95% of the span did not exceed")
NUMBER(needed_at, TIME, "in a recording, when the need was highest")
NUMBER(settled, UNLESS, "false while the model is warming up, and needed is an estimate",
	.part = FIELD_unsettled)
NUMBER(memory_max, BYTES, "the cgroup's memory.max", .needs = NEED_CACHED | NEED_LIMITS)
NUMBER(memory_high, BYTES, "the cgroup's memory.high", .needs = NEED_CACHED | NEED_LIMITS)
NUMBER(memory_low, BYTES, "the cgroup's memory.low", .needs = NEED_CACHED | NEED_LIMITS)
NUMBER(limit, BYTES, "the memory.max that leaves this much for the cache")
NUMBER(saves, SECONDS, "waiting saved: in each second at that limit, or by a fix, as a share",
	.table = TABLE_NEEDS)
NUMBER(share, BYTES, "its memory.max if --total is divided so that all wait least")
COUNTED(added, BYTES, PCT_ADDED, USES, "bytes brought into the cache")
COUNTED(removed, BYTES, PCT_REMOVED, REMOVALS, "bytes taken out of the cache")
COUNTED(dirtied, BYTES, PCT_DIRTIED, USES, "bytes made dirty; unknown on tmpfs")
COUNTED(refaulted, BYTES, PCT_REFAULTED, USES, "bytes read again after reclaim had evicted them")
COUNTED(wasted, BYTES, PCT_WASTED, REMOVALS, "bytes read ahead, then removed unused")
NUMBER(unused, BYTES, "bytes read ahead in the interval, and not used by its end")
NUMBER(lost, BYTES, "bytes charged to the cgroup that reclaim evicted", .is_counter = true)
NUMBER(procs, COUNT, "number of processes", .needs = NEED_PROCS)
NUMBER(files, COUNT, "number of files", .needs = NEED_FILES)
NUMBER(dev, DEV, "major:minor of the filesystem that holds the pages", .needs = NEED_DEVICE)
NUMBER(ino, ID, "number of the inode that holds the pages")
TEXT(host, TEXT, "in a replay, the host name of the machine that was recorded")
TEXT(fstype, TEXT, "type of the filesystem", .needs = NEED_DEVICE)
TEXT(state, TEXT, "cached, and any of +dirty, +writeback, +mapped, +locked, +active")
TEXT(bound, TEXT, "upper or lower, if needed is only such a bound")
TEXT(cause, TEXT, "why pages were removed, or why a thread waited")
TEXT(finding, TEXT, "the kind of cause that why has found")
TEXT(victim, PATH, "the container, unit, cgroup or command that lost the time")
TEXT(culprit, PATH, "the one that caused that, if the evidence shows it")
TEXT(holder, TEXT, "a process that keeps a deleted file open, as command-pid", .needs = NEED_HOLDER)
TEXT(command, TEXT, "name of the process")
TEXT(unit, PATH, "the systemd unit that cgroup, or else charged_to, is in", .needs = NEED_WORKLOAD)
TEXT(pod, TEXT, "the Kubernetes pod that it is in, as NAMESPACE/NAME", .needs = NEED_WORKLOAD)
TEXT(container, TEXT, "the container that it is in: a name, or the start of an id",
	.needs = NEED_WORKLOAD)
TEXT(charged_to, PATH, "the cgroup that most of the pages are charged to", .needs = NEED_CHARGED_TO)
TEXT(cgroup, PATH, "cgroup of the tasks; in ls, the one that is charged", .needs = NEED_CGROUP)
TEXT(mount, PATH, "where the filesystem is mounted")
TEXT(dir, PATH, "the directory; in ls, with all that is below it")
TEXT(label, PATH, "the name by which PostgreSQL knows the file", .needs = NEED_PATH | NEED_LABEL)
TEXT(file, PATH, "path of the file, or in brackets what it is", .needs = NEED_PATH)
TEXT(cmdline, TEXT, "the process's arguments, unless it ended too soon",
	.needs = NEED_PID | NEED_CMDLINE)
TEXT(evidence, TEXT, "the measurements behind a finding")
TEXT(fix, TEXT, "a shell command that removes its cause")

/* Added as used, or first used by something that is neither a miss nor counted as readahead. */
COUNTED(other_uses, BYTES, PCT_OTHER_USES, USES, NULL)
/* Added by a write that needed no read. The module counts these only while it takes samples. */
COUNTED(created, BYTES, PCT_CREATED, NONE, NULL)
/* Not 0 if a file was mapped, as hits through a mapping cause no fault that could be counted. */
NUMBER(unseen_hits, COUNT, NULL, .is_maximum = true)
/* Of the cached bytes: those past the end of their file, and all the others. */
NUMBER(past_end, BYTES, NULL, .table = TABLE_HOLDINGS, .needs = NEED_PAST_END)
NUMBER(within, BYTES, NULL)
NUMBER(folios, COUNT, NULL)
/* The size, with each file rounded up to whole pages. */
NUMBER(span, BYTES, NULL)
/* Of a workload's need. schema.sql describes them. */
NUMBER(unobserved, BYTES, NULL, .table = TABLE_NEEDS)
NUMBER(least, BYTES, NULL, .table = TABLE_NEEDS)
NUMBER(room, BYTES, NULL, .table = TABLE_NEEDS)
NUMBER(other_memory, BYTES, NULL, .table = TABLE_NEEDS)
NUMBER(miss_cost, COUNT, NULL, .table = TABLE_NEEDS)
NUMBER(unsettled, COUNT, NULL, .table = TABLE_NEEDS)
NUMBER(bound_kind, COUNT, NULL, .table = TABLE_NEEDS)
NUMBER(doubt, COUNT, NULL, .table = TABLE_NEEDS)

#undef NUMBER
#undef TEXT
#undef COUNTED
