#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# perf script pagecachetop, live and from a recording.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"

BYTES=$((16 << 20))
PAGES=$((BYTES / PAGE_BYTES))

hide_symbols

# Reads $1 cold and warm, and drops it, each in a process with a name of its own.
make_work()
{
	local name

	for name in cold warm drop; do
		cp /bin/dd $name
	done
	# A file gets its name from a walk that finds it cached.
	cat >work <<-END
		./cold if="\$1" of=/dev/null bs=128K status=none
		./warm if="\$1" of=/dev/null bs=128K status=none
		echo "\$1" >$WALK_FILE
		./drop if="\$1" count=0 iflag=nocache status=none
	END
	# Bring in all that they need, so that they add nothing but the file.
	make_file warm-up 1
	sh work warm-up
}

# total REGEX N: cell N, added up over the rows of ./report whose name matches.
total()
{
	NAME="  $1\$" awk -v n="$2" '$0 ~ ENVIRON["NAME"] { sum += $n } END { print sum + 0 }' report
}

a_recording_is_reported_where_neither_module_nor_files_are()
{
	local file brief dev fd

	offer_perf_script
	make_work
	# No walk must come upon this file, however long the work takes.
	scratch_mount ext4
	make_file "$SCRATCH/brief" 256
	dev=$(findmnt --noheadings --output MAJ:MIN "$SCRATCH")
	brief=${dev// /},$(stat -c %i "$SCRATCH/brief")
	exec {fd}<"$SCRATCH/brief"
	umount --lazy "$SCRATCH"

	scratch_mount xfs
	file=$SCRATCH/$'caf\xc3\xa9\e[2J\xff'
	make_file "$file" $PAGES
	# The filter leaves out dump_summary, which on a slow machine would end a report midway.
	# "perf script record" crashes on that option, so this runs the script that it would.
	# shellcheck disable=SC2016 # for the inner shell
	sh "$PERF_EXEC_PATH/scripts/python/bin/pagecachetop-record" --filter 'error != 0' \
		-o perf.data sh -c '. ./work; printf "\\377" >/proc/$$/comm
		dd if="$2" of=/dev/null bs=1M status=none; : >"$2"' sh "$file" /dev/fd/$fd
	exec {fd}<&-
	umount "$SCRATCH"
	rmmod pagecache_trace

	perf script report pagecachetop file -i perf.data >table
	assert_match "^ *$((2 * PAGES)) +50.0% +0 +$BYTES +$BYTES +3  $SCRATCH/café"'\\033\[2J\\377$' \
		"$(<table)"
	assert_match "^ *256 +0.0% +- +$((256 * PAGE_BYTES)) +$((256 * PAGE_BYTES)) +2  $brief\$" \
		"$(<table)"
}

# With builtins alone: each program that polled would be a row, and push ours out of the 20.
reported()
{
	local cells reports=0 removed=0

	kill -0 $! || fail "perf has ended: $(<report)"
	while read -ra cells; do
		[ "${cells[2]-}" != activity ] || reports=$((reports + 1))
		[[ ${cells[5]-} != drop-* ]] || removed=$((removed + cells[3]))
	done <report
	((reports && removed == $1))
}

live()
{
	exec perf script pagecachetop "$1" >report 2>&1
}

# A report can come at any moment of the work, so the rows are added up over all reports.
the_live_report_comes_by_itself_and_ends_with_ctrl_c()
{
	local faults

	offer_perf_script
	make_work
	scratch_mount ext4
	make_file "$SCRATCH/file" $PAGES
	: >report
	start live process
	AWAIT_SHOW=report await reported 0
	sh work "$SCRATCH/file"
	AWAIT_SHOW=report await reported $BYTES
	kill -INT -- -$!
	wait $!

	assert_eq $BYTES "$(total 'cold-[0-9]+' 3)" "added by the cold read"
	assert_eq 0 "$(total 'warm-[0-9]+' 3)" "added by the warm read"
	assert_match '^ *[0-9]+ +100.0% +0 +0 +[0-9]+  warm-[0-9]+$' "$(<report)"
	# Each also faults its own program in: as "drop" does, give or take its layout in memory.
	faults=$(total 'drop-[0-9]+' 1)
	for name in cold warm; do
		(($(total "$name-[0-9]+" 1) >= PAGES && $(total "$name-[0-9]+" 1) < PAGES + 2 * faults)) ||
			fail "$name does not have $PAGES finds and its faults:"$'\n'"$(<report)"
	done
	await is_detached
}

is_detached()
{
	[ "$(</sys/module/pagecache_trace/refcnt)" = 0 ] && ! pgrep --pgroup $! >/dev/null
}

# The kernel tells of a loss with the next event on that CPU, and cat is the last to run on its own.
lost_events_are_an_error()
{
	local status=0 lost

	taskset -c 1 true 2>/dev/null || skip "there is no CPU 1"
	offer_perf_script
	make_file file $PAGES
	# It stops perf, its grandparent, so that the buffer must overflow. Then it lets perf catch up.
	cat >work <<-'END'
		perf=$(ps -o ppid= $PPID)
		kill -STOP $perf
		taskset -c 1 cat file file file file >/dev/null
		kill -CONT $perf
		for writes in {1..8}; do
			: >now
			until [ perf.data -nt now ] || ((SECONDS > 100)); do :; done
		done
	END
	taskset -c 0 perf script record pagecachetop -o perf.data -m 1 bash work
	perf script report pagecachetop process -i perf.data >table 2>errors || status=$?
	assert_eq 3 $status status
	mv table report
	lost=$(sed -nE 's/^pagecachetop: perf lost ([0-9]+) events.*/\1/p' errors | paste -sd+)
	((lost + $(total 'cat-[0-9]+' 1) >= 4 * PAGES)) || fail "some are missing: $(cat report errors)"
}

# perf does that only by chance, so this calls the script as perf would.
events_that_perf_wrote_twice_count_once()
{
	python3 - "$SOURCE_DIR/tools/perf/pagecachetop.py" >report <<-'END'
		import runpy, sys
		script = runpy.run_path(sys.argv.pop())
		for time, offset in (1, 0), (1, 1), (1, 0), (1, 1), (2, 1):
		    fields = dict(s_dev=1, i_ino=2, offset=offset, page=1, common_comm="cat")
		    sample = dict(sample=dict(time=time, pid=9, tid=9))
		    script["trace_unhandled"]("filemap__find_get_page", None, fields, sample)
		script["trace_end"]()
	END
	assert_eq 3 "$(total 0:1,2 1)" finds
}

a_wrong_view_and_a_missing_module_are_named()
{
	local status=0

	offer_perf_script
	perf script report pagecachetop cgroup 2>errors || status=$?
	assert_eq 2 $status status
	assert_match "no view 'cgroup'" "$(<errors)"

	rmmod pagecache_trace
	perf script record pagecachetop true 2>errors || status=$?
	assert_eq 3 $status status
	assert_match 'not loaded; run: sudo modprobe pagecache_trace$' "$(<errors)"
}

run_cases a_recording_is_reported_where_neither_module_nor_files_are \
	the_live_report_comes_by_itself_and_ends_with_ctrl_c \
	lost_events_are_an_error \
	events_that_perf_wrote_twice_count_once \
	a_wrong_view_and_a_missing_module_are_named
