#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The labels of a PostgreSQL cluster in another mount namespace, in every kind of report.
# selftests/golden/labels checks them against the server.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"

LABEL=template1/pg_catalog.pg_proc
TABLE=data/base/1/1255

# Keeps $SCRATCH to itself, at another path.
contain()
{
	# shellcheck disable=SC2016 # for the inner shell
	exec unshare -m sh -c 'mount --bind "$1" /mnt && umount "$1" && touch ready && exec sleep inf' - "$SCRATCH"
}

read_table()
{
	while nap 0.1; do
		nsenter -t "$container" -m head -c 1 /mnt/$TABLE >/dev/null
	done
}

# has_label COMMAND...: what it prints for people shows the label beside the path.
has_label()
{
	"$@" >report || true
	grep -qF "/mnt/$TABLE [$LABEL]" report
}

a_container_has_labels_in_listings_views_and_recordings()
{
	[ -d "${PAGECACHE_TEST_POSTGRES-}" ] || skip "PostgreSQL was not fetched"
	scratch_mount ext4
	cp -R "$PAGECACHE_TEST_POSTGRES/usr" "$SCRATCH"
	chown nobody "$SCRATCH"
	(cd "$SCRATCH" && setpriv --reuid nobody --regid nogroup --clear-groups \
		usr/lib/postgresql/15/bin/initdb --no-sync --no-locale --wal-segsize=1 --auth=trust data >/dev/null)
	start contain
	container=$!
	await test -e ready
	umount "$SCRATCH"
	start read_table

	has_label pagecachetop ls --limit 0 || fail "ls: $(grep 1255 report)"
	AWAIT_SHOW=report await has_label pagecachetop file -b -n 1 -d 1 --limit 0
	assert_match "$LABEL" "$(pagecachetop ls --by label -J | jq -r '.rows[].label')"
	start pagecachetop record -d 1 history.db
	AWAIT_SHOW=report await has_label pagecachetop file --from history.db --sum --limit 0
	AWAIT_SHOW=report await has_label pagecachetop ls --from history.db --limit 0
}

run_cases a_container_has_labels_in_listings_views_and_recordings
