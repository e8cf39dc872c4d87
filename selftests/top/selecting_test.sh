#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Filters that repeat, --children, directories and mounts as rows, cmdline and time.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"
# shellcheck source=selftests/lib/containers.sh
. "$TEST_DIR/lib/containers.sh"

NAME='.file | sub(".*/"; "")'

# Each file is cached, and has as many pages as its name says.
make_tree()
{
	local file

	mkdir -p a/deep/er b c
	for file in a/1 a/2 a/deep/er/4 b/8 c/16; do
		head -c $((${file##*/} * PAGE_BYTES)) /dev/zero | tr '\0' x >$file
	done
}

# reader FIFO FILE: a process that holds the file, and reads all of it when it is told to.
reader()
{
	exec 3<"$2"
	echo >"$1.ready"
	read -r _ <"$1"
	read -r _ <&3 || echo >"$1.done"
}

# The same, two generations down.
family()
{
	( (reader "$@"; :); : ) &
	wait
}

# start_reader FUNCTION NAME FILE
start_reader()
{
	mkfifo "$2"
	start "$1" "$2" "$3"
	await test -e "$2.ready"
}

tell()
{
	local name

	for name; do
		echo >"$name"
		await test -e "$name.done"
	done
}

paths_add_up()
{
	make_tree
	watch_to files file -J --path a --path b/8 --path a/deep
	cat a/[12] a/deep/er/4 b/8 c/16 >/dev/null
	finish
	assert_eq "1=1 2=2 4=4 8=8" "$(pages files "$NAME" lookups)"
	assert_eq $((15 * PAGE_BYTES)) \
		"$(pagecachetop baseline -J --path a --path b --path a/deep -- true | jq .initial)"
}

processes_add_up_and_have_children()
{
	local first second parent

	scratch_mount ext4
	cd "$SCRATCH"
	make_tree
	start_reader reader first a/2
	first=$!
	start_reader reader second b/8
	second=$!
	start_reader family third a/deep/er/4
	parent=$!
	start_reader reader stranger c/16

	pagecachetop ls -J -p "$first" -p "$second" -p "$parent" a b c >listed
	assert_eq "2=2 8=8" "$(pages listed "$NAME" cached)"
	pagecachetop ls -J -p "$first" -p "$parent" --children a b c >listed
	assert_eq "2=2 4=4" "$(pages listed "$NAME" cached)"

	watch_to alone file -J -p "$first" -p "$second" -p "$parent" --path a --path c
	watch_to families file -J -p "$second" -p "$parent" --children --path a --path b --path c
	watch_to sized size -J --at 1M -p "$second" -p "$parent" --children --path a --path b --path c
	tell first second third stranger
	finish
	assert_eq "2=2" "$(pages alone "$NAME" lookups)"
	assert_eq "4=4 8=8" "$(pages families "$NAME" lookups)"
	assert_eq $((12 * PAGE_BYTES)) "$(jq .total.touched sized)"
}

directories_and_mounts_add_up()
{
	local dir=".dir | ltrimstr(\"$PWD\")"

	make_tree
	mount -t tmpfs other c
	cp b/8 c/8
	ln a/2 b/link
	watch_to dirs file -J --by dir --path .
	watch_to shallow file -J --by dir --depth 1 --path .
	watch_to mounts file -J --by mount --path a --path c
	cat a/[12] a/deep/er/4 b/link c/8 >/dev/null
	finish
	assert_eq "/a/deep/er=4 /a=3 /b=2 /c=8" "$(pages dirs "$dir" lookups)"
	assert_eq "/a=7 /b=2 /c=8" "$(pages shallow "$dir" lookups)"
	assert_eq "$PWD/c=8 $PWD=7" "$(pages mounts .mount lookups)"
	jq -e '([.rows[].cached] | add) == .total.cached' dirs
}

rows_have_arguments_and_a_time()
{
	local before=$EPOCHSECONDS pid

	make_tree
	mkfifo hold
	watch_to processes process -J -o pid,time,cmdline,lookups --path a
	start cat a/2 hold $'odd \e name' >seen
	pid=$!
	await test -s seen
	finish
	assert_eq $'cat a/2 hold odd \e name' "$(jq -r ".rows[] | select(.pid == $pid).cmdline" processes)"
	jq -e ".time >= $before and .time < $EPOCHSECONDS + 1 and [.rows[].time] == [.time]" processes
}

with_no_cgroup_mounted_the_total_cached_is_unknown()
{
	local by

	make_tree
	for by in cgroup unit; do
		# shellcheck disable=SC2016 # for the inner shell
		unshare --mount sh -c 'umount --lazy --all --types cgroup,cgroup2 && exec "$@"' - \
			pagecachetop cgroup --by $by -J --output-file report -- cat c/16 >/dev/null
		assert_eq '[true,[null],null]' \
			"$(jq -c '[.total.lookups >= 16, [.rows[].cached], .total.cached]' report)" "by $by"
	done
}

run_cases paths_add_up processes_add_up_and_have_children directories_and_mounts_add_up \
	rows_have_arguments_and_a_time with_no_cgroup_mounted_the_total_cached_is_unknown
