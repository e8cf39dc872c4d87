# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2016 # "incidents" reads the variables, and runs the commands
#
# The incidents. In each, the victim is the cgroup "db". A link leads to a public report of the
# same cause, which the incident reproduces on a small scale and with other programs.

INCIDENTS=(postgres_and_backup sqlite_and_backup index_and_backup fio_and_log_writer scans_in_its_cgroup
	postgres_limit sqlite_memory_high skewed_reads_limit heap_above_memory_high two_under_one_limit small_machine
	cron_drops_caches backup_drops_database postgres_restart index_restart index_readahead
	bulk_writer sqlite_commits git_status_limit dead_disk direct_reads swapping
	limit_and_commits dropped_and_direct)
HEALTHY=(lone_backup second_backup polite_backup harmless_backup small_files_backup cold_find
	lone_writer steady_commits steady_direct_io warm_git_status)

postgres_queries()
{
	run db "$AS_OWNER postgres -D db -k $PWD/.. -c listen_addresses= -c shared_buffers=1MB \
		-c max_connections=5 -c autovacuum=off -c jit=off -c fsync=off"
	until_true pg_isready -q -h "$PWD/.." -U nobody
	run ../client "exec pgbench -n -M prepared -R 80 -T 9999 -f ../query -h $PWD/.. -U nobody postgres"
}

sqlite_queries()
{
	run db 'while :; do
		echo "select sum(length(text)) from t where id in
			(select abs(random()) % 70000 from generate_series(1, 50));"
		read -rt 0.5 <> <(:)
	done | sqlite3 -cmd "pragma cache_size = 20" shop.db'
}

commits()
{
	run db 'while :; do
		echo "insert into t values (1);"
		read -rt 0.2 <> <(:)
	done | sqlite3 -cmd "create table t (id)" written.db'
}

# fio_reads CGROUP FILE OPTION...
fio_reads()
{
	run "$1" "exec fio --thread --name=job --filename=$2 --rw=randread --norandommap --invalidate=0 \
		--time_based --runtime=9999 --rate_iops=100 ${*:3}"
}

mapped_index()
{
	run db "exec use-pages uniform map ${1:-index} ${2:-100}/s"
}

# backup MIB_PER_SECOND [FILE]
backup()
{
	run backup "exec tar -b 512 --checkpoint=$(($1 * 4)) --checkpoint-action=sleep=1 -cf /dev/zero ${2:-archive}"
}

# https://github.com/borgbackup/borg/issues/7674
postgres_and_backup()
{
	limit . max 48M
	cached db/base/5
	postgres_queries
	backup 32
	EXPECTED=neighbor:backup
}

# https://github.com/restic/restic/issues/4465
sqlite_and_backup()
{
	limit . max 40M
	cached shop.db
	sqlite_queries
	backup 32
	EXPECTED=neighbor:backup
}

index_and_backup()
{
	leave_free 110
	cached index
	run db 'exec use-pages uniform map-random index 100/s'
	backup 32
	EXPECTED=neighbor:backup
}

# The log exists already. New blocks of the disk's image would be charged to their writer.
fio_and_log_writer()
{
	set_delay 0
	workload write written 1048576 176
	sync
	vmtouch -qe written
	limit . max 160M
	cached index
	fio_reads db index
	run logs 'for ((i = 0; ; i = (i + 16) % 176)); do
		dd if=/dev/zero of=written bs=1M seek=$i count=16 conv=notrunc,fsync
		sleep 1
	done'
	EXPECTED=neighbor:logs
}

scans_in_its_cgroup()
{
	limit db max 36M
	cached shop.db
	sqlite_queries
	run db 'for ((i = 0; ; i += 16)); do dd if=archive of=/dev/null bs=1M skip=$i count=16; sleep 1; done'
	EXPECTED=neighbor:dd
}

# https://github.com/moby/moby/issues/49801
postgres_limit()
{
	limit db max 20M
	cached db/base/5
	postgres_queries
	EXPECTED=limit
}

# https://github.com/neondatabase/neon/issues/5444
sqlite_memory_high()
{
	limit db high 10M
	cached shop.db
	sqlite_queries
	EXPECTED=limit
}

# https://github.com/lxc/lxc/issues/4122
skewed_reads_limit()
{
	limit db max 8M
	cached index
	run db 'exec use-pages zipf read-random index 200/s'
	EXPECTED=limit
}

