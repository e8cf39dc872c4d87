#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The full screen, in tmux.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"

export LANG=C.UTF-8 TERM=xterm SHELL=/bin/bash
unset LC_ALL LC_CTYPE NO_COLOR TMUX
AWAIT_SHOW=screen

# Through one client in control mode, as starting one for each command would take too long.
tmux()
{
	local line=

	echo "${*@Q}" >&"$to_tmux"
	until [[ $line == '%begin '*' 1' ]]; do
		read -r -u "$from_tmux" line
	done
	while IFS= read -r -u "$from_tmux" line; do
		case $line in
		'%end '*) return ;;
		'%error '*) fail "tmux $* failed" ;;
		esac
		printf '%s\n' "$line"
	done
}

control_client()
{
	exec tmux -u -S socket -C new-session -f no-output,ignore-size -x 80 -y 24 bash terminal \
		<requests >answers
}

# open_terminal: an 80x24 terminal, in which run() starts commands.
open_terminal()
{
	mkfifo commands requests answers
	cat >terminal <<-'END'
		exec 3<>commands
		set -m
		trap : INT
		while read -r -u 3 command; do
			before=$(stty -g)
			(eval "echo \$BASHPID >pid; exec $command")
			status=$?
			[ "$(stty -g)" = "$before" ] && modes=restored || modes=changed
			echo "$status $modes" >ended
		done
	END
	start command tmux -u -S socket -f /dev/null -D
	server=$!
	await test -S socket
	start control_client
	exec {to_tmux}>requests {from_tmux}<answers
	tmux set status off
	tmux resize-window -x 80 -y 24
}

run()
{
	: >ended
	echo "$*" >commands
}

# shows REGEX...: each matches some line of the terminal, which is then in ./screen.
shows()
{
	local pattern line lines

	tmux capture-pane -p >screen
	mapfile -t lines <screen
	for pattern; do
		for line in "${lines[@]}"; do
			[[ ! $line =~ $pattern ]] || continue 2
		done
		return 1
	done
}

see()
{
	await running_and shows "$@"
}

running_and()
{
	[ ! -s ended ] || fail "the tool ended with $(<ended):"$'\n'"$(tmux capture-pane -p)"
	"$@"
}

# pause_on REGEX...: pauses at an interval that shows them. Any one may miss a reader.
pause_on()
{
	while :; do
		see "$@"
		tmux send-keys p
		see PAUSED
		! shows "$@" || return 0
		tmux send-keys p
		await running_and is_not shows PAUSED
	done
}

is_not()
{
	! "$@"
}

is_restored()
{
	[ "$(tmux display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" = "0 1 0" ]
}

# ends_with STATUS
ends_with()
{
	await test -s ended
	assert_eq "$1 restored" "$(<ended)" "status and terminal modes"
	await is_restored
}

# keep_reading NAME FILE...: a process that looks up a page of each file, again and again.
keep_reading()
{
	local file

	printf %s "$1" >/proc/self/comm
	while nap; do
		for file in "${@:2}"; do
			read -r _ <"$file"
		done
	done
}

make_data()
{
	local name

	mkdir data
	for name; do
		mkdir -p "data/$(dirname "$name")"
		echo >"data/$name"
	done
}

the_keys_switch_sort_filter_pause_and_drill_down()
{
	make_data hot mild
	start keep_reading both data/hot data/hot data/hot data/mild
	start keep_reading single data/hot
	open_terminal
	run pagecachetop --path data -d 0.3
	pause_on '^ +[0-9]+ +100.0% +0 +'$((PAGE_BYTES / 1024))'.0K +0B +0B +2 +0s .*/data/hot$' ' 1 .*/data/mild$'
	shows '^cache [0-9.]+[KMG]  dirty [0-9.]+[BKMG]  misses 0/s  refaults 0/s  in [0-9.]+ s' \
		'^waited 0s +hit ratio 100.0% [ █]*█$' '^\[1 file\] 2 process .* 2 rows by waited$' \
		'^LOOKUPS HIT_RATIO MISSES CACHED +ADDED REMOVED +PROCS +WAITED FILE$' 'q quit$' ||
		fail "$(<screen)"
	assert_match '/hot$' "$(sed -n 6p screen)"

	tmux send-keys Enter
	see '^processes of .*/data/hot  2 rows' ' 1 +0s both$' ' 1 +0s single$'
	tmux send-keys Escape
	see '^\[1 file\]'
	tmux send-keys Down Enter
	see '^processes of .*/data/mild  1 row ' ' 1 +0s both$'
	tmux send-keys Enter
	see '^files of both  2 rows' '/data/hot$' '/data/mild$'

	tmux send-keys 2
	see '\[2 process\]' ' 2 +0s both$' ' 1 +0s single$'
	tmux send-keys Tab
	see '\[3 cgroup\].* 1 row ' 'REFAULTED +LOST +WAITED CGROUP$'
	tmux send-keys Tab
	see '\[4 eviction\].* 0 rows by removed$' '^REMOVED CAUSE'
	tmux send-keys Tab
	see '\[5 wait\] 6 size +0 rows by waited$' '^ *WAITED +WAITS +LONGEST CAUSE'
	tmux send-keys Tab s s s
	see '^\[1 file\].* by hit_ratio$'
	tmux send-keys '<' '<'
	see ' by file$'

	tmux send-keys / M i l q BSpace Enter
	see ' 1 row by' '/data/mild$' '^filter: Mil  Esc clears$'
	tmux send-keys Escape
	see ' 2 rows by'
	tmux send-keys '?'
	see '^q +quit$' '^hit_ratio +hits / lookups'
	tmux send-keys x p
	await running_and is_not shows 'PAUSED|Any key'
	tmux send-keys q
	ends_with 0
}

