#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Containers and pods whose cgroups and state are written here, as the runtimes and the kubelet
# write them. slow/runtimes_test.sh has real ones.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"
# shellcheck source=selftests/lib/containers.sh
. "$TEST_DIR/lib/containers.sh"

TASKS=/run/containerd/io.containerd.runtime.v2.task
STORAGE=/var/lib/containers/storage/overlay-containers
UID_A=0a1b2c3d-1111-4222-8333-444455556666
UID_B=9f8e7d6c-1111-4222-8333-444455556666
SLICE=kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${UID_A//-/_}.slice
PLAIN=kubepods/besteffort/pod$UID_B
WHO='"\(.pod)|\(.container)"'

# id_of PAIR: those two digits, 32 times.
id_of()
{
	local id

	printf -v id '%32s' ''
	echo "${id// /$1}"
}

setup()
{
	[ -n "${PAGECACHE_TEST_GUEST-}" ] || skip "it makes and removes the cgroups that a kubelet has"
	hide_state
	remove_cgroups
	scratch_mount ext4
}

remove_cgroups()
{
	find $CGROUPS/{kubepods*,docker,*.slice} -depth -type d -delete 2>/dev/null || :
}

make_cgroup()
{
	local dir=$CGROUPS level

	for level in ${1//\// }; do
		echo +memory >"$dir/cgroup.subtree_control"
		dir+=/$level
		[ -d "$dir" ] || mkdir "$dir"
	done
}

# read_in CGROUP FILE [OPERAND...]
read_in()
(
	echo 0 >"$CGROUPS/$1/cgroup.procs"
	exec dd if="$2" of=/dev/null bs=1M status=none "${@:3}"
)

# load CGROUP PAGES: it reads a file of its own, cold.
load()
{
	local file=$SCRATCH/file.$2

	make_cgroup "$1"
	make_file "$file" "$2"
	# Run dd once beforehand, or its own uncached pages would be charged too.
	if [ -z "${warm-}" ]; then
		read_in . "$file"
		evict "$file"
		warm=yes
	fi
	read_in "$1" "$file"
}

put()
{
	mkdir -p "${1%/*}"
	cat >"$1"
}

docker_state()
{
	put "${DOCKER-/var/lib/docker}/containers/$1/config.v2.json" <<-END
		{"ID":"$1","Config":{"Labels":{"Name":"/decoy"}},"Name":"/$2","Driver":"overlay2"}
	END
}

# cri_state ID TYPE NAMESPACE POD [CONTAINER]
cri_state()
{
	put "$TASKS/k8s.io/$1/config.json" <<-END
		{"ociVersion":"1.1.0","annotations":{"io.kubernetes.cri.container-type":"$2",
		${5:+"\"io.kubernetes.cri.container-name\":\"$5\","}
		"io.kubernetes.cri.sandbox-namespace":"$3","io.kubernetes.cri.sandbox-name":"$4"}}
	END
}

# The kernel brings memory.stat up to date within two seconds.
has_cached()
{
	[[ $(<"$CGROUPS/$1/memory.stat") = *$'\nfile '$(($2 * PAGE_BYTES))$'\n'* ]]
}

# Two containerd pods, one for each cgroup driver, which both have a container "app"; a Docker
# container; and a service.
populate()
{
	cri_state "$(id_of a1)" container shop db-0 app
	cri_state "$(id_of a2)" container shop db-0 backup
	cri_state "$(id_of a3)" sandbox shop db-0
	cri_state "$(id_of b1)" container test db-0 app
	docker_state "$(id_of c1)" web
	load "$SLICE/cri-containerd-$(id_of a1).scope" 1024
	load "$SLICE/cri-containerd-$(id_of a2).scope" 2048
	load "$SLICE/cri-containerd-$(id_of a3).scope" 1
	load "$PLAIN/$(id_of b1)" 30
	load "system.slice/docker-$(id_of c1).scope" 40
	load system.slice/cron.service/job 50
	await has_cached "$SLICE/cri-containerd-$(id_of a1).scope" 1024
	await has_cached "$SLICE/cri-containerd-$(id_of a2).scope" 2048
	await has_cached "$SLICE/cri-containerd-$(id_of a3).scope" 1
	await has_cached "$PLAIN/$(id_of b1)" 30
	await has_cached "system.slice/docker-$(id_of c1).scope" 40
	await has_cached "$SLICE" 3073
	await has_cached "$PLAIN" 30
	await has_cached kubepods.slice 3073
	await has_cached kubepods 30
	await has_cached system.slice 90
}

# listed NAME-FILTER OPTION...
listed()
{
	pagecachetop ls -J "${@:2}" "$SCRATCH" | pages /dev/stdin "$1" cached
}

# refused REGEX ARGUMENT...
refused()
{
	local status=0

	pagecachetop "${@:2}" 2>said || status=$?
	assert_eq 2 $status "the status of ${*:2}"
	assert_match "$1" "$(<said)"
}

each_runtime_and_driver_gives_names()
{
	local pod_c=kubepods/burstable/pod${UID_A/0a/0c} pod_d=kubepods-pod${UID_A//[-0]/_}.slice

	setup
	docker_state "$(id_of 01)" by-systemd
	load "system.slice/docker-$(id_of 01).scope" 1
	mkdir -p /var/lib/elsewhere/overlay2/layer/merged
	mount -t tmpfs root /var/lib/elsewhere/overlay2/layer/merged
	DOCKER=/var/lib/elsewhere docker_state "$(id_of 02)" by-cgroupfs
	load "docker/$(id_of 02)/below" 2
	put $STORAGE/containers.json <<-END
		[{"id":"$(id_of 03)","names":["of-podman"]},
		 {"id":"$(id_of 04)","names":["k8s_listed_web-1_shop_${UID_A}_0"]}]
	END
	load "machine.slice/libpod-$(id_of 03).scope/container" 3
	load "$SLICE/crio-$(id_of 04).scope" 4
	put "$STORAGE/$(id_of 05)/userdata/config.json" <<-END
		{"annotations":{"io.kubernetes.container.name":"bundled",
		"io.kubernetes.pod.name":"web-2","io.kubernetes.pod.namespace":"shop"}}
	END
	load "$PLAIN/crio-$(id_of 05)" 5
	load "$PLAIN/crio-conmon-$(id_of 05)" 6
	mkdir -p /var/log/containers "/var/log/pods/shop_web-3_${UID_A/0a/0c}"
	ln -s nowhere "/var/log/containers/web-3_shop_only-logged-$(id_of 07).log"
	load "$pod_c/$(id_of 07)" 7
	cri_state "$(id_of 08)" container shop web-4 mixed
	load "system.slice/containerd.service/$pod_d:cri-containerd:$(id_of 08)" 8
	load "system.slice/docker-$(id_of 09).scope" 9
	load "kubepods/pod${UID_A/0a/0e}/$(id_of 10)" 10
	echo user:x:7:7::/var/lib/home:/bin/sh >passwd
	mount --bind passwd /etc/passwd
	DOCKER=/var/lib/home/.local/share/docker docker_state "$(id_of 11)" rootless
	load "user.slice/user-7.slice/user@7.service/user.slice/docker-$(id_of 11).scope" 11

	assert_eq "0e1b2c3d|101010101010=10 null|090909090909=9 null|by-cgroupfs=2 null|by-systemd=1 \
null|null=6 null|of-podman=3 null|rootless=11 shop/web-1|listed=4 shop/web-2|bundled=5 \
shop/web-3|only-logged=7 shop/web-4|mixed=8" "$(listed "$WHO" --by container)"
	assert_eq "0e1b2c3d=10 null=26 shop/web-1=4 shop/web-2=11 shop/web-3=7 shop/web-4=8" \
		"$(listed .pod --by pod)"
	umount /etc/passwd
}

# kind_node CGROUP: its first process, which has a /run of its own with the state of one container.
kind_node()
{
	echo 0 >"$CGROUPS/$1/init.scope/cgroup.procs"
	exec unshare --mount bash -c "mount --bind own $TASKS && echo ready && exec sleep 9999"
}

other_managers_give_names()
{
	local node

	setup
	node=system.slice/docker-$(id_of 01).scope
	docker_state "$(id_of 01)" kind-worker
	load "$node/init.scope" 1
	TASKS=own cri_state "$(id_of 02)" container shop db-0 app
	mkdir -p $TASKS
	start kind_node "$node" >said
	await has_line said ready
	load "$node/kubelet.slice/kubelet-kubepods.slice/kubelet-${SLICE##*/}/cri-containerd-$(id_of 02).scope" 2
	DOCKER=/var/snap/docker/common/var-lib-docker docker_state "$(id_of 03)" of-snap
	load "system.slice/docker-$(id_of 03).scope" 3
	load machine.slice/systemd-nspawn@box.service/payload 4
	load "nomad.slice/share.slice/$UID_A.web.scope" 5
	load other.slice/lxc.payload.box/system.slice/db.service 6

	assert_eq "null|$UID_A.web=5 null|box@/lxc=6 null|box@/nspawn=4 null|kind-worker=1 null|of-snap=3 \
shop/db-0|app=2" "$(listed "$WHO" --by container)"
	assert_eq "null|box@/lxc=6" "$(listed "$WHO" --by container --container box@/lxc)"
}

bad_state_costs_only_that_name()
{
	local dir=/var/lib/docker/containers i

	setup
	for i in {1..9}; do
		docker_state "$(id_of "0$i")" "name$i"
		load "docker/$(id_of "0$i")" "$i"
	done
	truncate -s 40 "$dir/$(id_of 01)/config.v2.json"
	truncate -s 1T "$dir/$(id_of 02)/config.v2.json"
	rm "$dir/$(id_of 03)/config.v2.json"
	mkfifo "$dir/$(id_of 03)/config.v2.json"
	ln -sf /dev/zero "$dir/$(id_of 04)/config.v2.json"
	echo '{"Name":["/x"]}' >"$dir/$(id_of 05)/config.v2.json"
	docker_state "$(id_of 06)" 'cut\u0000short'
	docker_state "$(id_of 07)" 'a\u001b[2J\n\"}'
	printf '\xef\xbb\xbf{\r\n"Name": "/saved"\r\n}\r\n' >"$dir/$(id_of 08)/config.v2.json"
	echo '{"id":3}' | put $STORAGE/containers.json
	mkdir -p /var/log/{pods/{_,a__b,x},containers/{-.log,a_b.log}}

	assert_eq '"010101010101"=1 "020202020202"=2 "030303030303"=3 "040404040404"=4 '\
'"050505050505"=5 "060606060606"=6 "a\u001b[2J\n\"}"=7 "name9"=9 "saved"=8' \
		"$(listed '.container | tojson' --by container)"
	assert_match ' a\\x1b\[2J\\x0a"}$' "$(pagecachetop ls --by container "$SCRATCH")"
}

listings_add_up_and_select()
{
	setup
	populate
	assert_eq "null|null=50 null|web=40 shop/db-0|POD=1 shop/db-0|app=1024 shop/db-0|backup=2048 \
test/db-0|app=30" "$(listed "$WHO" --by container)"
	assert_eq "null=90 shop/db-0=3073 test/db-0=30" "$(listed .pod --by pod)"
	assert_eq "/kubepods.slice=3073 /kubepods=30 /system.slice=90" \
		"$(listed .cgroup --by cgroup --depth 1)"
	assert_eq "cron.service=50" "$(listed .unit --by unit --unit cron)"
	assert_eq "null|web=40 shop/db-0|backup=2048" \
		"$(listed "$WHO" -o cached,pod,container --container c1c --container backup)"
	assert_eq "test/db-0|app=30" "$(listed "$WHO" --by container --container app --pod test/db-0)"
	assert_eq "null=40" "$(listed .pod --by pod --unit system.slice --container web)"
	assert_eq "null=50 test/db-0=30" \
		"$(listed .pod --by pod --cgroup /kubepods --cgroup /system.slice/cron.service)"
	pagecachetop baseline -J --container web --container backup -- true >sampled
	assert_eq $((2088 * PAGE_BYTES)) "$(jq .initial sampled)"

	# shellcheck source=tools/packaging/pagecachetop.bash
	. "$SOURCE_DIR/tools/packaging/pagecachetop.bash"
	COMP_WORDS=(pagecachetop wait --pod sh)
	COMP_CWORD=3
	_pagecachetop pagecachetop sh --pod
	assert_eq shop/db-0 "${COMPREPLY[*]}"

	refused 'ambiguous: app of shop/db-0, app of test/db-0; add --pod' ls --container app
	refused 'ambiguous: shop/db-0, test/db-0' file --pod db-0
	refused 'ambiguous: a1a1a1a1a1a1 \(app of shop/db-0\), a2a2.*, a3a3' size --container a
	refused 'no container nginx; there are POD of shop/db-0, .*, web' cgroup --container nginx
	refused 'no unit ssh.service; there are .*cron.service' baseline --unit ssh -- true

	# Only the pod's own cgroup has pages of this file, and there are no logs.
	load "$PLAIN/of-no-container" 60
	assert_eq test/db-0=60 "$(pagecachetop ls -J -o cached,pod "$SCRATCH/file.60" |
		pages /dev/stdin .pod cached)"

	rmdir "$CGROUPS/system.slice/docker-$(id_of c1).scope"
	# Newer kernels eventually move the pages of a removed cgroup to its parent.
	if [ "$(uname -r | cut -d. -f1)" -lt 7 ]; then
		assert_eq "web=40" "$(listed .container --by container --container web)"
	fi
}

views_add_up_and_agree_with_the_kernel()
{
	local by

	setup
	populate
	assert_eq "shop/db-0=3073" \
		"$(pagecachetop ls -J --by pod --pod shop/db-0 | pages /dev/stdin .pod cached)"
	for by in container pod unit; do
		watch_to $by cgroup --by $by -J
	done
	watch_to depth cgroup --depth 1 -J
	watch_to chosen cgroup --by container --pod shop/db-0 --path "$SCRATCH" -J
	read_in "$SLICE/cri-containerd-$(id_of a1).scope" "$SCRATCH/file.1024"
	read_in "$SLICE/cri-containerd-$(id_of a1).scope" "$SCRATCH/file.30"
	read_in "$PLAIN/$(id_of b1)" "$SCRATCH/file.40"
	finish

	assert_eq "shop/db-0|app=1054" "$(pages chosen "$WHO" lookups)"
	assert_match ' shop/db-0=3073 test/db-0=30$' "$(pages pod .pod cached)"
	assert_match ' null\|web=40 shop/db-0\|POD=1 shop/db-0\|app=1024 ' "$(pages container "$WHO" cached)"
	assert_match ' /kubepods.slice=3073 /kubepods=30 /system.slice=90' "$(pages depth .cgroup cached)"
	for by in container pod unit depth; do
		jq -e '[.rows[].lookups] as $lookups | [.rows[].cached] as $cached |
			.total | .lookups == ($lookups | add) and .cached == ($cached | add)' $by
	done
}

# Whether the tool has asked for the state since FILE was last touched.
was_read()
{
	[ "$(stat -c %X "$1")" != 0 ]
}

# come_and_go ID NAME PAGES
come_and_go()
{
	local state=/var/lib/docker/containers/$1/config.v2.json

	docker_state "$1" "$2"
	touch -a -d @0 "$state"
	make_cgroup "docker/$1"
	await was_read "$state"
	# The tool is back in poll(2), so it has finished handling the new container.
	await is_counting
	read_in "docker/$1" "$SCRATCH/file.99" bs="$PAGE_BYTES" count="$3"
	rmdir "$CGROUPS/docker/$1"
	rm "$state"
}

a_name_outlasts_its_container_and_is_followed()
{
	local view

	setup
	docker_state "$(id_of 01)" web
	load "docker/$(id_of 01)" 99
	for view in "cgroup --by container" "size --at 1M"; do
		# shellcheck disable=SC2086 # a list of words
		watch_to "${view%% *}" $view --container web -J --path "$SCRATCH"
		come_and_go "$(id_of 02)" web 20
		come_and_go "$(id_of 03)" other 5
		come_and_go "$(id_of 04)" web 30
		finish
	done
	assert_eq web=50 "$(pages cgroup .container lookups)"
	assert_eq $((30 * PAGE_BYTES)) "$(jq .total.touched size)"
}

podman_state()
{
	echo "[{\"id\":\"$1\",\"names\":[\"$2\"]}]" | put $STORAGE/containers.json
}

workloads_with_the_same_name_are_never_merged()
{
	local docker=db@/var/lib/docker/containers podman=db@$STORAGE other=db@/var/lib/2/containers
	local pod=kubepods.slice/kubepods-pod${UID_A//-/_}.slice

	setup
	docker_state "$(id_of 01)" db
	load "system.slice/docker-$(id_of 01).scope" 1
	podman_state "$(id_of 02)" db
	load "machine.slice/libpod-$(id_of 02).scope" 2
	mkdir -p /var/lib/2/overlay2/layer/merged
	mount -t tmpfs root /var/lib/2/overlay2/layer/merged
	DOCKER=/var/lib/2 docker_state "$(id_of 03)" db
	load "system.slice/docker-$(id_of 03).scope" 4
	cri_state "$(id_of 04)" container shop db-0 app
	load "$pod/cri-containerd-$(id_of 04).scope" 8
	cri_state "$(id_of 05)" container shop db-0 app
	load "$PLAIN/$(id_of 05)" 16
	load a.slice/job.service 32
	load b.slice/job.service 64
	load b.slice/nested.service/a.slice/job.service 128

	watch_to /dev/null record db --rows 100000
	watch_to live cgroup --by container --path "$SCRATCH" --format prometheus
	read_in "system.slice/docker-$(id_of 01).scope" "$SCRATCH/file.1"
	read_in "machine.slice/libpod-$(id_of 02).scope" "$SCRATCH/file.2"
	read_in "system.slice/docker-$(id_of 03).scope" "$SCRATCH/file.4"
	finish
	assert_eq 3 "$(grep -cE '^pagecachetop_cgroup_lookups_total\{.*container="db[^"]*"} [124]$' live)"

	assert_eq "null|$other=4 null|$podman=2 null|$docker=1 null|null=224 \
shop/db-0@/kubepods.slice|app=8 shop/db-0@/kubepods|app=16" "$(listed "$WHO" --by container)"
	assert_match 'job.service@/a.slice=32 job.service@/b.slice=64 ' "$(listed .unit --by unit)"
	refused "ambiguous: $other, $podman, $docker; .*NAME@MANAGER" evict --container db "$SCRATCH"
	refused "ambiguous: $other, $podman, $docker;" warm --charge-to db "$SCRATCH"
	make_file "$SCRATCH/warmed" 3
	pagecachetop warm --charge-to "$podman" "$SCRATCH/warmed" >/dev/null
	assert_eq "$podman=5" "$(listed .container --by container --container "$podman")"
	rm "$SCRATCH/warmed"
	refused 'ambiguous: shop/db-0@/kubepods, shop/db-0@/kubepods.slice;' file --pod shop/db-0
	refused 'ambiguous: job.service@/a.slice, job.service@/b.slice;' ls --unit job
	assert_eq "$podman=2" "$(listed .container --by container --container "$podman")"
	assert_eq "$docker=1" "$(listed .container --by container --container 0101)"
	assert_eq app=16 "$(listed .container --by container --pod db-0@/kubepods --container app)"
	assert_eq null=64 "$(listed .pod --by pod --unit job.service@/b.slice)"
	assert_eq null=32 "$(listed .pod --by pod --unit a.slice)"

	pagecachetop cgroup --from db --by container -J --path "$SCRATCH" >replayed
	assert_eq '[1,2,4]' "$(jq -c '[.rows[] | select(.container // "" | test("^db")).lookups] | sort' replayed)"
	refused 'ambiguous: db' file --from db --container db
}

# Only the first of each pair replaces the selected container.
a_later_workload_with_the_same_name_is_not_followed()
{
	local id count=0

	setup
	docker_state "$(id_of 01)" db
	load "docker/$(id_of 01)" 99
	cri_state "$(id_of 02)" container shop web-7d4b9c6f5-x2x4z app
	make_cgroup "$PLAIN/$(id_of 02)"
	watch_to db cgroup --by container --container db --container app -J --path "$SCRATCH"
	watch_to all cgroup --by container -J --path "$SCRATCH"
	docker_state "$(id_of 03)" db
	podman_state "$(id_of 04)" db
	cri_state "$(id_of 05)" container shop web-5f6c9b4d7-qq9zk app
	cri_state "$(id_of 06)" container shop mail-5f6c9b4d7-qq9zk app
	for id in "system.slice/docker-$(id_of 03).scope" "machine.slice/libpod-$(id_of 04).scope" \
		"${PLAIN/9f/05}/$(id_of 05)" "${PLAIN/9f/06}/$(id_of 06)"; do
		make_cgroup "$id"
		read_in "$id" "$SCRATCH/file.99" bs="$PAGE_BYTES" count=$((1 << count++))
	done
	finish
	assert_eq "null|db=1 shop/web-5f6c9b4d7-qq9zk|app=4" "$(pages db "$WHO" lookups)"
	assert_match '^app=4 app=8 db[^ ]*=[12] db[^ ]*=[12]$' "$(pages all .container lookups)"
}

tables_for_people_are_short()
{
	local line

	setup
	populate
	assert_match " /kubepods.slice/.*-pod0a1b2c3d\*.slice/cri-containerd-a2a2a2a2a2a2\*.scope \
\[shop/db-0 backup]$" "$(pagecachetop ls --by cgroup "$SCRATCH")"
	for line in --noheadings -J "--format csv" "--format prometheus"; do
		# shellcheck disable=SC2086 # a list of words
		assert_match "/$SLICE/cri-containerd-$(id_of a2).scope(\$|\")" \
			"$(pagecachetop ls --by cgroup $line "$SCRATCH")"
	done
	script -qec "stty cols 70; pagecachetop ls --by cgroup $SCRATCH; pagecachetop cgroup -- \
		sh -c 'echo 0 >$CGROUPS/$PLAIN/$(id_of b1)/cgroup.procs; cat $SCRATCH/file.1 >/dev/null'" \
		/dev/null | tr -d '\r' >shown
	assert_match '\.\.\..*\[shop/db-0 backup]$' "$(<shown)"
	assert_match '^total of ' "$(<shown)"
	assert_eq 70 "$(wc -L <shown)"
}

metrics_have_the_labels_of_cadvisor()
{
	local name cached=pagecachetop_cgroup_cached_bytes

	command -v promtool >/dev/null || skip "promtool is not installed"
	setup
	populate
	pagecachetop cgroup --by container -n 2 -d 0.1 --format prometheus --output-file grouped
	pagecachetop cgroup -n 1 -d 0.1 --format prometheus --output-file plain
	pagecachetop ls --by pod --format prometheus --output-file listing "$SCRATCH"
	for name in grouped plain listing; do
		promtool check metrics <$name
	done
	assert_match "^$cached\{namespace=\"shop\",pod=\"db-0\",container=\"backup\"} $((2048 * PAGE_BYTES))\$" \
		"$(<grouped)"
	assert_match "^$cached\{namespace=\"\",pod=\"\",container=\"\"} [1-9]" "$(<grouped)"
	assert_match "^$cached\{cgroup=\"/$SLICE/cri-containerd-$(id_of a2).scope\"} $((2048 * PAGE_BYTES))\$" \
		"$(<plain)"
	assert_match "_cached_bytes\{namespace=\"shop\",pod=\"db-0\"} $((3073 * PAGE_BYTES))\$" "$(<listing)"
}

a_recording_keeps_the_names_and_the_idle()
{
	local by

	setup
	populate
	watch_to /dev/null record db --rows 100000
	for by in container pod; do
		watch_to $by cgroup --by $by -J -o "lookups,cached,pod,$by" --cgroup "/${SLICE%%/*}"
	done
	read_in "$SLICE/cri-containerd-$(id_of a1).scope" "$SCRATCH/file.1024"
	finish
	remove_cgroups
	rm -r $TASKS

	for by in container pod; do
		pagecachetop cgroup --from db --by $by -J -o "lookups,cached,pod,$by" --cgroup "/${SLICE%%/*}" >replayed
		assert_eq "$(jq -c '.rows | sort' $by)" "$(jq -c '.rows | sort' replayed)" "rows by $by"
	done
	pagecachetop file --from db -J --path "$SCRATCH" --pod shop/db-0 --container a1a1 >report
	assert_eq "$SCRATCH/file.1024=1024" "$(pages report .file lookups)"
	pagecachetop ls --from db -J --by container --pod test/db-0 "$SCRATCH" >report
	assert_eq "test/db-0|app=30" "$(pages report "$WHO" cached)"
}

[ -z "${PAGECACHE_TEST_GUEST-}" ] || trap remove_cgroups EXIT
run_cases each_runtime_and_driver_gives_names other_managers_give_names bad_state_costs_only_that_name \
	listings_add_up_and_select views_add_up_and_agree_with_the_kernel \
	a_name_outlasts_its_container_and_is_followed \
	workloads_with_the_same_name_are_never_merged \
	a_later_workload_with_the_same_name_is_not_followed tables_for_people_are_short \
	metrics_have_the_labels_of_cadvisor a_recording_keeps_the_names_and_the_idle
