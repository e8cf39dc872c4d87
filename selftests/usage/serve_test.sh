#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# pagecachetop serve, and the values that the dashboard and the alerts make of its metrics.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"
# shellcheck source=selftests/lib/containers.sh
. "$TEST_DIR/lib/containers.sh"

MONITORING=$SOURCE_DIR/tools/monitoring
TOP=/pagecache.slice
DB=$TOP/db.service
POD_UID=0a1b2c3d-1111-4222-8333-444455556666
ID=$(printf 'a1%.0s' {1..32})
APP=$TOP/kubepods.slice/kubepods-pod${POD_UID//-/_}.slice/cri-containerd-$ID.scope
OF_APP='cgroup="",namespace="shop",pod="web-0",container="app",unit=""'
OF_DB="cgroup=\"$DB\",namespace=\"\",pod=\"\",container=\"\",unit=\"db.service\""

# serve OPTION...: sets $tool, $server and $port.
serve()
{
	start pagecachetop serve --listen 0 "$@" 2>log
	tool=$!
	await has_line log 'listening on 127.0.0.1, port'
	port=$(grep -om1 '[0-9]*$' log)
	assert_eq 200 "$(status_of /healthz)" "$(<log)"
	server=$(pgrep --parent $tool --full pagecachetop-http)
}

# status_of PATH [OPTION...]: the body goes to the file "metrics".
status_of()
{
	curl --silent --noproxy '*' --output metrics --write-out '%{http_code}' "${@:2}" \
		"http://127.0.0.1:$port$1" || :
}

has_status()
{
	[ "$(status_of "$1")" = "$2" ]
}

# value SERIES, in the last scrape and without the common prefix.
value()
{
	SERIES=pagecachetop_$1 awk 'index($0, ENVIRON["SERIES"] " ") == 1 { print $NF }' metrics
}

has_value()
{
	has_status /metrics 200 && [ "$(value "$1")" = "$2" ]
}

make_cgroups()
{
	local cgroup dir level

	hide_state
	mkdir -p /var/log/containers "/var/log/pods/shop_web-0_$POD_UID"
	ln -s nowhere "/var/log/containers/web-0_shop_app-$ID.log"
	remove_cgroups
	for cgroup in $DB "$APP/worker"; do
		dir=$CGROUPS
		for level in ${cgroup//\// }; do
			echo +memory >"$dir/cgroup.subtree_control"
			dir+=/$level
			mkdir -p "$dir"
		done
	done
	scratch_mount ext4
}

remove_cgroups()
{
	find $CGROUPS$TOP -depth -type d -delete 2>/dev/null || :
}

inside()
(
	echo 0 >"$CGROUPS$1/cgroup.procs"
	exec "${@:2}"
)

one_process_exports_and_records_the_same_counts()
{
	make_cgroups
	make_file "$SCRATCH/secret" 300
	serve -d 0.5 --path "$SCRATCH" --record db
	inside "$APP/worker" cksum "$SCRATCH/secret"
	inside $DB cksum "$SCRATCH/secret" "$SCRATCH/secret"
	await has_value cgroup_all_lookups_total 900
	assert_eq 0 "$(value "cgroup_hits_total{$OF_APP}")"
	assert_eq $((300 * PAGE_BYTES)) "$(value "cgroup_added_bytes_total{$OF_APP}")"
	assert_eq 600 "$(value "cgroup_hits_total{$OF_DB}")"
	assert_eq "" "$(grep -e secret -e cksum -e "$ID" metrics)"
	assert_eq 1 "$(find /proc/{$tool,"$server"}/fd -lname '*/channel' | wc -l)" "users of the module"
	kill $tool
	wait $tool
	assert_eq "900 $HOSTNAME" "$(pagecachetop file --from db --sum --noheadings -o lookups,host | xargs)"

	serve -d 0.5 --path "$SCRATCH" --files 1
	cksum "$SCRATCH/secret"
	await has_value "file_hits_total{file=\"$SCRATCH/secret\"}" 300
}

the_server_has_no_privilege_and_a_busy_port_is_refused()
{
	local status=0

	serve
	assert_eq "Uid: 65534 65534 65534 65534 Gid: 65534 65534 65534 65534 Groups: \
CapPrm: 0000000000000000 CapEff: 0000000000000000 NoNewPrivs: 1" \
		"$(grep -E '^(Uid|Gid|Groups|CapPrm|CapEff|NoNewPrivs):' "/proc/$server/status" | xargs)"
	assert_eq "" "$(find "/proc/$server/fd" -lname '/*' ! -lname '/memfd:*' ! -name 2)"
	assert_eq 404 "$(status_of /../etc/passwd --path-as-is)"

	pagecachetop serve --listen "$port" 2>said || status=$?
	assert_eq 3 $status
	assert_match "cannot listen on $port: Address already in use" "$(<said)"
	kill $tool
	wait $tool
	pagecachetop serve --listen "127.0.0.1:$port" -n 1
}

health_fails_when_reports_stop_and_the_tool_when_the_server_does()
{
	local status=0

	serve -d 0.1
	kill -STOP $tool
	await has_status /healthz 503
	assert_eq 503 "$(status_of /metrics)"
	kill -CONT $tool
	await has_status /healthz 200
	kill -KILL "$server"
	wait $tool || status=$?
	assert_eq 3 $status
	assert_match 'pagecachetop-http, which has ended' "$(<log)"
}

has_intervals()
{
	[ "$(sqlite3 -readonly db 'select count(*) from intervals')" -ge "$1" ]
}

bad_clients_stop_neither_the_counting_nor_a_scrape()
{
	local i fd

	serve -d 0.1 --record db
	ulimit -n 4096
	for ((i = 0; i < 1000; i++)); do
		exec {fd}<>"/dev/tcp/127.0.0.1/$port"
		((i % 10)) || printf 'GET /metrics HTTP/1.1\r\nHost: unfinished' >&$fd
	done
	exec {fd}<>"/dev/tcp/127.0.0.1/$port"
	printf 'nonsense\0\377\r\n\r\n' >&$fd
	assert_eq "" "$(grep -a pagecachetop_ <&$fd)"
	assert_eq 431 "$(status_of /metrics --header "Large: $(printf '%020000d' 0)")"
	assert_eq 501 "$(status_of /metrics --request POST --header 'Content-Length: 99999999999')"
	# More than may read at once, so each must be forgotten when it ends.
	curl --silent --fail --fail-early --noproxy '*' "http://127.0.0.1:$port/metrics?[1-40]" >scrapes
	assert_eq 40 "$(grep -c '^pagecachetop_cgroup_complete ' scrapes)"

	# Not even a server that takes no more reports holds the tool up.
	kill -STOP "$server"
	await has_intervals $(($(sqlite3 -readonly db 'select count(*) from intervals') + 20))
	kill -CONT "$server"
	await has_status /metrics 200
}

is_diagnosed()
{
	has_status /metrics 200 && grep -q "^pagecachetop_why_waited_seconds{finding=\"limit\".*$DB" metrics &&
		awk -v saves="$(value "size_saves_seconds{$OF_DB}")" \
			-v limit="$(value "size_limit_bytes{$OF_DB}")" 'BEGIN { exit !(saves > 0.1 && limit > 2 ^ 23) }' &&
		awk -v seconds="$(value why_interval_seconds)" \
			'/^pagecachetop_why_waited_seconds/ && $NF > 0.25 * seconds { found = 1 } END { exit !found }' metrics
}

# The scrape in "metrics", as an hour in which each counter rises by its value in every minute.
series_of_scrape()
{
	awk '!/^#/ {
		series = $0; sub(/ [^ ]*$/, "", series)
		if (!sub(/{/, "{instance=\"node\",", series)) series = series "{instance=\"node\"}"
		printf "  - {series: '\''%s'\'', values: %s}\n", series, series ~ /_total{/ ? "0+" $NF "x60" : $NF "+0x60"
	}' metrics
}

# expect_panel TITLE UNIT VALUE: with UNIT chosen in the dashboard, its series add up to VALUE.
expect_panel()
{
	jq -c --arg title "$1" --arg unit "$2" --arg value "$3" '.panels[] | select(.title == $title) |
		.targets[0].expr | gsub("\\$__[a-z_]+"; "5m") | gsub("\\$unit"; $unit) | gsub("\\$[a-z]+"; ".*") |
		{expr: "abs((sum(\(.)) or vector(0)) - (\($value))) < bool 0.001", eval_time: "45m",
		 exp_samples: [{labels: "{}", value: 1}]}' "$MONITORING/dashboard.json" | sed 's/^/  - /' | grep .
}

# sum_of METRIC [REGEX]
sum_of()
{
	awk -v name="pagecachetop_$1{" -v pattern="${2-}" \
		'index($0, name) == 1 && $0 ~ pattern { sum += $NF } END { printf "%.6f", sum }' metrics
}

cached_in()
{
	awk '$1 == "file" { print $2 }' "$CGROUPS$1/memory.stat"
}

# The service reads 32M at random under a limit of 8M. The container reads 4M, and may use 1G.
the_dashboard_and_the_alerts_have_the_right_values()
{
	command -v promtool >/dev/null || skip "promtool is not installed"
	make_cgroups
	make_file "$SCRATCH/table" $(((32 << 20) / PAGE_BYTES))
	make_file "$SCRATCH/page" $(((4 << 20) / PAGE_BYTES))
	echo 8M >$CGROUPS$DB/memory.max
	echo 1G >"$CGROUPS$APP/memory.max"
	echo +io | tee $CGROUPS{,$TOP}/cgroup.subtree_control
	echo "$(mountpoint -d "$SCRATCH") riops=200" >$CGROUPS$DB/io.max
	cksum "$(command -v use-pages)"
	serve -d 5 --cgroup $TOP
	inside "$APP/worker" cksum "$SCRATCH/page"
	start inside $DB use-pages uniform read-random "$SCRATCH/table" 1000/s
	AWAIT_SHOW=metrics await is_diagnosed
	promtool check metrics < <(cat metrics)

	cp "$MONITORING/alerts.yml" .
	{
		printf '%s\n' 'rule_files: [alerts.yml]' tests: '- interval: 1m' '  input_series:'
		series_of_scrape
		echo '  promql_expr_test:'
		expect_panel 'Workloads that lose most time' db.service "$(value "cgroup_waited_seconds_total{$OF_DB}") / 60"
		expect_panel 'Why they lose it' db.service "$(sum_of why_waited_seconds $DB) / $(value why_interval_seconds)"
		expect_panel 'Workloads that have too little memory' '.*' "$(value "size_limit_bytes{$OF_DB}") - 2 ^ 23"
		expect_panel 'Workloads that have twice the memory that they need' '.*' \
			"2 ^ 30 - $(value "size_limit_bytes{$OF_APP}")"
		expect_panel 'Nodes that lose most time' '.*' "$(value cgroup_all_waited_seconds_total) / 60"
		expect_panel 'Time lost by cause' '.*' "$(value cgroup_all_waited_seconds_total) / 60"
		expect_panel Cached '.*' "$(sum_of cgroup_cached_bytes)"
		expect_panel 'Workloads that hold most cache' '' "$(sum_of cgroup_cached_bytes 'unit=""')"
		expect_panel 'Read back after reclaim' '.*' "$(value cgroup_all_refaulted_bytes_total) / 60"
		expect_panel 'Brought into the cache' '.*' "$(value cgroup_all_added_bytes_total) / 60"
		expect_panel 'Hit ratio' '.*' "$(value cgroup_all_hits_total) / $(value cgroup_all_lookups_total)"
		expect_panel 'Nodes with incomplete figures' '.*' "1 - $(value cgroup_complete)"
		cat <<-END | sed 's/^/  /'
			- expr: count by (alertname, unit) (ALERTS{alertstate="firing", alertname=~".*(Finding|Limit).*"})
			  eval_time: 45m
			  exp_samples:
			  - {labels: '{alertname="PageCacheFinding",unit="db.service"}', value: 1}
			  - {labels: '{alertname="PageCacheLimitTooLow",unit="db.service"}', value: 1}
		END
	} >test.yml
	assert_eq "$(jq '.panels | length' "$MONITORING/dashboard.json")" "$(grep -c '{"expr"' test.yml)"
	TMPDIR=$PWD promtool test rules test.yml

	# Nested cgroups count once, so the rows add up to the kernel's own figure for the slice.
	kill -- -$!
	await adds_up_to_the_slice
}

adds_up_to_the_slice()
{
	has_status /metrics 200 && [ "$(sum_of cgroup_cached_bytes)" = "$(cached_in $TOP).000000" ]
}

trap remove_cgroups EXIT
run_cases one_process_exports_and_records_the_same_counts \
	the_server_has_no_privilege_and_a_busy_port_is_refused \
	health_fails_when_reports_stop_and_the_tool_when_the_server_does \
	bad_clients_stop_neither_the_counting_nor_a_scrape \
	the_dashboard_and_the_alerts_have_the_right_values
