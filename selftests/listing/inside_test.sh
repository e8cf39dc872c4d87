#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Dentries, slab, NUMA nodes and folio sizes, against the kernel's own figures.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"

CGROUP=/sys/fs/cgroup/pagecache-names

# is_near EXPECTED ACTUAL: within 2%.
is_near()
{
	echo "expected $1, got $2" >difference
	((50 * ($1 > $2 ? $1 - $2 : $2 - $1) <= $1))
}

kernel_slab()
{
	awk '$1 == "slab_reclaimable" { print $2 }' $CGROUP/memory.stat
}

has_slab()
{
	(($(kernel_slab) >= $1))
}

# slab_agrees COMMAND...
slab_agrees()
{
	is_near "$(kernel_slab)" "$(pagecachetop "$@" --by cgroup --cgroup $CGROUP -J -o slab | jq '.rows[0].slab // 0')"
}

negative_dentries_are_found_in_their_directory_and_cgroup()
{
	local i

	scratch_mount ext4
	mkdir -p "$SCRATCH"/{probed/below,other} $CGROUP
	touch "$SCRATCH"/probed/{a,b} "$SCRATCH/other/c"
	(
		echo 0 >$CGROUP/cgroup.procs
		for ((i = 0; i < 5000; i++)); do
			[ ! -e "$SCRATCH/probed/none-$i" ]
		done
	)
	assert_eq "5003 5000 $SCRATCH/probed 1 0 $SCRATCH/other" "$(pagecachetop ls --dentries \
		--noheadings -o dentries,negative,dir "$SCRATCH"/{probed,other,probed/below} | xargs)"
	assert_eq "$SCRATCH/probed" "$(pagecachetop ls --dentries -J --sort negative |
		jq -r --arg dir "$SCRATCH/probed" '.rows[] | select(.negative == 5000).dir')"
	# The kernel brings memory.stat up to date within two seconds.
	await has_slab $((5000 * 192))
	AWAIT_SHOW=difference await slab_agrees ls
	AWAIT_SHOW=difference await slab_agrees cgroup -n 1 -d 0.1 --depth 1
	rmdir $CGROUP
}

the_machine_has_as_many_dentries_as_the_kernel_says()
{
	local i

	scratch_mount ext4
	for ((i = 0; i < 10000; i++)); do
		[ ! -e "$SCRATCH/none-$i" ]
	done
	pagecachetop ls --dentries -J --limit 1 >report
	is_near "$(cut -f1 /proc/sys/fs/dentry-state)" "$(jq .total.dentries report)" || fail "$(<difference)"
	is_near "$(awk '$1 == "SReclaimable:" { print $2 * 1024 }' /proc/meminfo)" \
		"$(pagecachetop ls --by mount -J | jq .total.kernel_slab)" || fail "slab: $(<difference)"
}

# With one node, that has all. "make test-numa" has two.
each_node_has_the_pages_of_its_meminfo()
{
	local dir node

	scratch_mount ext4
	make_file "$SCRATCH/file" $(((96 << 20) / PAGE_BYTES))
	echo +cpuset >${CGROUP%/*}/cgroup.subtree_control
	for dir in /sys/devices/system/node/node[0-9]*; do
		node=${dir##*node}
		mkdir $CGROUP-"$node"
		echo "$node" >$CGROUP-"$node"/cpuset.mems
		(echo 0 >$CGROUP-"$node"/cgroup.procs && head -c $((node ? 96 : 16))M "$SCRATCH/file" >/dev/null)
		rmdir $CGROUP-"$node"
	done
	assert_eq "$node" "$(pagecachetop ls --noheadings -o node "$SCRATCH/file" | xargs)"
	pagecachetop ls --by node -J >/dev/null
	pagecachetop ls --by node -J >report
	echo 1 >/proc/sys/vm/stat_refresh
	for dir in /sys/devices/system/node/node[0-9]*; do
		is_near "$(awk '$3 == "FilePages:" { print $4 * 1024 }' "$dir/meminfo")" \
			"$(jq ".rows[] | select(.node == ${dir##*node}).cached" report)" || fail "$dir: $(<difference)"
	done
}

# A write through a mapping dirties a whole folio.
folio_size_explains_what_a_small_write_dirties()
{
	scratch_mount xfs
	dd if=/dev/zero of="$SCRATCH/file" bs=64k count=64 conv=fsync status=none
	echo 0 >page
	use-pages "$PWD/page" map-write "$SCRATCH/file" 1
	pagecachetop ls -J -o folio_size,dirty "$SCRATCH/file" >report
	assert_eq "$(jq .rows[0].dirty report)" "$(jq .rows[0].folio_size report)"
}

run_cases negative_dentries_are_found_in_their_directory_and_cgroup \
	the_machine_has_as_many_dentries_as_the_kernel_says each_node_has_the_pages_of_its_meminfo \
	folio_size_explains_what_a_small_write_dirties
