#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# --format prometheus, against promtool and the node exporter.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"

MONITORING=$SOURCE_DIR/tools/monitoring
HOSTILE=$'a"} 1\nforged 2\\\xff'
HOSTILE_LABEL='a\"} 1\\x0aforged 2\\\\xff'

need()
{
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

# value FILE SERIES: its last value.
value()
{
	SERIES=$2 awk 'index($0, ENVIRON["SERIES"] " ") == 1 { last = $NF } END { print last }' "$1"
}

has_value()
{
	kill -0 $! && [ "$(value "$1" "$2")" = "$3" ]
}

# read_times N FILE: N lookups of its first page.
read_times()
{
	local i

	for ((i = 0; i < $1; i++)); do
		read -r _ <"$2"
	done
}

export_to()
{
	exec pagecachetop "${@:2}" --format prometheus >"$1"
}

counters_only_rise_and_label_sets_are_bounded()
{
	local name lookups=pagecachetop_file_lookups_total all=pagecachetop_file_all_lookups_total

	mkdir data
	for name in a b c d; do
		echo >data/$name
	done
	start export_to log --path data --limit 2 -d 0.1
	await has_line log "^$all 0\$"
	read_times 20 data/a
	read_times 10 data/b
	await has_value log $all 30
	read_times 3 data/c
	await has_value log $all 33
	assert_eq 20 "$(value log "$lookups{file=\"$PWD/data/a\"}")"
	assert_eq 10 "$(value log "$lookups{file=\"$PWD/data/b\"}")"
	assert_eq 3 "$(value log "$lookups{file=\"other\"}")"

	# d takes the place of b, which then takes that of a, and goes on where it was.
	read_times 50 data/d
	await has_value log $all 83
	read_times 200 data/b
	await has_value log $all 283
	kill $!
	wait $!
	assert_match "^$lookups\\{file=\"$PWD/data/d\"} [0-9]+\$" "$(<log)"
	[ "$(value log "$lookups{file=\"$PWD/data/b\"}")" -gt 10 ] || fail "b has not come back"

	awk -v lookups=$lookups '
		$1 ~ /_total({|$)/ && $2 < last[$1] { print "fell:", $0 }
		index($1, lookups "{") == 1 { rise += $2 - last[$1]; if (++rows > 3) print "too many:", $0 }
		$1 == "pagecachetop_file_complete" { rows = 0 }
		{ last[$1] = $2 }
		END { if (rise != 283) print "the rows rose by", rise }' log >faults
	assert_eq "" "$(<faults)"
}

ls_puts_the_rest_under_other()
{
	mkdir data
	make_file data/large 5
	make_file data/middle 3
	make_file data/small 1
	pagecachetop ls --format prometheus --limit 1 data >metrics
	assert_eq $((5 * PAGE_BYTES)) \
		"$(value metrics "pagecachetop_ls_file_cached_bytes{file=\"$PWD/data/large\"}")"
	assert_eq $((4 * PAGE_BYTES)) "$(value metrics 'pagecachetop_ls_file_cached_bytes{file="other"}')"
	assert_eq $((9 * PAGE_BYTES)) "$(value metrics pagecachetop_ls_file_all_cached_bytes)"
	assert_eq 3 "$(value metrics pagecachetop_ls_file_groups)"

	for ((i = 0; i < 1000; i++)); do
		echo >data/$i
	done
	pagecachetop ls --format prometheus data >metrics
	assert_eq 1001 "$(grep -c '^pagecachetop_ls_file_cached_bytes{' metrics)" "series by default"
}

# run_unit VIEW: what systemd would run, with the settings of /etc/default/pagecachetop.
run_unit()
{
	local line

	line=$(sed -n "s/%i/$1/g; s/^ExecStart=//p" "$MONITORING/pagecachetop@.service")
	export DIRECTORY=$PWD/collect OPTIONS="--delay 0.5 --path data"
	eval "exec $line"
}

serve()
{
	exec prometheus-node-exporter --web.listen-address=127.0.0.1:0 --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory=collect \
		--web.disable-exporter-metrics 2>exporter.log
}

is_replaced()
{
	[ ! "$1" -ef "$2" ]
}

every_view_passes_promtool_and_is_served_by_the_node_exporter()
{
	local view pids=() name opened old

	need promtool
	need prometheus-node-exporter
	mkdir data collect
	mount -t tmpfs data data
	echo >"data/$HOSTILE"
	echo >data/victim
	for view in file process cgroup eviction wait; do
		start run_unit $view
		pids+=($!)
		await has_line collect/pagecachetop-$view.prom _complete
	done
	(
		printf %s "$HOSTILE" >/proc/self/comm
		read_times 7 "data/$HOSTILE"
		: >data/victim
	)
	for view in file process cgroup; do
		await has_value collect/pagecachetop-$view.prom pagecachetop_${view}_all_lookups_total 7
	done
	await has_value collect/pagecachetop-eviction.prom \
		pagecachetop_eviction_all_removed_bytes_total "$PAGE_BYTES"

	# A reader keeps the whole file that it opened. A hard link would race with the rename.
	exec {opened}<collect/pagecachetop-file.prom
	opened=/proc/self/fd/$opened
	old=$(<"$opened")
	assert_match '^pagecachetop_file_complete 1$' "$old"
	await is_replaced "$opened" collect/pagecachetop-file.prom
	kill "${pids[@]}"
	wait "${pids[@]}"
	assert_eq "$old" "$(<"$opened")"
	assert_eq 5 "$(find collect -type f | wc -l)" "files left"

	for view in file dir mount cgroup; do
		pagecachetop ls --by $view --format prometheus --output-all \
			--output-file collect/pagecachetop-ls-$view.prom data
	done
	pagecachetop size --format prometheus --output-all --at 8M,16M \
		--output-file collect/pagecachetop-size.prom \
		-- sort "$SOURCE_DIR"/Documentation/*/*.rst >/dev/null
	assert_match '^pagecachetop_size_needed_bytes [1-9]' "$(<collect/pagecachetop-size.prom)"
	cat collect/*.prom | promtool check metrics

	start serve
	await has_line exporter.log 'Listening on'
	curl --silent --show-error --fail --noproxy '*' --output served \
		"http://$(grep -om1 '127\.0\.0\.1:[1-9][0-9]*' exporter.log)/metrics"
	assert_eq 0 "$(value served node_textfile_scrape_error)" "errors: $(<exporter.log)"
	assert_eq 7 "$(value served "pagecachetop_file_hits_total{file=\"$PWD/data/$HOSTILE_LABEL\"}")"
	assert_eq 7 "$(value served pagecachetop_process_all_hits_total)"
	assert_eq "$PAGE_BYTES" "$(value served pagecachetop_ls_file_all_cached_bytes)"
	assert_eq "" "$(value served forged)"
	while read -r name; do
		assert_match "^${name}[ {]" "$(<served)"
	done < <(grep -ohE '(pagecachetop|node)_[a-z_]+_(total|bytes|complete|seconds)\b' \
		"$MONITORING/alerts.yml" | grep -v '_why_\|_size_')
}

counts_of_files_and_processes_are_gauges()
{
	mkdir data
	echo >data/a
	echo >data/b
	pagecachetop cgroup --format prometheus --output-file log --path data -o procs,files,hit_ratio \
		-- sh -c 'cat data/a data/b; cat data/a; cat data/a' 2>said
	assert_eq 3 "$(value log pagecachetop_cgroup_all_procs)"
	assert_eq 2 "$(value log pagecachetop_cgroup_all_files)"
	assert_match '^pagecachetop_cgroup_procs\{cgroup="/.*"} 3$' "$(<log)"
	assert_match '^pagecachetop_cgroup_files\{cgroup="/.*"} 2$' "$(<log)"
	assert_match '^# TYPE pagecachetop_cgroup_procs gauge$' "$(<log)"
	assert_match 'hit_ratio is not exported' "$(<said)"
}

another_exporters_temporary_files_take_no_label_set()
{
	local added=pagecachetop_file_added_bytes_total

	mkdir collect
	pagecachetop --format prometheus --output-file log --path collect -- \
		pagecachetop cgroup -n 5 -d 0.01 --format prometheus --output-file collect/inner.prom
	assert_eq "" "$(grep "^$added{" log | grep -v -e /inner.prom -e '"other"')"
	[ "$(value log pagecachetop_file_all_added_bytes_total)" -ge $((5 * PAGE_BYTES)) ] ||
		fail "the writes are not in the total: $(<log)"
}

the_alerts_fire_when_they_should()
{
	need promtool
	cp "$MONITORING/alerts.yml" .
	cat >test.yml <<-'END'
		rule_files: [alerts.yml]
		tests:
		- interval: 1m
		  input_series:
		  - {series: 'pagecachetop_cgroup_refaulted_bytes_total{cgroup="/bad"}', values: 0+1000000000x45}
		  - {series: 'pagecachetop_cgroup_read_waited_seconds_total{cgroup="/bad"}', values: 0+30x45}
		  - {series: 'pagecachetop_cgroup_refaulted_bytes_total{cgroup="/good"}', values: 0+1000x45}
		  - {series: 'pagecachetop_cgroup_read_waited_seconds_total{cgroup="/good"}', values: 0+1x45}
		  - {series: 'pagecachetop_cgroup_refaulted_bytes_total{cgroup="/fast"}', values: 0+1000000000x45}
		  - {series: 'pagecachetop_cgroup_read_waited_seconds_total{cgroup="/fast"}', values: 0+1x45}
		  - {series: 'pagecachetop_cgroup_waited_seconds_total{cgroup="/syncs"}', values: 0+30x45}
		  - {series: 'pagecachetop_cgroup_read_waited_seconds_total{cgroup="/syncs"}', values: 0+0x45}
		  - {series: 'pagecachetop_cgroup_lookups_total{cgroup="/mapped"}', values: 0+100000x45}
		  - {series: 'pagecachetop_cgroup_hits_total{cgroup="/mapped"}', values: 0+0x45}
		  - {series: 'pagecachetop_cgroup_misses_total{cgroup="/mapped"}', values: 0+100000x45}
		  - {series: 'pagecachetop_cgroup_read_waited_seconds_total{cgroup="/mapped"}', values: 0+1x45}
		  - {series: pagecachetop_cgroup_complete, values: 1+0x10 0+0x35}
		  - {series: 'node_textfile_mtime_seconds{file="pagecachetop-cgroup.prom"}', values: 0+60x10 600+0x35}
		  promql_expr_test:
		  - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
		  - expr: count by (alertname, cgroup) (ALERTS{alertstate="firing"})
		    eval_time: 40m
		    exp_samples:
		    - {labels: '{alertname="PageCacheThrashing",cgroup="/bad"}', value: 1}
		    - {labels: '{alertname="PageCacheSlow",cgroup="/bad"}', value: 1}
		    - {labels: '{alertname="PageCacheMetricsIncomplete"}', value: 1}
		    - {labels: '{alertname="PageCacheMetricsStale"}', value: 1}
		- interval: 1m
		  input_series:
		  - {series: 'pagecachetop_cgroup_complete{instance="alive"}', values: 1+0x45}
		  - {series: 'pagecachetop_cgroup_complete{instance="dead"}', values: 1+0x10 stale}
		  - {series: 'node_textfile_mtime_seconds{file="pagecachetop-file.prom"}', values: 0+60x10 stale}
		  promql_expr_test:
		  - expr: count by (alertname, instance, file) (ALERTS{alertstate="firing"})
		    eval_time: 20m
		    exp_samples:
		    - {labels: '{alertname="PageCacheMetricsMissing",instance="dead"}', value: 1}
		    - {labels: '{alertname="PageCacheMetricsMissing",file="pagecachetop-file.prom"}', value: 1}
		- interval: 5m
		  input_series:
		  - {series: 'pagecachetop_size_memory_max_bytes{unit="idle"}', values: 4000000000+0x300}
		  - {series: 'pagecachetop_size_limit_bytes{unit="idle"}', values: 1000000000+0x300}
		  - {series: 'pagecachetop_size_memory_max_bytes{unit="nightly"}', values: 4000000000+0x300}
		  - {series: 'pagecachetop_size_limit_bytes{unit="nightly"}', values: 1+0x99 3000000000 1+0x199}
		  promql_expr_test:
		  - {expr: 'ALERTS{alertname="PageCacheLimitTooHigh"}', eval_time: 1h, exp_samples: []}
		  - expr: count by (unit) (ALERTS{alertname="PageCacheLimitTooHigh"})
		    eval_time: 1445m
		    exp_samples: [{labels: '{unit="idle"}', value: 1}]
		- interval: 1m
		  input_series: [{series: up, values: 1+0x45}]
		  promql_expr_test:
		  - expr: count by (alertname) (ALERTS{alertstate="firing"})
		    eval_time: 20m
		    exp_samples: [{labels: '{alertname="PageCacheMetricsMissing"}', value: 1}]
	END
	TMPDIR=$PWD promtool test rules test.yml
}

systemd_accepts_the_units()
{
	need systemd-analyze
	cp "$MONITORING"/*.service .
	mount --bind "${PAGECACHETOP%/*}" /usr/local/bin
	systemd-analyze verify --man=no --recursive-errors=no ./pagecachetop@cgroup.service \
		./pagecachetop.service ./pagecachetop-*.service >said 2>&1 || fail "$(<said)"
	umount /usr/local/bin
	assert_eq "" "$(grep pagecachetop said)"
}

run_cases counters_only_rise_and_label_sets_are_bounded \
	ls_puts_the_rest_under_other \
	every_view_passes_promtool_and_is_served_by_the_node_exporter \
	counts_of_files_and_processes_are_gauges \
	another_exporters_temporary_files_take_no_label_set \
	the_alerts_fire_when_they_should \
	systemd_accepts_the_units