# The rows far down are only made when they are asked for.
the_end_and_the_filter_reach_every_row()
{
	mkdir data
	tee data/{100..499} <<<'' >/dev/null
	start keep_reading all data/100 data/{100..499}
	local reader=$!
	open_terminal
	run pagecachetop -p $reader -d 1
	pause_on ' 400 rows by waited$' '/data/100$'
	tmux send-keys End
	await running_and is_not shows '/data/100$'
	tmux send-keys / a / 4 9 Enter
	see ' 10 rows by' '/data/490$' '/data/499$'
	tmux send-keys q
	ends_with 0
}

enter_leads_from_a_file_or_a_process_to_its_waits()
{
	local time='[0-9.]+[mu]?s'

	scratch_mount ext4
	echo >"$SCRATCH/journal"
	start workload fsync "$SCRATCH/journal" 1 1000000000
	open_terminal
	run pagecachetop --path "$SCRATCH" -d 0.3
	pause_on '^waited [1-9]' " 1 +$time .*/journal\$"
	tmux send-keys Enter
	see '^waits of .*/journal ' " $time sync +[0-9]+ workload "
	tmux send-keys Tab
	see '^processes of .*/journal ' " $time workload\$"
	tmux send-keys 2 / w o r k l o a d Enter Enter
	see '^waits of workload ' ' sync .*/journal$'
	tmux send-keys Escape
	see '\[2 process\]'
}

n_draws_how_much_cache_a_process_needs()
{
	scratch_mount ext4
	make_file "$SCRATCH/file" $((4 * 1024 * 1024 / PAGE_BYTES))
	start use-pages loop read "$SCRATCH/file" 1000000000000
	open_terminal
	run pagecachetop process --path "$SCRATCH" -d 0.5
	pause_on ' use-pages$' ' n need '
	tmux send-keys n
	see '^cache needed by use-pages-[0-9]+$' '^needs about [45]\.[0-9]M of cache; has [4-6]\.[0-9]M$' \
		'^ loaded$' '\|###' 'needs [45]\.[0-9]M' '^Esc back'
	tmux send-keys Escape
	see '\[2 process\]' ' use-pages$'
	pause_on ' use-pages$'
	tmux send-keys 1 n
	see 'select a process or a cgroup$'
	tmux send-keys q
	ends_with 0
}

g_adds_rows_up_and_those_open()
{
	local unit=/sys/fs/cgroup/screen-test.service

	scratch_mount ext4
	# Cached, or Enter could lead to waits.
	head -c 4M /dev/zero >"$SCRATCH/file"
	mkdir -p $unit
	start use-pages loop read "$SCRATCH/file" 1000000000000
	echo $! >$unit/cgroup.procs
	open_terminal
	run pagecachetop --path "$SCRATCH" -d 0.5
	see '/file$'
	tmux send-keys g
	see '^\[1 file\]' ' DIR$' "/${SCRATCH##*/}\$"
	tmux send-keys 3 g g g
	pause_on ' UNIT$' ' screen-test.service$'
	tmux send-keys Enter p
	see ' of screen-test.service ' ' use-pages( |$)'
	tmux send-keys Escape
	pause_on ' UNIT$' ' screen-test.service$'
	tmux send-keys n
	see '^cache needed by screen-test.service$' '^needs about [45]\.[0-9]M of cache'
	tmux send-keys q
	ends_with 0
	echo "$(<$unit/cgroup.procs)" >/sys/fs/cgroup/cgroup.procs
	rmdir $unit
}

