// SPDX-License-Identifier: GPL-2.0
/* What ls finds under a path, against mincore(2), on each kind of filesystem. */
#include <fcntl.h>
#include <ftw.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/lib.h"
#include "lib/listed.h"

FIXTURE(ls) {
	struct scratch fs;
	const char *root;
};

FIXTURE_VARIANT(ls) {
	const char *type;
	bool evicts;
	unsigned int seed;
};

FIXTURE_VARIANT_ADD(ls, ext4) { "ext4", true, 1 };
FIXTURE_VARIANT_ADD(ls, xfs) { "xfs", true, 2 };
FIXTURE_VARIANT_ADD(ls, btrfs) { "btrfs", true, 3 };
FIXTURE_VARIANT_ADD(ls, tmpfs) { "tmpfs", false, 4 };

FIXTURE_SETUP(ls)
{
	scratch_mount(&self->fs, variant->type);
	self->root = self->fs.dir;
}

FIXTURE_TEARDOWN(ls)
{
}

TEST_F(ls, rows_are_what_mincore_says_and_it_stays_so)
{
	const char *a = new_dir(self->root, "a"), *small = new_cached(a, "small", 1);
	const char *large = new_cached(new_dir(a, "deep"), "large", 256);
	const char *sparse = new_cached(a, "sparse", 11), *part = format("%s/part", a);
	const uint64_t in_part = variant->evicts ? 9 : 64;
	const struct timespec long_ago[] = { { 1 }, { 2 } };
	struct json_object *reports[3], *row;
	struct stat st;

	must(truncate(sparse, 1ULL << 30));
	make_file(part, 64);
	read_pages(part, 8, 9);
	evict_pages(new_cached(a, "evicted", variant->evicts ? 64 : 0), 0, TO_END);
	new_cached(new_dir(self->root, "ab"), "beside", 3);
	must(symlink("../ab", format("%s/link", a)));
	must(mkfifo(format("%s/fifo", a), 0600));
	must(utimensat(AT_FDCWD, a, long_ago, 0));

	reports[0] = ls_json("--output-all", a);
	reclaim_dentries();
	reports[1] = ls_json("--output-all", a);
	reports[2] = ls_json_no_module("--output-all", a);
	/* This one has to map the file. */
	EXPECT_EQ(11, total_pages(complete_report(ARGV(tool_path(), "map", "-J", sparse),
						  lose_sys_admin)));
	for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
		EXPECT_EQ(4, report_rows(reports[i]));
		EXPECT_EQ(1 + 256 + 11 + in_part, total_pages(reports[i]));
		EXPECT_STREQ(large, json_text(report_row(reports[i], 0), "file"));
		EXPECT_EQ(mincore_pages(large), file_pages(reports[i], large));
		EXPECT_EQ(mincore_pages(small), file_pages(reports[i], small));
		EXPECT_EQ(mincore_pages(sparse), file_pages(reports[i], sparse));
		row = report_find(reports[i], "file", part);
		EXPECT_EQ(in_part, json_pages(row, "cached"));
		EXPECT_EQ(64, json_pages(row, "size"));
		EXPECT_TRUE(json_number(row, "cached_ratio") == in_part / 64.0);
		EXPECT_EQ(inode_number(part), json_int(row, "ino"));
		EXPECT_STREQ(self->fs.dev_text, json_text(row, "dev"));
		EXPECT_STREQ(variant->type, json_text(row, "fstype"));
	}
	EXPECT_EQ(in_part, mincore_pages(part));
	EXPECT_EQ(11, mincore_pages(sparse));
	must(stat(a, &st));
	EXPECT_EQ(1, st.st_atime);

	/* Paths that overlap count a file once. */
	EXPECT_EQ(total_pages(reports[0]), total_pages(ls_json(large, a, format("%s/deep", a))));
}

