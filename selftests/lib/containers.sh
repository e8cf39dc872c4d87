# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For shell tests of containers. Source it after watch.sh.

# shellcheck disable=SC2034 # for the tests
CGROUPS=/sys/fs/cgroup

# A test must neither see nor change the state of this machine's container runtimes.
hide_state()
{
	local dir

	for dir in /var/{lib,log,snap} /run/{containerd,containers,docker,libpod,runc}; do
		mkdir -p "$dir"
		mount -t tmpfs -o mode=755 state "$dir"
	done
}

# pages FILE NAME-FILTER COLUMN: "NAME=COLUMN ..." of the first report in FILE, where that is not 0.
pages()
{
	jq -rn --argjson page "$PAGE_BYTES" "[input.rows[] | select(.$3 > 0) | \"\\($2)=\\(.$3 /
		if \"$3\" == \"lookups\" then 1 else \$page end)\"] | sort | join(\" \")" "$1"
}

# Whether the tool that was started last is counting and idle. Only then is it in poll(2).
is_counting()
{
	kill -0 $! || fail "the tool has ended"
	[[ $(<"/proc/$!/wchan") = *poll* ]]
}

report_to()
{
	exec pagecachetop "${@:2}" -d 3600 >"$1"
}

# watch_to FILE ARGUMENT...: one interval of a view, until "finish".
watch_to()
{
	start report_to "$@"
	await is_counting
	WATCHERS+=($!)
}

finish()
{
	local pid

	kill -INT "${WATCHERS[@]}"
	for pid in "${WATCHERS[@]}"; do
		wait "$pid"
	done
	WATCHERS=()
}
