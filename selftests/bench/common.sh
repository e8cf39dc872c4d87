# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What a benchmark sources. It then runs in a private mount namespace, in an
# empty directory on tmpfs, with the tool and the helpers first on PATH.
set -euo pipefail
shopt -s inherit_errexit

[ "${BENCH_UNSHARED-}" = $$ ] || BENCH_UNSHARED=$$ exec unshare --mount "$0" "$@"

BUILD=${PAGECACHETOP_BUILD:-$(realpath "${0%/*}/../../build")}
PATH=$BUILD/tools:$BUILD/selftests/helpers:$PATH
# shellcheck disable=SC2034 # for the scripts that source this
PAGES=/sys/kernel/tracing/objects/mm/pages

die()
{
	echo "${0##*/}: $*" >&2
	exit 1
}

[ -d "$PAGES" ] || die "run this as root, with the module loaded"
# A clock that counts instructions leaps while the guest waits for a disk.
[ "${PAGECACHE_TEST_GUEST-}" != icount ] || echo 0 >/proc/sys/kernel/hung_task_timeout_secs
mkdir -p /run/pagecache-test
mount -t tmpfs bench /run/pagecache-test
cd /run/pagecache-test

# title TEXT
title()
{
	local unit=nanoseconds

	[ "${PAGECACHE_TEST_GUEST-}" != icount ] || unit=instructions
	echo "$1, Linux $(uname -r), in $unit"
}

# until_true COMMAND...: wait for up to ten minutes.
until_true()
{
	local deadline=$((SECONDS + 600))

	until "$@"; do
		[ $SECONDS -lt $deadline ] || die "waited in vain for: $*"
		sleep 0.5
	done
}

# start_view VIEW: one that counts by the time this returns, as $watcher.
start_view()
{
	pagecachetop "$1" -b >reports &
	watcher=$!
	until_true test -s reports
}

stop_watcher()
{
	kill -INT "$watcher"
	wait "$watcher" 2>/dev/null || true
	rm -f reports
}

# cost_of PID...: the share of a CPU that each uses over three minutes, and its peak memory.
cost_of()
{
	local -A ticks
	local pid

	for pid; do
		ticks[$pid]=$(awk '{ print $14 + $15 + $16 + $17 }' "/proc/$pid/stat")
	done
	sleep 180
	for pid; do
		awk -v before="${ticks[$pid]}" -v hertz="$(getconf CLK_TCK)" '
			FILENAME ~ /stat$/ { printf "%6.2f%% of a CPU,", ($14 + $15 + $16 + $17 - before) / hertz / 1.8 }
			$1 == "VmHWM:" { printf " %.0f MiB\n", $2 / 1024 }' "/proc/$pid/stat" "/proc/$pid/status"
	done
}

DEVICE=pagecache-bench

# make_device IMAGE: /dev/mapper/$DEVICE, whose delay can be set.
make_device()
{
	loop=$(losetup --find --show "$1")
	sectors=$(blockdev --getsz "$loop")
	dmsetup --noudevsync create $DEVICE --table "0 $sectors linear $loop 0"
	dmsetup mknodes $DEVICE
}

# set_delay MILLISECONDS
set_delay()
{
	dmsetup --noudevsync reload $DEVICE --table "0 $sectors delay $loop 0 $1"
	dmsetup --noudevsync resume $DEVICE
}

remove_device()
{
	dmsetup --noudevsync remove --retry $DEVICE
	losetup -d "$loop"
}
