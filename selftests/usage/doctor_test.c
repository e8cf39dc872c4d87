// SPDX-License-Identifier: GPL-2.0
/* doctor on a sound machine, and on one that lacks each thing in turn. */
#include <fcntl.h>
#include <regex.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/lib.h"

FIXTURE(doctor) {
	struct scratch fs;
	struct command tool;
};

FIXTURE_SETUP(doctor)
{
	scratch_mount(&self->fs, "tmpfs");
	setenv("TMPDIR", self->fs.dir, 1);
}

FIXTURE_TEARDOWN(doctor)
{
}

/* doctor must exit with @status, and print a line that matches @pattern. */
static void expect_doctor(struct command *tool, void (*prepare)(void *), int status,
			  const char *pattern)
{
	regex_t line;

	command_start(tool, ARGV(tool_path(), "doctor"), prepare, NULL);
	command_finish(tool);
	if (regcomp(&line, pattern, REG_EXTENDED | REG_NEWLINE) ||
	    regexec(&line, tool->out, 0, NULL, 0) || tool->status != status || *tool->err)
		die("expected %d and '%s', got %d:\n%s%s", status, pattern, tool->status, tool->out,
		    tool->err);
}

TEST_F(doctor, all_is_well_on_each_disk)
{
	static const char *const types[] = { "ext4", "xfs", "btrfs" };

	for (size_t i = 0; i < ARRAY_SIZE(types) && !scratch_lacks(types[i]); i++) {
		scratch_mount(&self->fs, types[i]);
		setenv("TMPDIR", self->fs.dir, 1);
		expect_doctor(&self->tool, NULL, 0,
			      "^ok +cold read +pages: lookups 256, hits 0, added 256$");
		EXPECT_EQ(NULL, strstr(self->tool.out, "skip"));
	}
	run_command(&self->tool, "ls", "-A", self->fs.dir);
	EXPECT_STREQ("", self->tool.out);
}

/* As in a container. */
TEST_F(doctor, all_is_well_on_an_overlay)
{
	scratch_mount(&self->fs, "ext4");
	must(chdir(self->fs.dir));
	run_command(&self->tool, "sh", "-ec", "mkdir lower upper work root; "
		    "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay root");
	ASSERT_EQ(0, self->tool.status);
	setenv("TMPDIR", "root", 1);
	expect_doctor(&self->tool, NULL, 0, "^ok +cold read +pages: lookups 256, hits 0, added 256$");
}

static void enter_cgroup_namespace(void *unused)
{
	must(unshare(CLONE_NEWCGROUP));
}

TEST_F(doctor, a_namespace_of_its_own_is_named)
{
	expect_doctor(&self->tool, enter_cgroup_namespace, 3, "^FAIL +cgroups .*cgroup namespace");
	run_command(&self->tool, "unshare", "--pid", "--fork", "--mount-proc", tool_path(), "doctor");
	EXPECT_EQ(3, self->tool.status);
	EXPECT_NE(NULL, strstr(self->tool.out, "FAIL  processes   the PID namespace must be"));
}

TEST_F(doctor, tmpfs_has_no_cold_read)
{
	expect_doctor(&self->tool, NULL, 0, "^skip +cold read .*set TMPDIR to a disk");
}

static void enter_user_namespace(void *unused)
{
	must(unshare(CLONE_NEWUSER));
	write_text("/proc/self/uid_map", "0 0 1");
}

TEST_F(doctor, no_privilege)
{
	expect_doctor(&self->tool, become_nobody, 3, "^FAIL +privileges .*sudo");
	expect_doctor(&self->tool, enter_user_namespace, 3, "^FAIL +privileges .*user namespace");
	expect_doctor(&self->tool, lose_sys_admin, 3, "^FAIL +privileges .*CAP_SYS_ADMIN");
}

TEST_F(doctor, no_module_and_its_fix)
{
	module_unload();
	expect_doctor(&self->tool, NULL, 3, "^FAIL +module .*run: sudo modprobe pagecache_trace$");
	module_load();
	expect_doctor(&self->tool, NULL, 0, "^ok +module");
}

TEST_F(doctor, no_tracefs_and_its_fix)
{
	char *fix;

	umount2("/sys/kernel/debug", MNT_DETACH);
	must(umount2(TRACEFS, MNT_DETACH));
	expect_doctor(&self->tool, NULL, 3, "^FAIL +tracefs .*run: sudo mount");
	fix = strstr(self->tool.out, "sudo mount") + strlen("sudo ");
	ASSERT_EQ(0, run_command(&self->tool, "sh", "-c", strndup(fix, strcspn(fix, "\n"))));
	expect_doctor(&self->tool, NULL, 0, "^ok +tracefs");
}

/* A real lockdown would last until the next boot. */
TEST_F(doctor, lockdown)
{
	must(mount("none", "/sys/kernel/security", "tmpfs", 0, NULL));
	close(must(creat("/sys/kernel/security/lockdown", 0644)));
	write_text("/sys/kernel/security/lockdown", "none integrity [confidentiality]\n");
	expect_doctor(&self->tool, NULL, 3, "^FAIL +lockdown .*boot without");
	write_text("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
	expect_doctor(&self->tool, NULL, 0, "^ok +lockdown");
}

TEST_F(doctor, no_room_for_the_scratch_file)
{
	must(mount(NULL, self->fs.dir, NULL, MS_REMOUNT, "size=4k"));
	expect_doctor(&self->tool, NULL, 3, "^FAIL +scratch .*No space left.*set TMPDIR");
	setenv("TMPDIR", scratch_path(&self->fs, "absent"), 1);
	expect_doctor(&self->tool, NULL, 3, "^FAIL +scratch .*absent: No such file");
}

TEST_F(doctor, a_bad_module)
{
	setenv("LD_PRELOAD", beside_tests("helpers/bad-module.so"), 1);
	setenv("BAD_MODULE", "old", 1);
	expect_doctor(&self->tool, NULL, 3, "^FAIL +version .*0\\.0\\.1.*rmmod");
	setenv("BAD_MODULE", "unhooked", 1);
	expect_doctor(&self->tool, NULL, 3, "^FAIL +hooks .*filemap_read");
	setenv("BAD_MODULE", "blind", 1);
	expect_doctor(&self->tool, NULL, 1, "^FAIL +warm read +lookups is 0 pages, not 256; do not");
}

PAGECACHE_TEST_MAIN