TEST_F(ls, links_and_deleted_files)
{
	const char *in = new_dir(self->root, "in"), *out = new_dir(self->root, "out");
	const char *shared = new_cached(out, "shared", 1), *gone = new_cached(in, "gone", 2);
	const char *twice = new_cached(in, "twice", 4), *gone_out = new_cached(out, "gone", 8);
	struct json_object *report;
	struct command command;

	new_cached(out, "outside", 16);
	must(link(twice, format("%s/again", in)));
	must(link(shared, format("%s/shared", in)));
	must(open(gone, O_RDONLY | O_CLOEXEC));
	must(open(gone_out, O_RDONLY | O_CLOEXEC));
	must(unlink(gone));
	must(unlink(gone_out));
	/* This keeps only the name that is outside the path. */
	must(open(shared, O_RDONLY | O_CLOEXEC));
	reclaim_dentries();

	if (variant->evicts) {
		EXPECT_EQ(3, run_tool(&command, "ls", "-J", "--no-search", in));
		EXPECT_FALSE(json_flag(command.json, "complete"));
		EXPECT_EQ(2, total_pages(command.json));
		EXPECT_NE(NULL, strstr(command.err, "leave out --no-search"));

		/* All of a filesystem needs no names to be exact. */
		report = ls_json("--no-search", self->root);
		EXPECT_EQ(31, total_pages(report));
		EXPECT_TRUE(json_is_null(report_row(report, 0), "file"));
	}
	report = ls_json(in);
	EXPECT_EQ(3, report_rows(report));
	EXPECT_EQ(7, total_pages(report));
	EXPECT_EQ(1, file_pages(report, format("%s/shared", in)));
	EXPECT_EQ(2, file_pages(report, format("%s (deleted)", gone)));
	EXPECT_EQ(4, file_pages(report, twice) + file_pages(report, format("%s/again", in)));
	EXPECT_EQ(5, total_pages(ls_json_no_module(in)));
	EXPECT_EQ(2, total_pages(ls_json("--deleted", in)));
}

TEST_F(ls, mounts_below_count_once_each)
{
	const char *top = new_dir(self->root, "top"), *away = new_dir(self->root, "away");
	const char *mnt = new_dir(top, "mnt"), *lone = new_cached(self->root, "lone", 32);
	struct json_object *report;
	struct scratch covered;

	new_cached(mnt, "hidden", 1);
	scratch_mount_at(&covered, "ext4", mnt, NULL);
	new_cached(mnt, "covered", 2);
	new_cached(new_tmpfs(mnt, "inner"), "nested", 4);
	must(mount("scratch", mnt, "tmpfs", 0, NULL));
	new_cached(mnt, "stacked", 8);
	new_cached(away, "bound", 16);
	mount_bind(away, new_dir(top, "bind"));
	mount_bind(away, new_dir(top, "bind again"));
	mount_bind(lone, new_cached(top, "file", 64));
	new_cached(new_tmpfs(self->root, "beside"), "not-below", 128);

	for (int dropped = 0; dropped < 2; dropped++) {
		report = ls_json(top);
		EXPECT_EQ(7, report_rows(report));
		EXPECT_EQ(127, total_pages(report));
		EXPECT_EQ(1, file_pages(report, format("%s/hidden", mnt)));
		EXPECT_EQ(2, file_pages(report, format("%s/covered", mnt)));
		EXPECT_EQ(4, file_pages(report, format("%s/inner/nested", mnt)));
		EXPECT_EQ(8, file_pages(report, format("%s/stacked", mnt)));
		if (!dropped)
			reclaim_dentries();
	}
	/* Uncovering them changed no mount of ours. */
	EXPECT_EQ(8, mincore_pages(format("%s/stacked", mnt)));
	EXPECT_EQ(8 + 16 + 32, total_pages(ls_json_no_module(top)));

	report = ls_json("--by", "mount", "-o", "+dev", top);
	EXPECT_EQ(4, report_rows(report));
	EXPECT_EQ(1 + 16 + 32 + 64, row_pages(report, "dev", self->fs.dev_text));
	EXPECT_EQ(2, row_pages(report, "dev", covered.dev_text));
	EXPECT_EQ(4, row_pages(report, "mount", format("%s/inner", mnt)));
}

