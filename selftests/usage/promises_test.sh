#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a script may rely on, as a release showed it. promises/COMMIT.txt has lines "$ COMMAND",
# each followed by facts that must still hold. A later release may add to them.
#
# "promises_test.sh --record FILE" prints the facts of the commands in FILE, for $PAGECACHETOP
# and the loaded module. Never change the file of a release.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"
# shellcheck source=selftests/lib/containers.sh
. "$TEST_DIR/lib/containers.sh"

# shellcheck disable=SC2034 # for the commands
BASELINE=$SOURCE_DIR/selftests/unit/baseline-v1.json
POD_UID=0a1b2c3d-1111-4222-8333-444455556666
CONTAINER_ID=$(printf 'a1%.0s' {1..32})
SERVICE=/pagecache-promises.service
CONTAINER_CGROUP=$SERVICE/kubepods/pod$POD_UID/$CONTAINER_ID

status()
{
	local status=0

	rm -f report
	pagecachetop "$@" >stdout 2>stderr </dev/null || status=$?
	echo "status $status"
	[ -e report ] || mv stdout report
}

keys()
{
	jq -r 'paths as $path | ($path | map(if type == "number" then "[]" else "." + . end) | add) +
		" " + (getpath($path) | type)' "$1" | sort -u
}

json()
{
	status "$@"
	echo "lines $(wc -l <report)"
	keys report
}

# The first line, to the letter but for its padding.
heading()
{
	status "$@"
	awk '{ $1 = $1; print; exit }' report
}

# Those of a CSV header, by their places.
columns()
{
	status "$@"
	awk -F, '{ for (i = 1; i <= NF; i++) print i, $i; exit }' report
}

metrics()
{
	status "$@"
	sed -E '/^# HELP/d; s/^# TYPE /type /; t; s/="([^"\\]|\\.)*"//g; s/ [^ ]*$//' report | sort -u
}

# Without the offset and the sign: the common fields and the sign of a char differ between kernels.
event()
{
	awk '/^\tfield:/ && !/ common_/ {
		gsub(/\t(offset|signed):[0-9]*;/, ""); $1 = $1; print ++n, $0
	}
	/^print fmt: / {
		split($0, quoted, "\"")
		for (i = 1; i <= split(quoted[2], words, " "); i++) print "word", i, words[i]
	}' "$TRACEFS/events/$1/format"
}

# control FILE TEXT: the outcome of that write, and the events that it gives.
control()
{
	: >$TRACEFS/trace
	stat -c 'mode %a' "$TRACEFS/objects/mm/pages/$1"
	{ echo "$2" >"$TRACEFS/objects/mm/pages/$1" && echo Success; } 2>&1 | sed 's/.*: //'
	echo "events:$(grep -o ' dump_[a-z_]*' $TRACEFS/trace | uniq | tr -d '\n')"
}

# For a command whose status depends on what else the machine does.
accepted()
{
	status "$@" | sed 's/^status [03]$/accepted/'
}

# distinct COLUMN ARGUMENT...: the values that a column takes.
distinct()
{
	status "${@:2}"
	jq -r ".rows[].$1" report | sort -u
}

mode()
{
	stat -c 'mode %a' "$1"
}

# sql FILE QUERY
sql()
{
	sqlite3 -readonly "$@"
}

# Creates the container "app" of the pod shop/db-0, inside a service. The script
# ./workload runs in that container, which is charged for data/owned.
make_container()
{
	local dir=$CGROUPS level

	hide_state
	mkdir -p /var/log/containers "/var/log/pods/shop_db-0_$POD_UID"
	ln -s nowhere "/var/log/containers/db-0_shop_app-$CONTAINER_ID.log"
	for level in ${CONTAINER_CGROUP//\// }; do
		echo +memory >"$dir/cgroup.subtree_control"
		dir+=/$level
		mkdir -p "$dir"
	done
	# Reads, evicts and writes one file. Each of its 8 writes waits for the disk.
	cat >workload <<-END
		#!/bin/sh
		echo 0 >$dir/cgroup.procs
		cat data/owned >/dev/null
		dd if=/dev/zero of=data/owned bs=$PAGE_BYTES count=8 oflag=dsync status=none
	END
	chmod +x workload
	make_file data/owned 8
	./workload
}

remove_container()
{
	find "$CGROUPS$SERVICE" -depth -type d -delete 2>/dev/null || :
}

# record_workload FILE OPTION...: a recording of one interval.
record_workload()
{
	watch_to /dev/null record "$@"
	./workload
	finish
}

lay_out()
{
	scratch_mount ext4
	ln -s "$SCRATCH" data
	make_file data/cold 8
	make_file data/warm 8
	make_file data/victim 8
	cat data/warm data/victim >/dev/null
}

commands_of()
{
	sed -n 's/^\$ //p' "$1"
}

record()
{
	local command

	lay_out
	while read -r command; do
		echo "\$ $command"
		eval "$command" </dev/null
		echo
	done < <(commands_of "$1")
}

# Each fact behind its command.
flatten()
{
	awk '/^\$ / { command = $0; next } NF { print command " => " $0 }' "$1" | sort -u
}

holds()
{
	local promises=$SOURCE_DIR/selftests/usage/promises/$1.txt broken

	[ -n "$(commands_of "$promises")" ] || fail "no command in $promises"
	record "$promises" >today
	broken=$(comm -23 <(flatten "$promises") <(flatten today))
	[ -z "$broken" ] || fail "no longer so:"$'\n'"$broken"$'\n'"new:"$'\n'"$(
		comm -13 <(flatten "$promises") <(flatten today) | grep -F "${broken%% => *} => ")"
}

release_b997610()
{
	# One command shows the machine's largest cached file, which must be one that has a name.
	sync
	echo 1 >/proc/sys/vm/drop_caches
	fallocate --length 32M largest
	holds b997610
}

release_1514a70()
{
	holds 1514a70
}

trap remove_container EXIT
if [ "${1-}" = --record ]; then
	file=$(realpath "$2")
	mkdir $MOUNT_POINTS/case
	cd $MOUNT_POINTS/case && (record "$file")
	exit
fi
run_cases release_b997610 release_1514a70
