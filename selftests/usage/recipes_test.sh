#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs the recipes of Documentation/guide/recipes.rst, as the page has them.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"

PAGE=$SOURCE_DIR/Documentation/guide/recipes.rst
PAGES=11

# For slow_the_disk(), while the modules are in sight.
modprobe -qa dm-mod dm-delay
hide_symbols

# A directory with a cached file of 11 pages and one of 1.
prepare()
{
	scratch_mount ext4
	export dir=$SCRATCH file=$SCRATCH/eleven HOME=$PWD
	head -c $((PAGES * PAGE_BYTES)) /dev/zero >"$file"
	echo >"$dir/one"
	sync "$file" "$dir/one"
	ino=$(stat -c %i "$file")
	dev=$(findmnt --noheadings --output MAJ:MIN "$dir")
	dev=${dev// /}
}

# Becomes the recipe that is named after the case.
recipe()
{
	awk -v name="recipe-${1//_/-}" '
		taking && /^[^ ]/ { exit }
		taking { print substr($0, 4) }
		$1 == ":name:" && $2 == name { taking = 1 }' "$PAGE" >recipe
	[ -s recipe ] || fail "the page has no recipe $1"
	exec sh -e recipe >output
}

run_recipe()
{
	prepare
	[ $# = 0 ] || "$@"
	(recipe "${FUNCNAME[1]}")
}

evict_file()
{
	evict "$file"
}

# assert_lines N REGEX
assert_lines()
{
	[ "$(grep -acE -e "$2" output)" = "$1" ] ||
		fail "line ${BASH_LINENO[0]}: not $1 of '$2' in:"$'\n'"$(tail -n 60 output)"
}

tracefs_list()
{
	run_recipe
	assert_lines 1 "^dump_inode: ino=$ino .* cached=$((PAGES * PAGE_BYTES)) .* file=$file\$"
	assert_lines 1 "^dump_summary: inodes=2 nrpages=$((PAGES + 1)) "
}

tracefs_misses()
{
	run_recipe evict_file
	assert_match " s_dev=$dev i_ino=$ino offset=0 page_not_found\$" "$(<output)"
	assert_lines 0 page_found
}

perf_record()
{
	local page size=$((PAGES * PAGE_BYTES))

	run_recipe
	# perf can write an event twice, as the manual says. Each line has its time, so no other repeats.
	sort -u -o output output
	page=" s_dev=$dev i_ino=$ino offset=[0-9]+"
	assert_lines $PAGES "^ +dd .* filemap:remove_from_page_cache:$page\$"
	assert_lines $PAGES "^ +cksum .* filemap:add_to_page_cache:$page\$"
	assert_lines $PAGES "^ +cksum .* filemap:find_get_page:$page page_(not_)?found\$"
	assert_lines 1 "find_get_page: s_dev=$dev i_ino=$ino offset=0 page_not_found\$"
	assert_lines 1 "mm:dump_inode: ino=$ino size=$size cached=$size age=[0-9]+ dirty=[0-7] dev=$dev file=$file\$"
	assert_lines 1 mm:dump_inode:
}

perf_script()
{
	offer_perf_script
	run_recipe evict_file
	assert_lines 1 "^ +$PAGES +0.0%( +$((PAGES * PAGE_BYTES))){2} +0 +1  $file\$"
}

trace_cmd()
{
	run_recipe
	assert_lines 1 "dump_inode: +ino=$ino .* file=$file\$"
	assert_eq $PAGES "$(awk -F 'len=' '/dump_pagecache_range/ { n += $2 } END { print n }' output)"
}

need_btf()
{
	[ -e /sys/kernel/btf/vmlinux ] || skip "bpftrace needs a kernel with CONFIG_DEBUG_INFO_BTF"
}

bpftrace_lookups()
{
	need_btf
	run_recipe
	assert_lines 1 "^@pages\\[cksum, $ino, 1\\]: $PAGES\$"
}

# An emulated disk is so quick that one fsync in a hundred is over before its caller sleeps.
slow_the_disk()
{
	local disk

	[ -n "${PAGECACHE_TEST_DISKS-}" ] || skip "it needs a disk of its own, to slow it down"
	disk=$(findmnt --noheadings --output SOURCE "$dir")
	umount "$dir"
	dmsetup --noudevsync create slow --table "0 $(blockdev --getsz "$disk") delay $disk 0 50"
	trap 'umount "$dir"; dmsetup --noudevsync remove --retry slow' EXIT
	dmsetup mknodes slow
	mount /dev/mapper/slow "$dir"
}

bpftrace_waits()
{
	need_btf
	run_recipe slow_the_disk
	assert_lines 1 '^@us\[dd, 5\]:'
}

# The last figure for the counters lies between $1 and $2.
counters_hold()
{
	local bytes

	bytes=$(awk '$1 == "@bytes[counter]:" { last = $2 } END { print last + 0 }' output)
	((bytes >= $1 && bytes <= $2))
}

bpftrace_memory()
{
	local tracer

	need_btf
	start recipe bpftrace_memory
	tracer=$!
	await has_line output '^[0-9:]{8}$'
	AWAIT_SHOW=output
	start pagecachetop -b -d 3600 --table-size 1M
	# Two tables, and a little for each CPU.
	await counters_hold $((2 << 20)) $((3 << 20))
	kill $!
	await counters_hold 0 0
	kill -INT -- -$tracer
}

RECIPES=(tracefs_list tracefs_misses perf_record perf_script trace_cmd bpftrace_lookups
	bpftrace_waits bpftrace_memory)

every_recipe_has_a_case()
{
	assert_eq "${RECIPES[*]//_/-}" "$(sed -n 's/^ *:name: recipe-//p' "$PAGE" | xargs)"
	assert_eq ${#RECIPES[@]} "$(grep -c 'code-block::' "$PAGE")"
}

run_cases every_recipe_has_a_case "${RECIPES[@]}"
