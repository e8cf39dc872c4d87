#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A replay against the live views that watched the same work. selftests/golden has more of replays.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"
# shellcheck source=selftests/lib/containers.sh
. "$TEST_DIR/lib/containers.sh"

TOP=$CGROUPS/pagecache-replay

setup()
{
	scratch_mount ext4
	remove_cgroups
	echo +memory >$CGROUPS/cgroup.subtree_control
	mkdir $TOP
	echo +memory >$TOP/cgroup.subtree_control
	mkdir $TOP/{db,backup}
}

remove_cgroups()
{
	find $TOP -depth -type d -delete 2>/dev/null || :
}

# run_in CGROUP COMMAND...
run_in()
(
	echo 0 >"$TOP/$1/cgroup.procs"
	exec "${@:2}"
)

read_file()
{
	dd if="$1" of=/dev/null bs=64K status=none "${@:2}"
}

# A report without what tells when and where it was made, and with its rows in one order.
plain()
{
	jq -S '{rows: (.rows | map(del(.time, .host)) | sort), total, complete}' "$@"
}

# same LIVE VIEW OPTION...: the report in that file is what the recording gives.
same()
{
	pagecachetop "${@:2}" --from db -J >replayed
	jq -e '.rows[0]' "$1" >/dev/null || fail "the live ${*:2} has no row"
	diff <(plain "$1") <(plain replayed) || fail "the replay of ${*:2} differs"
}

