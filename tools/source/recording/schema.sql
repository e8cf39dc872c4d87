-- SPDX-License-Identifier: GPL-2.0
-- A recording, version 2. Times are milliseconds since 1970, and durations nanoseconds.
-- Amounts of cache are pages, unless they are said to be bytes. NULL is "other", or unknown.
PRAGMA page_size = 1024;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA application_id = 1346589778; -- "PCTR"

-- A start of the recorder begins a chapter, and so does each hour. It has its own rows in
-- the next four tables, from the ids given here on, so that names go with their intervals.
CREATE TABLE chapters (
  id INTEGER PRIMARY KEY, -- that of its first interval
  host, kernel, page_size,
  filter, -- the recorder's, or NULL
  is_narrowed, -- that leaves out some of what a cgroup did
  first_cgroup, first_task, first_path, first_file);

-- A thing gets a new row when it changes. Its key stays the same.
CREATE TABLE cgroups (id INTEGER PRIMARY KEY, key, name, container, container_id, pod, unit);
CREATE TABLE tasks ( -- a process in a cgroup
  id INTEGER PRIMARY KEY, key, pid, command, cmdline,
  lineage, -- the PIDs of up to 16 ancestors, the parent first
  cgroup REFERENCES cgroups);
CREATE TABLE paths (
  id INTEGER PRIMARY KEY, key,
  base, -- the key that all names of one file share
  path, mount, fstype, dev, ino,
  flags, -- 2 deleted, 32 no real file, 64 block device, 128 metadata, 256 in memory
  inside, container_id, -- the path as that container saw it
  label);
CREATE TABLE files ( -- the state of a file at the end of an interval
  id INTEGER PRIMARY KEY, path REFERENCES paths,
  size, -- bytes
  cached, dirty, writeback, charged_to REFERENCES cgroups, mapped);

CREATE TABLE intervals (
  id INTEGER PRIMARY KEY, -- in the order of recording, also if the clock stepped back
  chapter REFERENCES chapters, start, time, length,
  age, -- milliseconds that are known to have passed, whatever the wall clock said
  waited, is_cut,
  cached, dirty, writeback, available, -- the machine's, in bytes
  io_some, io_full, memory_some, memory_full, -- microseconds of pressure
  lost_waits, unplaced_wait);
CREATE INDEX intervals_by_time ON intervals (time, start, waited);
CREATE TABLE caveats ( -- why an interval is incomplete
  interval, n, text, PRIMARY KEY (interval, n)) WITHOUT ROWID;

-- What tasks did to files. The rows with n >= 0 add up to the totals. In a cut interval,
-- those with n < 0 tell again, by task, what those with no task tell by file.
CREATE TABLE uses (
  interval, n, task REFERENCES tasks, file REFERENCES files,
  hits, readahead, misses, faults, added, dirtied, refaulted, other_uses,
  PRIMARY KEY (interval, n)) WITHOUT ROWID;
CREATE TABLE waits (
  interval, n, task REFERENCES tasks,
  file REFERENCES files, -- for cause 6, and from 9 on, NULL is no file, and 0 is "other"
  cause, -- as in the view deeds; 10, 11 and 12 have only direct_io, swap or unexplained
  waited, waits, longest, read_waited, direct_io, swap, unexplained,
  PRIMARY KEY (interval, n)) WITHOUT ROWID;
CREATE TABLE removals (
  interval, n, task REFERENCES tasks, file REFERENCES files,
  cause, -- 1 memory, 2 limit, 3 truncate, 4 drop, 5 other, 6 drop by fadvise, 7 by drop_caches
  removed, wasted, charged_to REFERENCES cgroups, at_limit REFERENCES cgroups,
  passed, -- the recorder's filter, by 1 the task's cgroup, 2 that of the pages, or both
  PRIMARY KEY (interval, n)) WITHOUT ROWID;
CREATE TABLE suspects ( -- of each shortage: a row with no name, then its suspects
  interval, n,
  at_limit REFERENCES cgroups, -- NULL for the machine
  is_process, name, pid,
  grew, -- bytes
  PRIMARY KEY (interval, n)) WITHOUT ROWID;
CREATE TABLE charges ( -- memory.stat in bytes: all at a chapter's start, and then what changed
  interval, cgroup REFERENCES cgroups, is_gone, cached, dirty, writeback,
  PRIMARY KEY (interval, cgroup)) WITHOUT ROWID;