TEST_F(ls, overlay_files_have_the_overlay_s_name)
{
	static const char *const names[] = { "plain", "copied", "chmodded" };
	const char *lower = new_dir(self->root, "lower"), *merged = new_dir(self->root, "merged");
	struct json_object *report;

	for (int i = 0; i < 3; i++)
		make_file(format("%s/%s", lower, names[i]), i < 2 ? 1024 : 5);
	must(mount("overlay", merged, "overlay", 0,
		   format("lowerdir=%s,upperdir=%s,workdir=%s,metacopy=on", lower,
			  new_dir(self->root, "upper"), new_dir(self->root, "work"))));
	close(must(open(format("%s/copied", merged), O_WRONLY)));
	must(chmod(format("%s/chmodded", merged), 0600));
	for (int i = 0; i < 3; i++)
		read_pages(format("%s/%s", merged, names[i]), 0, TO_END);

	for (int way = 0; way < 3; way++) {
		if (way == 1)
			reclaim_dentries();
		report = way == 2 ? ls_json_no_module(merged) : ls_json(merged);
		EXPECT_EQ(2048 + 5, total_pages(report));
		for (int i = 0; i < 3; i++)
			EXPECT_EQ(i < 2 ? 1024 : 5,
				  file_pages(report, format("%s/%s", merged, names[i])));
	}
	/* With its layers under the path as well, a file still comes once. */
	EXPECT_EQ(2048 + 5 + mincore_pages(format("%s/copied", lower)),
		  total_pages(ls_json(self->root)));
}

/* The files that nftw(3) and mincore(2) find, each once. */
static struct witnessed {
	dev_t dev;
	ino_t ino;
	uint64_t pages;
} witnessed[512];
static size_t nr_witnessed;

static struct witnessed *find_witnessed(const struct stat *st)
{
	for (size_t i = 0; i < nr_witnessed; i++)
		if (witnessed[i].dev == st->st_dev && witnessed[i].ino == st->st_ino)
			return &witnessed[i];
	return NULL;
}

static int witness(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	if (S_ISREG(st->st_mode) && !find_witnessed(st))
		witnessed[nr_witnessed++] =
			(struct witnessed){ st->st_dev, st->st_ino, mincore_pages(path) };
	return 0;
}

static void compare_file_for_file(struct json_object *report, const char *dir)
{
	nr_witnessed = 0;
	must(nftw(dir, witness, 16, FTW_PHYS));
	for (size_t i = 0; i < report_rows(report); i++) {
		struct json_object *row = report_row(report, i);
		const char *path = json_text(row, "file");
		struct witnessed *file;
		struct stat st;

		must(stat(path, &st));
		file = find_witnessed(&st);
		if (strncmp(path, dir, strlen(dir)) || !file ||
		    file->pages != json_pages(row, "cached"))
			die("%s is not so under %s", json_object_to_json_string(row), dir);
		file->pages = 0;
	}
	for (size_t i = 0; i < nr_witnessed; i++)
		if (witnessed[i].pages)
			die("inode %lu is missing under %s", witnessed[i].ino, dir);
}

#define STEPS 240

struct tree {
	const char *dirs[STEPS + 1], *files[STEPS + 1];
	size_t nr_dirs, nr_files;
};

/* Mounts go on new directories, so that the witness can reach every file. */
static void change_at_random(struct tree *tree, const char *name)
{
	const char *dir = tree->dirs[random() % tree->nr_dirs];
	const char **file = &tree->files[random() % tree->nr_files];
	const char *path = format("%s/%s", dir, name);
	unsigned int choice = random() % 100, first = random() % 16, count = 1 + random() % 16;

	if (choice < 12)
		tree->dirs[tree->nr_dirs++] = new_dir(dir, name);
	else if (choice < 14)
		tree->dirs[tree->nr_dirs++] = new_tmpfs(dir, name);
	else if (choice < 17)
		mount_bind(tree->dirs[random() % tree->nr_dirs], new_dir(dir, name));
	else if (choice < 45)
		make_cached_file(tree->files[tree->nr_files++] = path, count);
	else if (choice < 57 && !link(*file, path))
		tree->files[tree->nr_files++] = path;
	else if (choice < 62 && !rename(*file, path))
		*file = path;
	else if (choice < 65)
		must(open(*file, O_RDONLY | O_CLOEXEC));
	else if (choice < 85)
		evict_pages(*file, first / 4, count);
	else
		read_pages(*file, first, count);
}