every_view_gives_the_rows_that_it_gave_live()
{
	local odd=$'odd \e[2J\xff\\x0a' n=0 view
	local -a views

	setup
	# Not the whole mount: the filesystem uses its own metadata when it likes.
	SCRATCH+=/work
	mkdir -p "$SCRATCH/dir"
	make_file "$SCRATCH/dir/table" 300
	make_file "$SCRATCH/$odd" 7
	make_file "$SCRATCH/doomed" 5
	make_file "$SCRATCH/archive" 6000
	ln "$SCRATCH/dir/table" "$SCRATCH/link"
	echo 8M >$TOP/backup/memory.max
	views=("file --path $SCRATCH --output-all" "file --by dir --path $SCRATCH -o +waited,size"
		"process --cgroup ${TOP#"$CGROUPS"} -o +waited,cgroup,added"
		"cgroup --cgroup $TOP -o lookups,added,lost,waited,procs,files,cgroup"
		"wait --path $SCRATCH -o +cgroup" "eviction --cgroup $TOP/backup --path $SCRATCH -o +pid")

	watch_to /dev/null record db --rows 100000
	for view in "${views[@]}"; do
		# shellcheck disable=SC2086 # options
		watch_to "live.$((n++))" $view -J
	done
	run_in db dd if="$SCRATCH/dir/table" of="$SCRATCH/copy" bs=64K conv=fsync status=none
	run_in db cksum "$SCRATCH/link" "$SCRATCH/$odd" "$SCRATCH/doomed"
	run_in db rm "$SCRATCH/doomed"
	run_in backup cksum "$SCRATCH/archive"
	finish
	rm -r "${SCRATCH:?}"/*
	remove_cgroups
	rmmod pagecache_trace

	n=0
	for view in "${views[@]}"; do
		# shellcheck disable=SC2086 # options
		same "live.$((n++))" $view
	done
	assert_eq "limit ${TOP#"$CGROUPS"}/backup cksum" \
		"$(jq -r '.suspects[0] | "\(.cause) \(.limit) \(.processes[0].command)"' replayed)"
}

# 12 processes read 30 files each: 360 pairs, and as many again of their programs.
a_cut_interval_keeps_the_sums_of_files_and_of_processes()
{
	local i status=0

	setup
	for i in {1..30}; do
		head -c $((i * PAGE_BYTES)) /dev/zero >"$SCRATCH/$i"
	done
	watch_to /dev/null record db --rows 60 --path "$SCRATCH"
	watch_to files file -J --path "$SCRATCH" -o lookups,hits,cached,file
	watch_to processes process -J --path "$SCRATCH" -o pid,lookups,hits,command
	for i in {1..12}; do
		cksum "$SCRATCH"/* >/dev/null
	done
	finish

	assert_eq 1 "$(sqlite3 db 'SELECT is_cut FROM intervals')"
	(($(sqlite3 db 'SELECT count(*) FROM uses') <= 60)) || fail "it has too many rows"
	assert_eq $((12 * 465)) "$(sqlite3 db 'SELECT sum(lookups) FROM deeds')" lookups
	same files file -o lookups,hits,cached,file
	same processes process -o pid,lookups,hits,command
	i=$(jq '.rows[5].pid' processes)
	assert_eq 465 "$(pagecachetop file --from db -J -p "$i" | jq .total.lookups)" "lookups of one process"
	assert_eq 360 "$(pagecachetop process --from db -J --path "$SCRATCH/30" | jq .total.lookups)" "of one file"
	pagecachetop file --from db -p "$i" --path "$SCRATCH/1" 2>said || status=$?
	assert_eq 3 $status "status with both filters"
	assert_match "pages are left out that the filter may cover" "$(<said)"
}

children_are_those_that_a_process_had_then()
{
	local parent

	setup
	make_file "$SCRATCH/in" 11
	make_file "$SCRATCH/out" 13
	watch_to /dev/null record db --rows 100000
	# The process between them reads nothing, and all have ended before they are recorded.
	( (read_file "$SCRATCH/in" && :) && :) &
	parent=$!
	wait $parent
	read_file "$SCRATCH/out"
	finish
	pagecachetop file --from db -J -p $parent --children --path "$SCRATCH" >report
	assert_eq "$SCRATCH/in=11" "$(pages report .file lookups)"
}

# The files past the 500 largest are added up.
ls_shows_what_was_cached()
{
	local options status=0 i

	setup
	mkdir "$SCRATCH/small"
	make_file "$SCRATCH/table" 40
	make_file "$SCRATCH/gone" 9
	run_in db cksum "$SCRATCH/table"
	exec {fd}<"$SCRATCH/gone"
	run_in backup cksum "$SCRATCH/gone"
	rm "$SCRATCH/gone"
	(
		echo 0 >$TOP/db/cgroup.procs
		for i in {1..520}; do
			echo >"$SCRATCH/small/$i"
		done
	)
	sync
	pagecachetop record db -n 1 -d 0.1 --path "$SCRATCH"

	for options in "--by cgroup -o +dirty,mapped" "--by mount" "--by dir --depth 0" "--deleted -o +ino,charged_to" \
		"--cgroup $TOP/db --limit 1"; do
		# shellcheck disable=SC2086 # options
		pagecachetop ls -J $options "$SCRATCH" | jq 'del(.total.groups)' >live
		# shellcheck disable=SC2086 # options
		pagecachetop ls -J $options --from db "$SCRATCH" | jq 'del(.total.groups)' >replayed
		diff <(plain live) <(plain replayed) || fail "ls $options differs"
	done
	exec {fd}<&-
	assert_match "^$((22 * PAGE_BYTES)),22,.*smaller files of $SCRATCH" \
		"$(pagecachetop ls --from db --format csv -o cached,files,file)"
	pagecachetop ls --from db "$SCRATCH/small" 2>said || status=$?
	assert_eq 3 $status "status for a part of the mount"
	assert_match "more may have been cached in files whose names were not recorded" "$(<said)"
}

# Each is a literal block of the manual that starts with SELECT.
the_queries_of_the_manual_answer()
{
	local n

	setup
	make_file "$SCRATCH/table" 300
	make_file "$SCRATCH/archive" 6000
	echo 16M >$TOP/memory.max
	watch_to /dev/null record db --cgroup $TOP --path "$SCRATCH"
	run_in db cksum "$SCRATCH/table"
	run_in backup cksum "$SCRATCH/archive"
	finish
	awk '/^    SELECT/ { out = "query." ++n } !/^    / { out = "" } out { print >out }' \
		"$SOURCE_DIR/Documentation/guide/recording.rst"
	for n in 1 2 3; do
		sqlite3 -readonly db <query.$n >answer.$n
	done
	assert_match "^[-0-9]+ [0-9:]+\\|[0-9.]+\\|$SCRATCH/archive\$" "$(<answer.1)"
	assert_match "^cksum\\|${TOP#"$CGROUPS"}/backup\\|limit\\|[1-9]" "$(<answer.2)"
	assert_match "\\|$SCRATCH/archive\\|[1-9]" "$(<answer.3)"
}

trap remove_cgroups EXIT
run_cases every_view_gives_the_rows_that_it_gave_live a_cut_interval_keeps_the_sums_of_files_and_of_processes \
	children_are_those_that_a_process_had_then ls_shows_what_was_cached the_queries_of_the_manual_answer
