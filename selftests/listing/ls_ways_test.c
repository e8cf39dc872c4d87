// SPDX-License-Identifier: GPL-2.0
/* ls skips work for a part of a filesystem and for an overlay, and must still miss nothing. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/lib.h"
#include "lib/listed.h"

#define UNCACHED	400

static void delete_while_open(const char *path)
{
	must(open(path, O_RDONLY | O_CLOEXEC));
	must(unlink(path));
}

static void list_subdirectory(struct __test_metadata *_metadata, const char *type)
{
	const char *small, *below, *gone, *file;
	struct json_object *report;
	struct scratch fs;

	scratch_mount(&fs, type);
	small = new_dir(fs.dir, "small");
	below = new_dir(small, "below");
	gone = new_dir(small, "gone");
	file = new_cached(below, "file", 1);
	must(link(new_cached(fs.dir, "outside", 2), format("%s/linked", small)));
	must(link(new_cached(small, "twice", 4), format("%s/twice", below)));
	delete_while_open(new_cached(small, "deleted", 8));
	delete_while_open(new_cached(gone, "deleted", 16));
	must(rmdir(gone));
	must(write(must(open(small, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)),
		   calloc(32, PAGE_BYTES), 32 * PAGE_BYTES));
	new_cached(fs.dir, "beside", 64);
	delete_while_open(new_cached(fs.dir, "deleted", 128));

	for (int reclaimed = 0; reclaimed < 2; reclaimed++) {
		if (reclaimed)
			reclaim_dentries();
		report = ls_json(small);
		EXPECT_EQ(63, total_pages(report));
		EXPECT_EQ(6, report_rows(report));
		EXPECT_EQ(mincore_pages(file), file_pages(report, file));
		EXPECT_EQ(16, file_pages(report, format("%s/deleted (deleted)", gone)));
	}
}

TEST(a_subdirectory_on_ext4)
{
	list_subdirectory(_metadata, "ext4");
}

TEST(a_subdirectory_on_xfs)
{
	list_subdirectory(_metadata, "xfs");
}

FIXTURE(layers) {
	struct scratch fs, other;
	const char *root;
};

FIXTURE_VARIANT(layers) {
	const char *options;
	bool keeps_names;
};

FIXTURE_VARIANT_ADD(layers, plain) { "index=off,metacopy=off,redirect_dir=on", true };
FIXTURE_VARIANT_ADD(layers, metacopy) { "index=off,metacopy=on,redirect_dir=on", false };
FIXTURE_VARIANT_ADD(layers, index) { "index=on,metacopy=off,redirect_dir=on", false };

/* The lowest layer is on another filesystem. */
FIXTURE_SETUP(layers)
{
	const char *top, *base, *many;

	scratch_mount(&self->fs, "ext4");
	scratch_mount(&self->other, "xfs");
	top = new_dir(self->fs.dir, "top");
	base = new_dir(self->other.dir, "base");
	many = new_dir(base, "many");
	for (int i = 0; i < UNCACHED; i++)
		must(mknod(format("%s/%d", many, i), S_IFREG | 0644, 0));
	new_cached(new_dir(base, "dir"), "file", 1);
	new_cached(new_dir(top, "dir"), "other", 2);
	new_cached(base, "covered", 4);
	new_cached(top, "covered", 8);
	new_cached(base, "removed", 16);
	new_cached(base, "changed", 32);
	must(link(new_cached(base, "linked", 64), format("%s/link", base)));
	new_cached(self->fs.dir, "beside", 128);
	self->root = new_dir(self->fs.dir, "root");
	must(mount("overlay", self->root, "overlay", 0,
		   format("lowerdir=%s:%s,upperdir=%s,workdir=%s,xino=off,%s", top, base,
			  new_dir(self->fs.dir, "upper"), new_dir(self->fs.dir, "work"),
			  variant->options)));
	must(chdir(self->root));
	must(unlink("removed"));
	close(must(open("changed", O_WRONLY)));
	read_file("changed", PAGE_BYTES);
}

FIXTURE_TEARDOWN(layers)
{
}

static long inodes_in_memory(void)
{
	return atol(read_text("/proc/sys/fs/inode-nr"));
}

/* @names are exactly the visible files that hold pages. */
static void check_listing(struct __test_metadata *_metadata, const char *root, const char *dir,
			  const char *const *names)
{
	struct json_object *report;
	uint64_t pages = 0;
	size_t count = 0;

	reclaim_dentries();
	report = ls_json(format("%s%s", root, dir));
	for (; names[count]; count++) {
		EXPECT_NE(0, mincore_pages(names[count]));
		pages += mincore_pages(names[count]);
	}
	EXPECT_EQ(pages, total_pages(report))
		TH_LOG("%s", json_object_to_json_string(report));
	EXPECT_EQ(count, report_rows(report));
	EXPECT_EQ(mincore_pages(*names), file_pages(report, format("%s/%s", root, *names)));
}

#define expect_listed(dir, ...) check_listing(_metadata, self->root, dir, ARGV(__VA_ARGS__))

TEST_F(layers, hidden_files_are_left_out_and_no_other)
{
	long before;

	expect_listed("", "changed", "dir/file", "dir/other", "covered", "linked");
	expect_listed("/dir", "dir/file", "dir/other");
	reclaim_dentries();
	/* Whatever the tool itself needs is loaded by then. */
	ls_json("dir");
	before = inodes_in_memory();
	ls_json(self->root);
	/* A lookup makes an inode in the overlay, and one in the layer. */
	EXPECT_EQ(variant->keeps_names, inodes_in_memory() - before < UNCACHED);
}

TEST_F(layers, files_that_have_another_name_than_in_their_layer)
{
	must(rename("covered", "moved"));
	read_file("moved", PAGE_BYTES);
	close(must(open("linked", O_WRONLY)));
	must(unlink("linked"));
	read_file("link", PAGE_BYTES);
	expect_listed("", "moved", "link", "changed", "dir/file", "dir/other");
	must(rename("dir", "many/renamed"));
	expect_listed("", "many/renamed/file", "many/renamed/other", "moved", "link", "changed");
	expect_listed("/many/renamed", "many/renamed/file", "many/renamed/other");
}

TEST_F(layers, a_layer_that_is_renamed_or_mounted_over)
{
	must(rename(scratch_path(&self->fs, "top"), scratch_path(&self->fs, "elsewhere")));
	must(mount("cover", scratch_path(&self->other, "base/dir"), "tmpfs", 0, NULL));
	expect_listed("/dir", "dir/file", "dir/other");
	must(umount2(self->other.dir, MNT_DETACH));
	expect_listed("/dir", "dir/file", "dir/other");
}

PAGECACHE_TEST_MAIN
