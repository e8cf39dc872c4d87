#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What can happen to a recording, and its bounds.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"
# shellcheck source=selftests/lib/containers.sh
. "$TEST_DIR/lib/containers.sh"

record()
{
	exec pagecachetop record "$@" 2>>said
}

sql()
{
	sqlite3 -readonly -cmd '.timeout 60000' "$@"
}

# has FILE N: the recorder has written interval N.
has()
{
	local last

	kill -0 "$RECORDER" || fail "the recorder has ended: $(<said)"
	last=$(sql "$1" 'SELECT max(id) FROM intervals' 2>/dev/null) && ((last >= $2))
}

newest()
{
	sql "$1" 'SELECT max(id) FROM intervals'
}

# two_more FILE: the second of them has all that was done up to now.
two_more()
{
	await has "$1" $(($(newest "$1") + 2))
}

# start_recorder FILE OPTION...
start_recorder()
{
	local before=0

	[ ! -s "$1" ] || before=$(newest "$1")
	start record "$@" -d 0.2
	RECORDER=$!
	await is_counting
	await has "$1" $((before + 1))
}

stop_recorder()
{
	local status=0

	kill -TERM $!
	wait $! || status=$?
	assert_eq "${1-0}" $status "the recorder's status, after: $(<said)"
}

# lookups RECORDING FILE
lookups()
{
	pagecachetop file --from "$1" --path "$2" --sum -J 2>/dev/null | jq .total.lookups
}

is_sound()
{
	assert_eq ok "$(sql "$1" 'PRAGMA integrity_check')" "integrity"
}

as_nobody()
{
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# The shutdown throws away all that the filesystem has not written, as a power cut does.
a_power_cut_loses_nothing_that_was_written_and_leaves_a_gap()
{
	local device db

	scratch_mount ext4
	device=$(findmnt -no SOURCE "$SCRATCH")
	db=$SCRATCH/db
	make_file file 17
	start_recorder "$db"
	assert_eq 600 "$(stat -c %a "$db" "$db"-* | sort -u)" modes
	cat file >/dev/null
	two_more "$db"
	assert_eq 17 "$(lookups "$db" file)" "lookups, while it is written"
	assert_eq "" "$(pagecachetop process --from "$db" --sum --format csv -o added,dirtied,pid |
		grep -E "^[1-9].*,$!\$|,[1-9][0-9]*,$!\$")" "its own writes"

	xfs_io -x -c shutdown "$SCRATCH"
	kill -KILL $!
	wait $! || :
	# A loop device would go with its last user.
	exec {fd}<"$device"
	umount "$SCRATCH"
	mount "$device" "$SCRATCH"
	exec {fd}<&-
	assert_eq 17 "$(lookups "$db" file)" "lookups after the cut"

	cat file >/dev/null
	start_recorder "$db"
	cat file >/dev/null
	stop_recorder
	is_sound "$db"
	assert_eq 34 "$(lookups "$db" file)" "lookups of both runs"
	assert_eq 1 "$(pagecachetop file --from "$db" -J --path file 2>told | jq -s 'map(select(.gap > 0)) | length')" gaps
	assert_match "a gap: nothing was recorded from" "$(<told)"
}

