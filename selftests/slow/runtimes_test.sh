#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Real containers, of an image that is made here. No network is used.

# shellcheck source=selftests/lib/lib.sh
. "${0%/*}/lib/lib.sh"
# shellcheck source=selftests/lib/watch.sh
. "$TEST_DIR/lib/watch.sh"
# shellcheck source=selftests/lib/containers.sh
. "$TEST_DIR/lib/containers.sh"

RUNTIMES=${PAGECACHE_TEST_RUNTIMES-}
PATH=$RUNTIMES/usr/bin:$RUNTIMES/usr/sbin:$RUNTIMES/sbin:$PATH
VOLUME=/var/lib/volume

make_image()
{
	[ -x "$RUNTIMES/usr/sbin/dockerd" ] || skip "run: make test-runtimes"
	hide_state
	scratch_mount ext4
	mount --bind "$SCRATCH" /var/lib
	echo "+cpu +cpuset +io +pids" >$CGROUPS/cgroup.subtree_control
	modprobe overlay
	mkdir -p image/{bin,data,var/tmp} $VOLUME
	cp /bin/busybox image/bin
	head -c $((2048 * PAGE_BYTES)) /dev/zero | tee $VOLUME/shared >image/data/table
	cat >image/bin/work <<-END
		#!/bin/busybox sh
		busybox dd if=/data/table of=/dev/null bs=$PAGE_BYTES count=\$1
		busybox dd if=/mnt/shared of=/dev/null bs=$PAGE_BYTES count=\$1
		busybox dd if=/dev/zero of=/data/new bs=$PAGE_BYTES count=300
		echo finished
		exec busybox sleep \$2
	END
	chmod +x image/bin/work
}

add_tool()
{
	cp "$PAGECACHETOP" image/bin
	ldd "$PAGECACHETOP" | grep -oP '\s\K/\S+' | xargs cp --dereference --parents -t image
}

# start_small RUNNER: RUNNER takes a name and a command, and runs a container that removes itself.
start_small()
{
	start "$1" small work 1024 9999 >said
	await has_line said finished
}

# expect_names RUNNER: "small" is left running. Of "large", nothing is left when the report is made.
expect_names()
{
	watch_to containers cgroup --by container -J --path $VOLUME
	watch_to table file -b --limit 0 -o lookups,file
	start_small "$1"
	"$1" large work 2048 0
	finish
	assert_eq "large=2048 small=1024" "$(pages containers .container lookups)"
	assert_match '^ +1024 small:/data/table$' "$(<table)"
	assert_match '^ +2048 large:/data/table$' "$(<table)"

	pagecachetop ls --container small -J -o file,cached,container >listing
	assert_eq small=300 "$(jq '.rows |= map(select(.file // "" | endswith("/data/new")))' listing |
		pages /dev/stdin .container cached)"
	assert_match ' small:/data/new$' "$(pagecachetop ls --limit 0)"
}

start_containerd()
{
	printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >containerd.toml
	start containerd --config containerd.toml 2>containerd.log
	await has_line containerd.log 'successfully booted'
}

# Docker would give a containerd of its own less time to start than an emulated one needs.
start_docker()
{
	start_containerd
	# Without this file, Docker mistakes apparmor_parser's warning for its version.
	install -D /dev/null /etc/apparmor/parser.conf
	start dockerd --containerd /run/containerd/containerd.sock --bridge none --iptables=false \
		--ip-forward=false 2>dockerd.log
	await has_line dockerd.log 'API listen on'
	tar -c -C image . | docker import - image
}

docker_once()
{
	docker run --rm --network none --volume $VOLUME:/mnt --name "$1" image "${@:2}"
}

# in_container ARGUMENT...: the tool, with the options that the manual lists, except $WITHOUT.
in_container()
{
	local option options=()

	for option in --pid=host --cgroupns=host --cap-add={SYS_ADMIN,SYS_PTRACE,DAC_OVERRIDE} \
		--security-opt=apparmor=unconfined --volume=/sys/kernel/tracing:/sys/kernel/tracing; do
		[ "$option" = "${WITHOUT-}" ] || options+=("$option")
	done
	docker run --rm --network none --cap-drop ALL "${options[@]}" image pagecachetop "$@"
}

expect_the_tool_to_run_inside()
{
	# The host is where the first process is.
	nsenter --target 1 --mount mount "$(findmnt --noheadings --output SOURCE "$SCRATCH")" /var/lib
	in_container doctor
	assert_match ' small:/data/new$' "$(in_container ls --container small)"
	assert_match '^FAIL +processes .*AppArmor' \
		"$(WITHOUT=--security-opt=apparmor=unconfined in_container doctor || :)"
	nsenter --target 1 --mount umount /var/lib
}

