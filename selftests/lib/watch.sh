# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For shell tests of programs that run beside the test. Source it after lib.sh.

# Only a guard against hangs.
AWAIT_SECONDS=${AWAIT_SECONDS:-500}

# Starting sleep(1) would take longer than the nap, and would read files.
exec {NEVER}<> <(:)

nap()
{
	read -r -t 0.1 -u "$NEVER" || :
}

# await COMMAND...: repeat it until it succeeds. $AWAIT_SHOW is a file that explains a failure.
await()
{
	local deadline=$((SECONDS + AWAIT_SECONDS))

	until "$@"; do
		[ $SECONDS -lt $deadline ] ||
			fail "lines ${BASH_LINENO[*]}: timed out waiting for: $*"$'\n'"$(<"${AWAIT_SHOW:-/dev/null}")"
		nap
	done
}

# A killed program holds the module and its mounts until it has exited, and "wait" waits for our
# own children only.
stop_started()
{
	local group

	{ kill -9 -- "${STARTED[@]}" || :; wait; } 2>/dev/null
	for group in "${STARTED[@]}"; do
		await is_gone "$group"
	done
}

is_gone()
{
	! kill -0 -- "$1" 2>/dev/null
}

# start COMMAND...: in the background, with process group $! of its own, until the case ends.
start()
{
	set -m
	"$@" </dev/null &
	set +m
	STARTED+=("-$!")
	trap stop_started EXIT
}

# has_line FILE REGEX, of the program that was started last, which must not exit first.
has_line()
{
	local alive=true

	kill -0 $! 2>/dev/null || alive=false
	grep -qsE -e "$2" "$1" && return
	$alive || fail "the program ended with no '$2' in:"$'\n'"$(<"$1")"
	return 1
}

# Tracers start by reading every module on the disk and every symbol of the kernel. That takes
# minutes in a guest, and tracepoints need neither.
hide_symbols()
{
	head -n 1000 /proc/kallsyms >"$MOUNT_POINTS/kallsyms"
	mount --bind "$MOUNT_POINTS/kallsyms" /proc/kallsyms
	[ ! -d /lib/modules ] || mount -t tmpfs none /lib/modules
}

# Lets "perf script" find ours, without installing it.
offer_perf_script()
{
	local scripts=$PWD/perf-core/scripts/python

	mkdir -p "$scripts/bin"
	cp "$SOURCE_DIR"/tools/perf/*.py "$scripts"
	cp "$SOURCE_DIR"/tools/perf/pagecachetop-re{cord,port} "$scripts/bin"
	export PERF_EXEC_PATH=$PWD/perf-core HOME=$PWD
}