a_copy_opens_for_anyone_in_a_directory_that_is_read_only()
{
	local copy

	make_file file 5
	mkdir -m 755 copies copies/{main,logged,all,closed}
	start_recorder db
	cat file >/dev/null
	two_more db
	# A reader holds the newest intervals back in the log.
	coproc READER { sql db; }
	echo "BEGIN; SELECT count(*) FROM intervals;" >&"${READER[1]}"
	read -r -u "${READER[0]}"
	cat file >/dev/null
	two_more db
	kill -KILL "$RECORDER"
	wait "$RECORDER" || :
	cp db db-wal copies/logged
	cp db db-wal db-shm copies/all
	echo .quit >&"${READER[1]}"
	wait "$READER_PID" || :
	pagecachetop record db -n 1 -d 0.1
	start record db -d 3600
	await is_counting
	cp db copies/main
	stop_recorder
	cp db* copies/closed
	assert_eq db "$(ls copies/closed)" "files after a clean end"

	chmod a+r copies/*/*
	cp "$PAGECACHETOP" tool
	rmmod pagecache_trace
	for copy in copies/*; do
		assert_eq 10 "$(as_nobody ./tool file --from "$copy/db" --path file --sum -J | jq .total.lookups)" \
			"lookups in $copy"
	done
	as_nobody sqlite3 copies/closed/db 'SELECT count(*) FROM deeds'
}

# refused FILE REGEX
refused()
{
	local before status=0

	before=$(cksum "$1"*)
	pagecachetop record "$1" -n 1 -d 0.1 2>told || status=$?
	assert_eq 3 $status "status for $1"
	assert_match "$2" "$(<told)"
	assert_eq "$before" "$(cksum "$1"*)" "the files"
}

a_second_recorder_and_files_that_are_not_ours_are_refused()
{
	start record db -d 3600
	await is_counting
	refused db "another recorder is writing 'db'"
	stop_recorder
	sqlite3 db 'PRAGMA user_version = 99'
	refused db "of version 99, and newer than this tool"
	sqlite3 theirs 'PRAGMA journal_mode = WAL; PRAGMA user_version = 1; CREATE TABLE intervals (id)'
	refused theirs "is not a recording"
	echo notes >text
	refused text "is not a recording"
	# As mktemp(1) leaves it.
	: >empty
	pagecachetop record empty -n 1 -d 0.1
	assert_eq "600 1" "$(stat -c %a empty) $(newest empty)"
}

a_full_disk_is_a_gap()
{
	mkdir disk
	mount -t tmpfs -o size=1M disk disk
	make_file file 3
	start_recorder disk/db
	cat file >/dev/null
	two_more disk/db
	cat /dev/zero >disk/filler || :
	await churn_until grep -q "cannot write 'disk/db': .*full.*; the recording has a gap" said
	assert_eq 3 "$(lookups disk/db file)" "lookups on the full disk"
	rm disk/filler
	await has_line said "'disk/db' can be written again; it lacks [0-9]+ interval"
	stop_recorder 3
	is_sound disk/db
	assert_eq true "$(pagecachetop --from disk/db --sum -J | jq '.gap > 0')" "a gap"
}

# Uses 50 files with new and long names, and then runs a command.
churn_until()
{
	local i name

	printf -v name %0240d $((++CHURNED))
	mkdir -p churn
	for i in {1..50}; do
		echo >"churn/$name.$i"
	done
	"$@"
}

# has_turned_over BYTES N: it must be within that size, and has dropped the intervals up to N.
has_turned_over()
{
	local size

	size=$(($(stat -c %s db db-wal db-shm | paste -sd+)))
	((size <= $1)) || fail "$size bytes: $(ls -l db*)"
	(($(sql db 'SELECT min(id) FROM intervals') > $2))
}

the_oldest_go_to_keep_the_size_and_the_age()
{
	start_recorder db --max-size 768K
	await churn_until has_turned_over $((768 << 10)) 3
	stop_recorder
	pagecachetop --from db --sum >/dev/null

	start_recorder db --max-size 512K
	has_turned_over $((512 << 10)) 3
	stop_recorder
	is_sound db

	start_recorder db --keep 1s
	await has_no_churn
	stop_recorder
	assert_eq 0 "$(sql db 'SELECT count(*) FROM intervals WHERE time < (SELECT max(time) - 1010 FROM intervals)')" \
		"intervals that are too old"
	pagecachetop --from db --sum >/dev/null
}

has_no_churn()
{
	rm -rf churn
	[ "$(sql db "SELECT count(*) FROM paths WHERE path LIKE '%/churn/%'")" = 0 ]
}

a_clock_that_steps_loses_nothing()
{
	[ -n "${PAGECACHE_TEST_GUEST-}" ] || skip "it sets the clock"
	make_file file 4
	start_recorder db --keep 30m
	cat file >/dev/null
	two_more db
	date -s '30 days'
	two_more db
	stop_recorder
	date -s '30 days'
	start_recorder db --keep 30m
	date -s '-60 days -1 hour'
	two_more db
	cat file >/dev/null
	two_more db
	stop_recorder
	date -s '1 hour'
	assert_match "the clock has stepped back from .*; the recording goes on" "$(<said)"
	assert_eq 8 "$(lookups db file)" lookups
	pagecachetop --from db --path file --sum -J --until '30m ago' >report
	assert_eq 4 "$(jq .total.lookups report)" "lookups after the step"
}

a_removed_file_is_followed_by_a_new_one()
{
	make_file file 6
	start_recorder db
	rm db db-*
	await has_line said "'db' was removed or replaced; the recording goes on in a new file"
	await has db 1
	cat file >/dev/null
	stop_recorder
	assert_eq 6 "$(lookups db file)" lookups
}

# A replay that waits for the thaw never ends, and the harness reports that.
a_frozen_filesystem_can_be_read()
{
	local state got=

	scratch_mount ext4
	make_file file 7
	start_recorder "$SCRATCH/db"
	cat file >/dev/null
	stop_recorder
	start record "$SCRATCH/db" -d 3600
	await is_counting
	for state in running crashed "without its index" closed; do
		case $state in
		crashed) kill -KILL $! && { wait $! || :; } ;;
		without*) rm "$SCRATCH/db-shm" ;;
		closed) pagecachetop record "$SCRATCH/db" -n 1 -d 0.1 ;;
		esac
		fsfreeze --freeze "$SCRATCH"
		got=$(lookups "$SCRATCH/db" file) || :
		fsfreeze --unfreeze "$SCRATCH"
		assert_eq 7 "$got" "lookups in a recording that is $state"
	done
}

a_refused_recorder_leaves_no_files()
{
	local size name status

	# Too small for the new file, and then for its log.
	mkdir disk
	for size in 8K 40K; do
		mount -t tmpfs -o size=$size disk disk
		status=0
		pagecachetop record disk/db -n 1 -d 0.1 || status=$?
		assert_eq "3 " "$status $(ls -A disk)" "the status and the files, on a disk of $size"
		umount disk
	done

	pagecachetop record disk/old -n 1 -d 0.1
	# The module takes only so many views, and the recorder finds that out last.
	for _ in {1..8}; do
		start pagecachetop -b -d 3600 --table-size 64K >/dev/null
		await is_counting
	done
	for name in old new; do
		status=0
		pagecachetop record disk/$name -n 1 -d 0.1 2>told || status=$?
		assert_match "top views are running already" "$(<told)"
		assert_eq "3 old" "$status $(ls -A disk)" "the status and the files"
	done
}

an_upgrade_that_has_no_room_waits_for_the_next_start()
{
	mkdir disk
	mount -t tmpfs -o size=1M disk disk
	{
		sed '/^-- Version 1 ends/q' "$SOURCE_DIR/tools/source/recording/schema.sql"
		echo "PRAGMA user_version = 1; CREATE TABLE ballast AS SELECT zeroblob(400000)"
	} | sqlite3 disk/db
	pagecachetop record disk/db -n 1 -d 0.1 2>told
	assert_match "cannot add checksums to 'disk/db': that needs free space" "$(<told)"
	mount -o remount,size=4M disk
	pagecachetop record disk/db -n 1 -d 0.1
	assert_eq "2 16" "$(newest disk/db) $(sql disk/db '.filectrl reserve_bytes')" \
		"intervals, and bytes for a checksum"
}

run_cases a_power_cut_loses_nothing_that_was_written_and_leaves_a_gap \
	a_copy_opens_for_anyone_in_a_directory_that_is_read_only \
	a_second_recorder_and_files_that_are_not_ours_are_refused a_full_disk_is_a_gap \
	the_oldest_go_to_keep_the_size_and_the_age a_clock_that_steps_loses_nothing \
	a_removed_file_is_followed_by_a_new_one a_frozen_filesystem_can_be_read \
	a_refused_recorder_leaves_no_files an_upgrade_that_has_no_room_waits_for_the_next_start