/* $SEED gives other trees. */
TEST_F(ls, a_random_tree_agrees_with_mincore)
{
	unsigned int seed = getenv("SEED") ? atoi(getenv("SEED")) : variant->seed;
	struct tree tree = {
		.dirs = { self->root }, .nr_dirs = 1,
		.files = { new_cached(self->root, "first", 8) }, .nr_files = 1,
	};

	TH_LOG("seed %u", seed);
	srandom(seed);
	for (int step = 1; step <= STEPS; step++) {
		const char *dir;

		change_at_random(&tree, format("%d", step));
		if (step % (STEPS / 4))
			continue;
		/* The oldest directories hold the most. */
		dir = tree.dirs[step == STEPS ? 0 : random() % (1 + tree.nr_dirs / 4)];
		if (step > STEPS / 4)
			reclaim_dentries();
		compare_file_for_file(ls_json(dir), dir);
	}
	EXPECT_GT(nr_witnessed, 30);
	compare_file_for_file(ls_json_no_module(self->root), self->root);
}

TEST(btrfs_subvolumes_with_one_inode_number_are_two_rows)
{
	struct json_object *report;
	struct command command;
	const char *files[2];
	struct scratch fs;

	scratch_mount(&fs, "btrfs");
	for (int i = 0; i < 2; i++) {
		const char *subvolume = scratch_path(&fs, "%d", i);

		ASSERT_EQ(0, run_command(&command, "btrfs", "subvolume", "create", subvolume));
		files[i] = new_cached(subvolume, "file", 1 + i);
	}
	ASSERT_EQ(inode_number(files[0]), inode_number(files[1]));
	for (int way = 0; way < 3; way++) {
		if (way == 1)
			reclaim_dentries();
		report = way == 2 ? ls_json_no_module(fs.dir) : ls_json(fs.dir);
		EXPECT_EQ(2, report_rows(report));
		EXPECT_EQ(1, file_pages(report, files[0]));
		EXPECT_EQ(2, file_pages(report, files[1]));
	}
	reclaim_dentries();
	report = ls_json(scratch_path(&fs, "1"));
	EXPECT_EQ(2, total_pages(report));
	EXPECT_EQ(2, file_pages(report, files[1]));
}

/* Past a few hundred nameless files, a small tree is looked up and a large one is searched. */
TEST(a_directory_among_many_nameless_files)
{
	const char *small, *large, *file, *linked;
	struct json_object *report;
	struct scratch fs;

	scratch_mount(&fs, "ext4");
	small = new_dir(fs.dir, "small");
	large = new_dir(fs.dir, "large");
	file = new_cached(new_dir(small, "below"), "file", 2);
	linked = new_cached(fs.dir, "linked", 4);
	must(link(linked, format("%s/linked", small)));
	must(open(linked, O_RDONLY | O_CLOEXEC));
	/* A walk meets the newest first, so these use up the records that it gives. */
	for (int i = 0; i < 400; i++) {
		int fd = must(creat(format("%s/%d", large, i), 0644));

		must(write(fd, "x", 1));
		close(fd);
	}
	reclaim_dentries();
	report = ls_json(small);
	EXPECT_EQ(6, total_pages(report));
	EXPECT_EQ(2, file_pages(report, file));
	reclaim_dentries();
	report = ls_json(large);
	EXPECT_EQ(400, total_pages(report));
	EXPECT_EQ(1, file_pages(report, format("%s/0", large)));
}