has_colour()
{
	[[ $(tmux capture-pane -p -e) =~ $'\e'\[([0-9]+\;)*[34][0-7][m\;] ]]
}

resize()
{
	tmux resize-window -x "$1" -y "$2"
	await has_size "$2 $1"
}

has_size()
{
	[ "$(stty size <"/proc/$(<pid)/fd/0")" = "$1" ]
}

bytes_read()
{
	awk '$1 == "rchar:" { print $2 }' "/proc/$(<pid)/io"
}

has_read()
{
	[ "$(bytes_read)" -ge "$1" ]
}

names_stay_text_and_fit_any_size()
{
	local long=a-very-long-directory/and-another-below-it/and-a-third/the-end.db size before
	local wide=日本語のとても長いディレクトリの名前/もうひとつ/終わり

	make_data $long $wide $'\e[2J\n\xff'
	start keep_reading $'\e]0;title\a' data/$long data/$wide data/$'\e[2J\n\xff'
	open_terminal
	run pagecachetop --path data -d 0.3
	pause_on ' 3 rows by'
	shows '^.{61}/run/p…d/the-end\.db$' '^.{61}/run/pa…とつ/終わり$' \
		'^.{61}/run/p…b\[2J\\x0a\\xff$' || fail "$(<screen)"
	has_colour || fail "no colour"
	cp screen first

	for size in 1x1 1x30 79x2 20x5; do
		resize "${size%x*}" "${size#*x}"
		# There may be nothing to see: a terminal's last cell cannot be drawn.
		before=$(bytes_read)
		tmux send-keys j k '?'
		await running_and has_read $((before + 3))
		tmux send-keys x
	done
	resize 200 24
	see "/data/$long\$" "/data/$wide\$" '/data/\\x1b\[2J\\x0a\\xff$'
	resize 40 24
	see '^LOOKUPS HIT_RATIO MISSES FILE$' '….*end\.db$'
	resize 80 24
	await running_and is_as_at_first
	tmux send-keys 2
	see ' \\x1b]0;title\\x07$'
	tmux send-keys q
	ends_with 0

	run env NO_COLOR=1 LANG=C pagecachetop --path data -d 0.3
	see '\.\.\..*/the-end\.db$' '\\x82\\x8a$' ' hit ratio 100.0% [ #]*#$'
	! has_colour || fail "colour in spite of NO_COLOR"
}

is_as_at_first()
{
	shows && [ "$(<screen)" = "$(<first)" ]
}

every_exit_restores_the_terminal()
{
	local signal

	open_terminal
	run pagecachetop -d 3600
	# The first figures do not wait for the delay.
	see '^cache '
	! is_restored || fail "the screen is not in use"
	tmux send-keys C-c
	ends_with 0

	for signal in TERM:0 HUP:0 SEGV:139 PWR:158; do
		run pagecachetop
		await running_and is_not is_restored
		see 'q quit'
		kill -s ${signal%:*} "$(<pid)"
		ends_with ${signal#*:}
	done

	run pagecachetop -n 1 -d 0.1
	ends_with 0
	run env TERM=dumb pagecachetop -n 1 -d 0.1
	ends_with 0
	await shows '^total of [0-9.]+ s'
}

ctrl_z_gives_the_terminal_back_until_fg()
{
	open_terminal
	run env PS1=prompt: HISTFILE= bash --norc --noediting -i
	see '^prompt:'
	tmux send-keys 'pagecachetop -d 3600' Enter
	see '^cache '
	tmux send-keys C-z
	see Stopped
	await is_restored
	tmux resize-window -x 60 -y 10
	tmux send-keys fg Enter
	see '^cache ' '^Tab view'
	tmux send-keys 2
	see '\[2 process\]'
}

the_tool_ends_with_its_terminal()
{
	open_terminal
	run nohup sh -c "'exec pagecachetop </dev/tty >/dev/tty'"
	see '^cache '
	kill "$server"
	await is_unused
}

is_unused()
{
	[ "$(</sys/module/pagecache_trace/refcnt)" = 0 ]
}

# That night has an incident in its third interval, and a gap before its fifth.
a_replay_steps_jumps_and_shows_the_incident()
{
	open_terminal
	cat "$SOURCE_DIR/tools/source/recording/schema.sql" "$SOURCE_DIR/selftests/golden/night.sql" | sqlite3 night.db
	run env TZ=UTC0 pagecachetop --from night.db
	see '^2027-01-15 03:10:20 in 10.0 s' '^waited .* ▁+█+▁+ +▁+$'
	tmux send-keys T
	see '^2027-01-15 03:10:10' '^after a gap: nothing was recorded since 2027-01-15 03:00:40'
	tmux send-keys w 4
	see '^2027-01-15 03:00:30' '^waited 8.00s' '\[4 eviction\]' 'memory +tar .* /db/orders' 'suspects: tar-'
	tmux send-keys 1 Enter
	see 'waits of /db/orders' '8.00s .* read .* postgres'
	tmux send-keys t
	see '^2027-01-15 03:00:40' 'waits of /db/orders +0 rows'
	tmux send-keys Escape
	see '\[1 file\]'
	tmux send-keys b 03:00:15 Enter
	see '^2027-01-15 03:00:20'
	tmux send-keys b 03:05 Enter
	see '^2027-01-15 03:10:10' 'not recorded; this spans 2027-01-15 03:00:00 to'
	tmux send-keys q
	ends_with 0
}

run_cases the_keys_switch_sort_filter_pause_and_drill_down \
	the_end_and_the_filter_reach_every_row \
	enter_leads_from_a_file_or_a_process_to_its_waits \
	n_draws_how_much_cache_a_process_needs \
	g_adds_rows_up_and_those_open \
	names_stay_text_and_fit_any_size \
	a_replay_steps_jumps_and_shows_the_incident \
	every_exit_restores_the_terminal \
	ctrl_z_gives_the_terminal_back_until_fg \
	the_tool_ends_with_its_terminal