CREATE TABLE snapshots ( -- of what is cached, at the end of some intervals
  interval INTEGER PRIMARY KEY,
  kernel, swap_cache, -- bytes
  walked, caveat);
CREATE TABLE holdings ( -- a row for each cgroup that is charged for an entry
  interval, n,
  entry, path REFERENCES paths,
  files, -- NULL for one of the largest files, else how many smaller ones are added up
  size, -- bytes
  span, cgroup REFERENCES cgroups,
  cached, past_end, dirty, writeback, mapped, locked, active,
  PRIMARY KEY (interval, n)) WITHOUT ROWID;

-- Version 1 ends here. An upgrade runs the rest.
ALTER TABLE charges ADD COLUMN memory_max;
ALTER TABLE charges ADD COLUMN memory_high;
ALTER TABLE charges ADD COLUMN memory_low;
CREATE TABLE IF NOT EXISTS boot ( -- one row: the last boot recorded, and an age with its uptime in ms
  id INTEGER PRIMARY KEY, boot_id, uptime, age);
CREATE TABLE IF NOT EXISTS added_columns ( -- by an upgrade; they are unknown in earlier intervals
  name PRIMARY KEY, first_interval);
CREATE TABLE needs ( -- of each container or other cgroup, since the last interval that has any
  interval, n,
  cgroup REFERENCES cgroups, -- NULL, with no values, if there were too many to size them all
  cached,
  curve, -- SIZE:LOADED for each point
  needed, saves,
  unobserved, -- an estimate of what it needs beyond that, while the model is unsettled
  least, room, -- the least cache that it can run with, and the cache that its limit should leave
  other_memory, -- its peak
  miss_cost, -- the wait for each MiB that it loads
  unsettled,
  bound_kind, -- needed is 1 an upper bound, 2 a lower one, 3 a lower one of an idle workload
  doubt, -- 1 to 4: mapped data counts as always in use; from 5: accesses were missed
  PRIMARY KEY (interval, n)) WITHOUT ROWID;
PRAGMA user_version = 2;

-- For people: with names, in seconds and in bytes.
DROP VIEW IF EXISTS deeds;
DROP VIEW IF EXISTS contents;
CREATE VIEW deeds AS SELECT
  i.time / 1000.0 AS time, t.pid, t.command, t.cmdline,
  c.name AS cgroup, c.container, c.pod, c.unit, p.path AS file, d.cause,
  d.hits + d.readahead + d.misses AS lookups, d.hits, d.misses,
  d.added * h.page_size AS added, d.dirtied * h.page_size AS dirtied,
  d.refaulted * h.page_size AS refaulted, d.removed * h.page_size AS removed,
  d.waited / 1e9 AS waited, d.waits
FROM (
  SELECT interval, n, task, file, NULL AS cause, hits, readahead, misses,
    added, dirtied, refaulted, 0 AS removed, 0 AS waited, 0 AS waits FROM uses
  UNION ALL SELECT interval, n, task, file,
    CASE cause WHEN 1 THEN 'read' WHEN 2 THEN 'fault' WHEN 3 THEN 'throttle'
      WHEN 4 THEN 'writeback' WHEN 5 THEN 'sync' WHEN 6 THEN 'reclaim'
      WHEN 7 THEN 'metadata' WHEN 8 THEN 'write' WHEN 9 THEN 'memory_high' END,
    0, 0, 0, 0, 0, 0, 0, waited, waits FROM waits WHERE cause <= 9
  UNION ALL SELECT interval, n, task, file,
    CASE cause WHEN 1 THEN 'memory' WHEN 2 THEN 'limit' WHEN 3 THEN 'truncate'
      WHEN 5 THEN 'other' ELSE 'drop' END,
    0, 0, 0, 0, 0, 0, removed, 0, 0 FROM removals) d
JOIN intervals i ON i.id = d.interval JOIN chapters h ON h.id = i.chapter
LEFT JOIN tasks t ON t.id = d.task LEFT JOIN cgroups c ON c.id = t.cgroup
LEFT JOIN files f ON f.id = d.file LEFT JOIN paths p ON p.id = f.path
WHERE d.n >= 0;

CREATE VIEW contents AS SELECT
  i.time / 1000.0 AS time, p.path AS file, p.mount,
  c.name AS cgroup, c.container, c.pod, c.unit, s.cached * h.page_size AS cached
FROM holdings s
JOIN intervals i ON i.id = s.interval JOIN chapters h ON h.id = i.chapter
JOIN paths p ON p.id = s.path LEFT JOIN cgroups c ON c.id = s.cgroup;
