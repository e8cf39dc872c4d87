// SPDX-License-Identifier: GPL-2.0
/* NFS, where the mount table does not say which directory of the server a mount shows. */
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/waiter.h"
#include "lib/watch.h"

#define NEVER		"2147483647"
/* Read-only, any port, no check of subtrees, and the root of NFSv4. */
#define EXPORT_FLAGS	(0x1 | 0x2 | 0x400 | 0x2000)

FIXTURE(nfs) {
	struct scratch fs;
	const char *control, *home, *www;
};

static void set_loopback(bool up)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = up ? IFF_UP : 0 };

	must(ioctl(must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)), SIOCSIFFLAGS, &loopback));
}

/* What exportfs(8) and rpc.mountd(8) would tell the kernel. */
static void serve(const char *control, const char *dir)
{
	write_text(format("%s/versions", control), "-3 +4\n");
	write_text(format("%s/nfsv4gracetime", control), "10\n");
	write_text(format("%s/portlist", control), "tcp 2049\n");
	write_text(format("%s/threads", control), "1\n");
	/* If the kernel refuses this, the first open waits for the grace period. */
	try_write(format("%s/v4_end_grace", control), "Y\n", 2);
	write_text("/proc/self/net/rpc/auth.unix.ip/channel", "nfsd 127.0.0.1 " NEVER " us\n");
	write_text("/proc/self/net/rpc/nfsd.export/channel",
		   format("us %s " NEVER " %d 65534 65534 0\n", dir, EXPORT_FLAGS));
	write_text("/proc/self/net/rpc/nfsd.fh/channel",
		   format("us 1 \\x00000000 " NEVER " %s\n", dir));
}

static const char *mount_part(const char *dir, const char *part)
{
	const char *point = new_dir(dir, part);

	must(mount(format("127.0.0.1:/%s", part), point, "nfs4", 0,
		   "vers=4.2,soft,addr=127.0.0.1,clientaddr=127.0.0.1"));
	return point;
}

FIXTURE_SETUP(nfs)
{
	const char *export, *control;

	scratch_mount(&self->fs, "ext4");
	export = new_dir(self->fs.dir, "export");
	make_file(format("%s/file", new_dir(export, "home")), 12);
	make_file(format("%s/file", new_dir(export, "www")), 5);
	must(unshare(CLONE_NEWNET));
	set_loopback(true);
	control = new_dir(self->fs.dir, "control");
	if (mount("nfsd", control, "nfsd", 0, NULL) && errno == ENODEV)
		SKIP(return, "this kernel has no NFS server");
	serve(control, export);
	self->control = control;
	self->home = mount_part(self->fs.dir, "home");
	self->www = mount_part(self->fs.dir, "www");
}

FIXTURE_TEARDOWN(nfs)
{
	if (!self->control)
		return;
	set_loopback(true);
	must(umount(self->home));
	must(umount(self->www));
	write_text(format("%s/threads", self->control), "0\n");
}

TEST_F(nfs, mounts_of_subdirectories_have_their_own_files)
{
	const char *home = format("%s/file", self->home), *www = format("%s/file", self->www);
	struct command one, above, all;
	json_object *report;

	watch_start(&one, "file", "--path", self->home);
	watch_start(&above, "file", "--path", self->fs.dir);
	watch_start(&all, "file");
	read_pages(home, 0, TO_END);
	read_pages(www, 0, TO_END);

	report = watch_finish(&one);
	EXPECT_EQ(12, json_int(watch_row(report, "file", home), "lookups"));
	EXPECT_EQ(1, report_rows(report));
	EXPECT_EQ(5, json_int(watch_row(watch_finish(&above), "file", www), "lookups"));
	EXPECT_EQ(12, json_int(watch_row(watch_finish(&all), "file", home), "lookups"));
	report = ls_json("--no-search");
	EXPECT_EQ(mincore_pages(home), file_pages(report, home));
	EXPECT_EQ(mincore_pages(www), file_pages(report, www));
	EXPECT_EQ(5, file_pages(ls_json(self->www), www));
}

static void read_a_byte(int fd)
{
	must(pread(fd, &(char){ 0 }, 1, 0));
}

TEST_F(nfs, a_reader_shows_while_its_server_is_silent)
{
	struct waiter reader = {
		"reader", .file = format("%s/file", self->home), .read_only = true, .work = read_a_byte,
	};
	struct command view;

	waiter_prepare(&reader);
	start_tool(&view, "wait", "-J", "-d", "0.2");
	command_wait_lines(&view, 1);
	set_loopback(false);
	waiter_go(&reader);
	await_sleep_in(reader.pid, SYS_pread64);
	expect_stuck(&view, reader.pid, "read", reader.file);
	set_loopback(true);
	waiter_finish(&reader);
	expect_not_stuck(&view, reader.pid);
	watch_finish(&view);
}

static const char *target;

static void stat_afresh(int fd)
{
	must(syscall(SYS_statx, AT_FDCWD, target, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS,
		     &(struct statx){}));
}

TEST_F(nfs, a_stat_shows_while_its_server_is_silent)
{
	struct waiter asker = { "asker", .file = "/dev/null", .work = stat_afresh };
	struct command view;

	target = self->home;
	waiter_prepare(&asker);
	for (int started_late = 0; started_late < 2; started_late++) {
		start_tool(&view, "wait", "-J", "-d", "0.2");
		command_wait_lines(&view, 1);
		if (!started_late) {
			set_loopback(false);
			waiter_go(&asker);
			await_sleep_in(asker.pid, SYS_statx);
		}
		expect_stuck(&view, asker.pid, "metadata", self->home);
		watch_finish(&view);
	}
	set_loopback(true);
	waiter_finish(&asker);
}

PAGECACHE_TEST_MAIN
