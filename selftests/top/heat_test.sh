#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# map --heat, on a workload that sends nine of ten accesses to one MiB.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"

ACCESSES=20000
HOT=$((8 << 20))

# lay_out SIZE: a sparse file, and the pages to access in it.
lay_out()
{
	scratch_mount ext4
	truncate -s "$1" "$SCRATCH/file"
	awk -v count=$ACCESSES -v pages=$(($(stat -c %s "$SCRATCH/file") / PAGE_BYTES)) -v first=$((HOT / PAGE_BYTES)) \
		-v hot=$(((1 << 20) / PAGE_BYTES)) 'BEGIN {
		for (i = 0; i < count; i++)
			printf "%d\n", i % 10 ? first + rand() * hot : (first + hot + rand() * (pages - hot)) % pages
	}' >trace
}

# heat MODE [OPTION...]: sets $hot, the lookups in that MiB, and $all.
heat()
{
	pagecachetop map --heat -J --output-file report "${@:2}" "$SCRATCH/file" -- \
		use-pages "$PWD/trace" "$1" "$SCRATCH/file" $ACCESSES
	hot=$(jq "[.rows[] | select(.offset >= $HOT and .offset < $HOT + 1048576).lookups] | add" report)
	all=$(jq .total.lookups report)
}

expect_share()
{
	((100 * hot > 85 * all && 100 * hot < 95 * all)) || fail "$hot of $all lookups are hot"
}

reads_and_their_misses_are_exact()
{
	local size

	for size in 32M 1T; do
		lay_out $size
		heat read-random
		assert_eq "$((ACCESSES * 9 / 10)) $ACCESSES" "$hot $all"
		assert_eq "$(sort -u trace | wc -l)" "$(jq .total.misses report)"
		assert_eq "$(jq ".total.misses * $PAGE_BYTES" report)" "$(jq .total.cached report)"
	done
	pagecachetop map --heat "$SCRATCH/file" -- use-pages "$PWD/trace" read-random "$SCRATCH/file" $ACCESSES 2>picture
	assert_match '^ +0B 9[1-3.]+$' "$(<picture)"
}

accesses_through_a_mapping_get_their_share()
{
	local size

	for size in 32M 1T; do
		lay_out $size
		heat map-random
		expect_share
		cat <(head -c 32M "$SCRATCH/file") >/dev/null
		heat map-random --overhead 3%
		expect_share
	done
}

run_cases reads_and_their_misses_are_exact accesses_through_a_mapping_get_their_share