# https://github.com/neondatabase/autoscaling/issues/44
heap_above_memory_high()
{
	limit db high 16M
	run db 'exec python3 -c "
import time
heap = bytearray(b\"x\") * (14 << 20)
while True:
	bytearray(b\"x\") * (1 << 20)
	time.sleep(0.1)"'
	EXPECTED=limit
}

two_under_one_limit()
{
	limit . max 24M
	cached index
	run web 'cat other >/dev/null'
	sleep 5
	run db 'exec use-pages uniform read-random index 100/s'
	run web 'exec use-pages uniform read-random other 100/s'
	EXPECTED=limit
}

small_machine()
{
	leave_free 60
	cached large
	run db 'exec use-pages uniform read-random large 150/s'
	run web 'exec use-pages uniform read-random archive-part 2000/s'
	SETTLE=60
	EXPECTED=machine
}

cron_drops_caches()
{
	postgres_queries
	run cron 'while sleep 4; do echo 1 >/proc/sys/vm/drop_caches; done'
	EXPECTED=dropped:cron
}

# https://github.com/restic/restic/issues/666
backup_drops_database()
{
	sqlite_queries
	run backup 'while sleep 4; do dd if=shop.db of=/dev/null bs=1M iflag=nocache; done'
	EXPECTED=dropped:backup
}

# https://github.com/openstreetmap/operations/issues/92
postgres_restart()
{
	postgres_queries
	SETTLE=0
	EXPECTED=cold
}

# https://github.com/hoytech/vmtouch/issues/63
index_restart()
{
	run db 'exec use-pages uniform map-random large 100/s'
	SETTLE=1
	EXPECTED=cold
}

# https://github.com/arvidn/libtorrent/issues/7405
index_readahead()
{
	read_ahead 2048
	echo "$(mountpoint -d .) rbps=$((50 << 20))" >"$TOP/io.max"
	limit db max 32M
	mapped_index large 50
	EXPECTED=readahead
}

index_readahead_reopen()
{
	xargs kill <"$TOP/db/cgroup.procs"
	mapped_index large 50
}

bulk_writer()
{
	sysctl -q vm.dirty_bytes=$((32 << 20))
	limit copy max max
	echo "$(mountpoint -d .) wbps=$((4 << 20))" >"$TOP/io.max"
	run db 'exec fio --thread --name=log --filename=written.log --rw=write --bs=16k --size=32M \
		--invalidate=0 --time_based --runtime=9999 --rate=1500k'
	run copy 'exec fio --thread --name=copy --filename=written --rw=write --bs=1M --size=128M \
		--invalidate=0 --time_based --runtime=9999'
	EXPECTED=dirty:copy
}

# https://github.com/dkolmakov/hm/issues/45
sqlite_commits()
{
	commits
	OPTIONS='--cgroup /shop/db'
	EXPECTED=sync
}

git_status_limit()
{
	set_delay 20
	limit db high 26M
	run db 'while sleep 1; do git -C names -c core.preloadIndex=false status -s >/dev/null; done'
	EXPECTED=metadata
}

dead_disk()
{
	sqlite_queries
	sleep 2
	dmsetup --noudevsync --nolockfs suspend "$DEVICE"
	SETTLE=2
	EXPECTED=stalled
}

direct_reads()
{
	fio_reads db index --direct=1
	OPTIONS='--cgroup /shop/db'
	EXPECTED=not_cache
}

swapping()
{
	workload write written.swap 1048576 64
	chmod 600 written.swap
	mkswap -q written.swap
	swapon written.swap
	limit db max 24M
	run db 'exec python3 -c "
import random, time
heap = bytearray(b\"x\") * (40 << 20)
while True:
	heap[random.randrange(len(heap))] = 1
	time.sleep(0.01)"'
	EXPECTED=not_cache
}

limit_and_commits()
{
	limit db max 12M
	cached shop.db
	sqlite_queries
	commits
	OPTIONS='--cgroup /shop/db'
	EXPECTED='limit sync'
}

# https://github.com/jborg/attic/issues/252
dropped_and_direct()
{
	backup_drops_database
	fio_reads db index --direct=1 --rate_iops=30
	OPTIONS='--cgroup /shop/db'
	EXPECTED='dropped:backup not_cache'
}

# The healthy machines. A slow disk makes their workloads wait most of the time.

lone_backup()
{
	set_delay 100
	run backup 'tar cf /dev/zero large'
	SETTLE=1
}

second_backup()
{
	set_delay 0
	limit backup max 16M
	run backup 'tar cf /dev/zero large && touch written'
	until_true test -e written
	lone_backup
}

polite_backup()
{
	set_delay 100
	run backup 'dd if=large of=/dev/null bs=256k iflag=nocache'
	SETTLE=1
}

harmless_backup()
{
	vmtouch -qt db
	postgres_queries
	limit backup high 16M
	lone_backup
}

small_files_backup()
{
	limit backup max 8M
	run backup 'tar cf /dev/zero tree'
	SETTLE=1
}

cold_find()
{
	set_delay 50
	run cron 'find tree -ls'
	SETTLE=0
}

lone_writer()
{
	bulk_writer
	xargs kill <"$TOP/db/cgroup.procs"
	EXPECTED=
}

steady_commits()
{
	commits
}

steady_direct_io()
{
	fio_reads db index --direct=1
}

warm_git_status()
{
	run db 'while sleep 1; do git -C tree status -s >/dev/null; done'
}