TEST(by_dir_adds_up_as_du_does)
{
	struct json_object *report;
	const char *a, *b, *c;
	struct scratch fs;

	scratch_mount(&fs, "ext4");
	a = new_dir(fs.dir, "a");
	b = new_dir(a, "b");
	c = new_tmpfs(fs.dir, "c");
	new_cached(fs.dir, "file", 1);
	new_cached(a, "file", 2);
	new_cached(b, "file", 4);
	new_cached(b, "other", 8);
	new_cached(c, "file", 16);
	reclaim_dentries();

	report = ls_json("--by", "dir", "--no-search", fs.dir);
	EXPECT_EQ(31, row_pages(report, "dir", fs.dir));
	EXPECT_EQ(15, row_pages(report, "dir", scratch_path(&fs, "[unnamed files]")));

	report = ls_json("--by", "dir", fs.dir);
	EXPECT_EQ(4, report_rows(report));
	EXPECT_EQ(31, total_pages(report));
	EXPECT_EQ(31, row_pages(report, "dir", fs.dir));
	EXPECT_EQ(14, row_pages(report, "dir", a));
	EXPECT_EQ(12, row_pages(report, "dir", b));
	EXPECT_EQ(16, row_pages(report, "dir", c));
	EXPECT_EQ(3, json_int(report_find(report, "dir", a), "files"));

	report = ls_json("--by", "dir", "--depth", "1", fs.dir);
	EXPECT_EQ(3, report_rows(report));
	EXPECT_EQ(14, row_pages(report, "dir", a));

	reclaim_dentries();
	report = ls_json("--by", "dir", "--depth", "0", a, c);
	EXPECT_EQ(2, report_rows(report));
	EXPECT_EQ(14, row_pages(report, "dir", a));
	EXPECT_EQ(16, row_pages(report, "dir", c));
}

TEST(rows_are_sorted_and_limited_but_the_total_is_of_all)
{
	struct json_object *report;
	struct command command;
	struct scratch fs;

	scratch_mount(&fs, "tmpfs");
	must(truncate(new_cached(fs.dir, "a", 2), 8 * PAGE_BYTES));
	must(truncate(new_cached(fs.dir, "b", 300), 600 * PAGE_BYTES));
	new_cached(fs.dir, "c", 1);

	EXPECT_EQ(0, run_tool(&command, "ls", "--format", "csv", "-o", "cached_ratio", fs.dir));
	EXPECT_STREQ("cached_ratio\n0.5\n0.25\n1\n", command.out);
	EXPECT_EQ(0, run_tool(&command, "ls", "--sort", "file", "-o", "cached_ratio", fs.dir));
	EXPECT_NE(NULL, strstr(command.out, "RATIO\n       25.0%\n       50.0%\n      100.0%\n"));
	EXPECT_EQ(0, run_tool(&command, "ls", "--noheadings", "-o", "cached_ratio", fs.dir));
	EXPECT_STREQ(" 50.0%\n 25.0%\n100.0%\n", command.out);
	EXPECT_EQ(0, run_tool(&command, "ls", "--limit", "1", "--bytes", "-o", "cached", fs.dir));
	EXPECT_NE(NULL, strstr(command.out, format("\n%lu\n... 2 more rows", 300 * PAGE_BYTES)));
	EXPECT_NE(NULL, strstr(command.out, format("Total: %lu in 3 files\n", 303 * PAGE_BYTES)));
	report = ls_json("--sort", "cached_ratio", "--limit", "1", fs.dir);
	EXPECT_EQ(1, report_rows(report));
	EXPECT_EQ(1, file_pages(report, scratch_path(&fs, "c")));
	EXPECT_EQ(303, total_pages(report));
	EXPECT_EQ(3, json_int(report_total(report), "groups"));
}

TEST(tools_and_a_tracer_at_once_do_not_disturb_each_other)
{
	struct command tools[3];
	struct trace trace = {};
	struct scratch fs;

	scratch_mount(&fs, "tmpfs");
	for (int i = 0; i < 300; i++)
		new_cached(fs.dir, format("%d", i), 1);
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		start_tool(&tools[i], "ls", "-J", fs.dir);
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		ASSERT_EQ(0, trace_walk(&trace, WALK_FS, fs.dir));
		EXPECT_EQ(300 + 2, trace.count);
		command_finish(&tools[i]);
		EXPECT_EQ(0, tools[i].status);
		EXPECT_EQ(300, report_rows(tools[i].json));
		EXPECT_EQ(300, total_pages(tools[i].json));
	}
}

PAGECACHE_TEST_MAIN
