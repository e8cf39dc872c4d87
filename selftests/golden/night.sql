-- SPDX-License-Identifier: GPL-2.0
-- A night that is written by hand, for tools/source/recording/schema.sql. At 03:00:20, tar pushes a table out.
-- The machine then reboots, and is back at 03:10, with other keys for the same things.
INSERT INTO chapters VALUES (1, 'db1', '6.12', 4096, NULL, 0, 1, 1, 1, 1), (5, 'db1', '6.12', 4096, NULL, 0, 6, 3, 3, 4);
INSERT INTO cgroups VALUES
  (1, 11, '/', NULL, NULL, NULL, NULL),
  (2, 12, '/system.slice', NULL, NULL, NULL, NULL),
  (3, 13, '/system.slice/postgresql.service', NULL, NULL, NULL, 'postgresql.service'),
  (4, 14, '/system.slice/docker-ab12.scope', 'backup', 'ab12', NULL, 'docker-ab12.scope'),
  (5, 15, '/system.slice/idle.service', NULL, NULL, NULL, 'idle.service'),
  (6, 21, '/system.slice/postgresql.service', NULL, NULL, NULL, 'postgresql.service');
INSERT INTO tasks VALUES
  (1, 31, 700, 'postgres', 'postgres: writer', '690 1', 3),
  (2, 32, 900, 'tar', 'tar cf /dev/null /data', '880 1', 4),
  (3, 41, 400, 'postgres', 'postgres: writer', '390 1', 6);
INSERT INTO paths (id, key, base, path, mount, fstype, dev, ino, flags, inside, container_id) VALUES
  (1, 51, 51, '/db/orders', '/db', 'xfs', 8388609, 131, 0, NULL, NULL),
  (2, 52, 52, '/srv/archive', '/', 'ext4', 8388610, 12, 2, '/data/archive', 'ab12'),
  (3, 61, 61, '/db/orders', '/db', 'xfs', 8388625, 131, 0, NULL, NULL);
INSERT INTO files VALUES
  (1, 1, 40960000, 10000, 0, 0, 3, 0), (2, 1, 40960000, 2000, 0, 0, 3, 0),
  (3, 2, 81920000, 8000, 0, 0, 4, 0), (4, 3, 40960000, 500, 0, 0, 6, 0);
INSERT INTO intervals
  SELECT id, chapter, 1799982000000 + at * 1000, 1799982010000 + at * 1000, 10000000000, 10000 + at * 1000, waited, 0,
    104857600, 0, 0, 209715200, waited / 1000, waited / 2000, 0, 0, 0, 0
  FROM (SELECT 1 AS id, 1 AS chapter, 0 AS at, 0 AS waited UNION ALL
    VALUES (2, 1, 10, 0), (3, 1, 20, 8000000000), (4, 1, 30, 0), (5, 5, 600, 0), (6, 5, 610, 0));
INSERT INTO caveats VALUES (6, 0, 'hits may be too high');
INSERT INTO uses (interval, n, task, file, hits, readahead, misses, faults, added, dirtied, refaulted) VALUES
  (1, 0, 1, 1, 30000, 0, 0, 0, 0, 0, 0), (2, 0, 1, 1, 30000, 0, 0, 0, 0, 0, 0),
  (3, 0, 1, 2, 20000, 0, 2000, 0, 2000, 0, 2000), (3, 1, 2, 3, 0, 19000, 1000, 0, 20000, 0, 0),
  (4, 0, 1, 2, 1000, 0, 0, 0, 0, 0, 0),
  (5, 0, 3, 4, 0, 0, 500, 0, 500, 0, 0), (6, 0, 3, 4, 700, 0, 0, 0, 0, 0, 0);
INSERT INTO waits (interval, n, task, file, cause, waited, waits, longest) VALUES (3, 0, 1, 2, 1, 8000000000, 2000, 30000000);
INSERT INTO removals VALUES (3, 0, 2, 2, 1, 10000, 0, 3, NULL, 3);
INSERT INTO suspects VALUES
  (3, 0, NULL, 0, NULL, NULL, 0), (3, 1, NULL, 0, '/system.slice/docker-ab12.scope', NULL, 81920000),
  (3, 2, NULL, 1, 'tar', 900, 81920000);
INSERT INTO charges (interval, cgroup, is_gone, cached, dirty, writeback) VALUES
  (1, 1, 0, 104857600, 0, 0), (1, 2, 0, 45056000, 0, 0), (1, 3, 0, 40960000, 0, 0), (1, 5, 0, 4096000, 0, 0),
  (3, 3, 0, 8192000, 0, 0), (3, 4, 0, 32768000, 0, 0), (4, 4, 1, 32768000, 0, 0),
  (5, 6, 0, 2048000, 0, 0);
INSERT INTO snapshots VALUES (1, 41000960, 0, 10000, NULL), (4, 41000960, 0, 10000, NULL);
INSERT INTO holdings VALUES
  (1, 0, 0, 1, NULL, 40960000, 10000, 3, 10000, 0, 0, 0, 0, 0, 9000),
  (4, 0, 0, 2, NULL, 81920000, 20000, 4, 8000, 0, 0, 0, 0, 0, 0),
  (4, 1, 1, 1, NULL, 40960000, 10000, 3, 2000, 0, 0, 0, 0, 0, 0);
