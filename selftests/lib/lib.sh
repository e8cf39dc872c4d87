# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The one file that a shell test sources. The test then runs as root, in a private mount
# namespace, with the module loaded and the tool and helper programs on PATH.
# It defines a function for each case, and ends with "run_cases NAME...".

TEST_DIR=$(realpath "${0%/*}")

# shellcheck source=/dev/null
. "$TEST_DIR/lib/ktap_helpers.sh"

if [ "$EUID" != 0 ]; then
	ktap_print_header
	ktap_skip_all "must be run as root"
	exit "$KSFT_SKIP"
fi
if [ "${PAGECACHE_TEST_UNSHARED-}" != $$ ]; then
	PAGECACHE_TEST_UNSHARED=$$ exec unshare --mount bash "$0" "$@"
fi

export PAGECACHETOP=${PAGECACHETOP:-$TEST_DIR/pagecachetop}
export PAGECACHE_TRACE_KO=${PAGECACHE_TRACE_KO:-$TEST_DIR/pagecache_trace.ko}
export SOURCE_DIR=$TEST_DIR/source # has tools/{perf,monitoring,packaging} and Documentation
export TRACEFS=/sys/kernel/tracing
export WALK_FS=$TRACEFS/objects/mm/pages/walk-fs
export WALK_FILE=$TRACEFS/objects/mm/pages/walk-file
PAGE_BYTES=$(getconf PAGESIZE)
PATH=${PAGECACHETOP%/*}:$TEST_DIR/helpers:$PATH

MOUNT_POINTS=/run/pagecache-test
mkdir -p $MOUNT_POINTS
mount -t tmpfs -o mode=755 mount-points $MOUNT_POINTS || exit

fail()
{
	echo "$*" >&2
	exit "$KSFT_FAIL"
}

# skip REASON
skip()
{
	echo "$*" >$MOUNT_POINTS/skip
	exit "$KSFT_SKIP"
}

# assert_eq EXPECTED ACTUAL [WHAT]
assert_eq()
{
	[ "$1" = "$2" ] || fail "line ${BASH_LINENO[0]}: ${3:-value}: expected '$1', got '$2'"
}

# assert_match REGEX TEXT: some line of TEXT matches the extended REGEX.
assert_match()
{
	grep -qE -e "$1" <<<"$2" || fail "line ${BASH_LINENO[0]}: no match for '$1' in:"$'\n'"$2"
}

# scratch_mount TYPE: mount an empty ext4, xfs, btrfs or tmpfs on $SCRATCH, for this case.
scratch_mount()
{
	SCRATCH=$MOUNT_POINTS/case/$1.$((++scratch_count))
	mkdir "$SCRATCH"
	scratch "$1" "$SCRATCH"
}

# make_file PATH PAGES: on the disk, and not cached.
make_file()
{
	dd if=/dev/zero of="$1" bs=1M count=$(($2 * PAGE_BYTES)) iflag=count_bytes \
		conv=fsync status=none
	evict "$1"
}

# The kernel skips a page that is still held by the completion of its read or write.
evict()
{
	while :; do
		dd of="$1" count=0 oflag=nocache conv=notrunc,fdatasync status=none </dev/null
		[[ $(mincore_pages "$1") != 0 && $(stat -f -c %T "$1") =~ ^(ext|xfs|btrfs) ]] || break
	done
}

mincore_pages()
{
	fincore --raw --noheadings --output PAGES "$1"
}

# A case runs in a subshell under "set -e", in an empty directory on tmpfs.
run_case()
(
	set -eE
	trap 'echo "line $LINENO: status $? from: $BASH_COMMAND" >&2' ERR
	[ -d /sys/module/pagecache_trace ] || insmod "$PAGECACHE_TRACE_KO"
	cd $MOUNT_POINTS/case
	"$1"
)

# run_cases NAME...: a case's output is shown if it fails. $CASES picks some of them.
run_cases()
{
	local name status line

	# shellcheck disable=SC2086 # a list of names
	[ -z "${CASES-}" ] || set -- $CASES
	ktap_print_header
	ktap_set_plan $#
	mkdir $MOUNT_POINTS/case
	for name; do
		mount -t tmpfs -o mode=755 case $MOUNT_POINTS/case
		: >$MOUNT_POINTS/skip
		# Not in a condition, where bash would ignore the case's "set -e".
		run_case "$name" >$MOUNT_POINTS/output 2>&1
		status=$?
		umount --lazy $MOUNT_POINTS/case

		if [ $status = 0 ]; then
			ktap_test_pass "$name"
		elif [ $status = "$KSFT_SKIP" ] && [ -s $MOUNT_POINTS/skip ]; then
			ktap_print_msg "$name: $(<$MOUNT_POINTS/skip)"
			ktap_test_skip "$name"
		else
			while IFS= read -r line || [ -n "$line" ]; do
				echo "# $line"
			done <$MOUNT_POINTS/output
			ktap_test_fail "$name"
		fi
	done
	[ -d /sys/module/pagecache_trace ] || insmod "$PAGECACHE_TRACE_KO"
	ktap_finished
}