# One case, as Docker takes long to start.
docker_containers_have_their_names_and_one_runs_the_tool()
{
	make_image
	add_tool
	start_docker
	expect_names docker_once
	expect_the_tool_to_run_inside

	watch_to replaced cgroup --by container --container small --path $VOLUME -J
	docker rename small old
	docker_once small work 77 0
	finish
	assert_eq small=77 "$(pages replaced .container lookups)"
	docker kill old
}

podman_once()
{
	podman --conmon "$RUNTIMES/usr/bin/conmon" --runtime "$RUNTIMES/usr/sbin/runc" \
		--cgroup-manager cgroupfs --events-backend none --storage-driver overlay "$@"
}

podman_run()
{
	podman_once run --rm --network none --ulimit nofile=1024 --ulimit nproc=1024 \
		--volume $VOLUME:/mnt --name "$1" image "${@:2}"
}

podman_containers_have_their_names()
{
	make_image
	export LD_LIBRARY_PATH=$RUNTIMES/usr/lib/x86_64-linux-gnu:$RUNTIMES/lib/x86_64-linux-gnu
	tar -c -C image . >image.tar
	podman_once import --signature-policy "$RUNTIMES/etc/containers/policy.json" image.tar image
	expect_names podman_run
	podman_once kill small
}

ctr_run()
{
	ctr run --rm --mount type=bind,src=$VOLUME,dst=/mnt,options=rbind localhost/image:1 "$@"
}

# An archive as "docker save" writes it.
save_image()
{
	local sum

	tar -c -C image . >layer.tar
	sum=$(sha256sum layer.tar)
	jq -n --arg layer "sha256:${sum%% *}" '{architecture: "amd64", os: "linux",
		config: {Env: ["PATH=/bin"]}, rootfs: {type: "layers", diff_ids: [$layer]}}' >config.json
	jq -n '[{Config: "config.json", RepoTags: ["localhost/image:1"], Layers: ["layer.tar"]}]' \
		>manifest.json
	tar -c manifest.json config.json layer.tar
}

containerd_containers_have_their_names()
{
	make_image
	start_containerd
	save_image | ctr images import -
	expect_names ctr_run
	ctr tasks kill --signal KILL small
}

has_written()
{
	kill -0 $! || fail "the container has ended"
	[ "$(stat -c %s /var/lib/box/data/new 2>&1)" = $((300 * PAGE_BYTES)) ]
}

# expect_system_container NAME: it was started last, and is charged for the file that it writes.
expect_system_container()
{
	await has_written
	pagecachetop ls --by container -J /var/lib/box/data/new >listing
	assert_eq "$1=300" "$(pages listing .container cached)"
	assert_match " $1:/data/new\$" "$(pagecachetop ls --container "$1" --limit 0)"
}

make_system_image()
{
	make_image
	mkdir -p image/{dev,etc,mnt,proc,sys,usr}
	echo ID=test >image/etc/os-release
	cp $VOLUME/shared image/mnt
	cp -R image /var/lib/box
	export LD_LIBRARY_PATH=$RUNTIMES/usr/lib/x86_64-linux-gnu:$RUNTIMES/usr/lib/x86_64-linux-gnu/systemd
}

lxc_containers_have_their_names()
{
	make_system_image
	mkdir -p /var/lib/lxc/box mounted
	printf '%s\n' 'lxc.rootfs.path = dir:/var/lib/box' "lxc.rootfs.mount = $PWD/mounted" \
		'lxc.net.0.type = none' 'lxc.apparmor.profile = unchanged' 'lxc.autodev = 1' \
		'lxc.mount.auto = proc' >/var/lib/lxc/box/config
	start lxc-start --foreground --name box -- /bin/work 1 9999
	expect_system_container box
	lxc-stop --kill --name box
}

# As systemd-nspawn@.service starts it. The guest has no systemd to make the unit's cgroup.
nspawn_unit()
{
	mkdir -p $CGROUPS/machine.slice/systemd-nspawn@tin.service
	echo +memory >$CGROUPS/machine.slice/cgroup.subtree_control
	echo 0 >$CGROUPS/machine.slice/systemd-nspawn@tin.service/cgroup.procs
	exec systemd-nspawn --quiet --keep-unit --register=no --pipe --directory /var/lib/box /bin/work 1 9999
}

nspawn_containers_have_their_names()
{
	make_system_image
	start nspawn_unit
	expect_system_container tin
	echo 1 >$CGROUPS/machine.slice/systemd-nspawn@tin.service/cgroup.kill
}

run_cases lxc_containers_have_their_names nspawn_containers_have_their_names \
	docker_containers_have_their_names_and_one_runs_the_tool podman_containers_have_their_names \
	containerd_containers_have_their_names
