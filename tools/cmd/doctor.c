// SPDX-License-Identifier: GPL-2.0
/* pagecachetop doctor: checks the setup, and that the counts are right on this kernel. */
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "cmd/cmd.h"

#define SCRATCH_PAGES	256
#define DISTRUST	"do not trust the numbers on this kernel, and report this with uname -a"

struct doctor {
	int status;
	struct filter filter;
	struct live live;
	const char *dir;
	int fd;			/* of the scratch file */
	uint64_t id;		/* its id in a walk */
	size_t size;
};

/* Something to do to the scratch file, and what the file view must then show, in pages. */
struct trial {
	const char *name;
	bool (*run)(const struct doctor *doctor);
	struct {
		const struct field *field;
		uint64_t pages;
	} expect[3];
};

static __printf(3, 4) void verdict(const char *mark, const char *name, const char *format, ...)
{
	char *raw __autofree = format_varargs(format), *text __autofree = text_printable(raw);

	printf("%-4s  %-10s  %s\n", mark, name, text);
	fflush(stdout);
}

/* Prints @good, or else @problem with its fix. */
static bool require(struct doctor *doctor, const char *name, const char *good, const char *problem)
{
	verdict(problem ? "FAIL" : "ok", name, "%s", problem ?: good);
	if (problem && !doctor->status)
		doctor->status = STATUS_UNMEASURED;
	return !problem;
}

static const char *privilege_problem(void)
{
	char *map __autofree = read_file("/proc/self/uid_map", 1 << 16, NULL);
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	/* Only the initial user namespace maps every ID. */
	bool nested = map && !strstr(map, " 4294967295");

	if (geteuid())
		return "this is not root; run: sudo pagecachetop doctor";
	if (nested)
		return "running inside a user namespace; run it on the host";
	if (syscall(SYS_capget, &header, sets) || !(sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)))
		return "CAP_SYS_ADMIN is missing; grant it to this container or service";
	return NULL;
}

static const char *tracefs_problem(void)
{
	if (mount_first_of_type(mounts_own(), "tracefs") || mount_first_of_type(mounts_own(), "debugfs"))
		return NULL;
	return "not mounted; run: sudo mount -t tracefs nodev /sys/kernel/tracing";
}

/* If these checks fail, the counts are still right, but some names are missing. */
static void check_namespaces(struct doctor *doctor)
{
	const struct mount *cgroups = cgroups_mount();
	const ino_t namespace = proc_namespace(0, "cgroup");

	require(doctor, "processes", "those of the host are visible",
		!proc_is_ours() ? PROC_IS_FOREIGN : proc_shows_all() ? NULL :
		proc_namespace(0, "pid") == INITIAL_PID_NAMESPACE ?
		"CAP_SYS_PTRACE is missing, or AppArmor denies it; grant it to this container" :
		"the PID namespace must be the host's; use --pid=host, or hostPID");
	require(doctor, "cgroups", "those of the host are visible",
		namespace && namespace != INITIAL_CGROUP_NAMESPACE ?
		"the cgroup namespace must be the host's; use --cgroupns=host, or nsenter -t 1 -C" :
		cgroups && !strcmp(mount_root(cgroups), "/") ? NULL :
		"not all are mounted; mount the host's /sys/fs/cgroup here");
}

static bool check_setup(struct doctor *doctor)
{
	struct live *live = &doctor->live;
	char *problem;
	bool ready, started;

	require(doctor, "privileges", "root, with CAP_SYS_ADMIN", privilege_problem());
	require(doctor, "lockdown", "tracing is allowed", !locked_down() ? NULL :
		"the kernel forbids tracing; boot without lockdown=confidentiality");
	require(doctor, "tracefs", "mounted", tracefs_problem());
	require(doctor, "module", "pagecache_trace is loaded", !module_missing() ? NULL :
		"pagecache_trace is not loaded; run: sudo modprobe pagecache_trace");
	ready = !doctor->status;
	if (!geteuid())
		check_namespaces(doctor);
	if (!ready ||
	    !require(doctor, "version", "the module matches this tool, " PCT_VERSION,
		     channel_open(&live->channel) ? NULL : live->channel.why))
		return false;

	problem = live_start(live, NEED_FILES, 0);
	started = !problem;
	require(doctor, "hooks", "all attached", problem ?: live->caveat);
	free(problem);
	return started;
}

static bool transfer(const struct doctor *doctor, bool writing)
{
	char *data __autofree = xcalloc(1, doctor->size);
	ssize_t done = writing ? pwrite(doctor->fd, data, doctor->size, 0) :
				 pread(doctor->fd, data, doctor->size, 0);

	if (done >= 0)
		errno = writing ? ENOSPC : EIO;
	return done == (ssize_t)doctor->size;
}

static bool write_all(const struct doctor *doctor)
{
	return transfer(doctor, true) && !fsync(doctor->fd);
}

static bool read_all(const struct doctor *doctor)
{
	return transfer(doctor, false);
}

static bool touch_one(const struct doctor *doctor)
{
	const char *map = mmap(NULL, doctor->size, PROT_READ, MAP_SHARED, doctor->fd, 0);

	return map != MAP_FAILED && !__atomic_load_n(map, __ATOMIC_RELAXED);
}

static bool drop_all(const struct doctor *doctor)
{
	errno = posix_fadvise(doctor->fd, 0, 0, POSIX_FADV_DONTNEED);
	return !errno;
}

static bool scratch_failed(struct doctor *doctor, const char *cause)
{
	char *problem = xasprintf("cannot use a file in %s: %s; set TMPDIR to another directory",
				  doctor->dir, cause);

	require(doctor, "scratch", "", problem);
	free(problem);
	return false;
}

/* Runs the trial in a child process, because the module ignores the tool's own. */
static bool run_trial(struct doctor *doctor, const struct trial *trial)
{
	struct source *source = &doctor->live.collector.source;
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(trial->run(doctor) ? 0 : errno ?: EIO);
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		fail("cannot run a child process: %s", strerror(errno));
	if (status)
		return scratch_failed(doctor, WIFEXITED(status) ? strerror(WEXITSTATUS(status)) :
								  strsignal(WTERMSIG(status)));
	source->ops->advance(source);
	return true;
}

static struct row scratch_row(struct doctor *doctor)
{
	const struct rowset *rows = &doctor->live.collector.source.interval.rows;
	bool is_in_memory = false;
	struct row row;

	rowset_start_sum(rows, &row);
	/* On an overlay it has rows for each of its names. */
	for (size_t i = 0; i < rows->rows.count; i++) {
		const struct file *file = file_base(rowset_key(rows, i)->file);

		if (file && file->id == doctor->id) {
			rowset_add_to_sum(rows, i, &row);
			is_in_memory = file->flags & PCT_SHMEM;
		}
	}
	row_compute(&row);
	row.dirtied = is_in_memory ? UNKNOWN : row.dirtied;
	return row;
}

static void check_counts(struct doctor *doctor, const struct trial *trial)
{
	struct row row = scratch_row(doctor);
	char seen[128] = "";

	for (size_t i = 0; i < ARRAY_SIZE(trial->expect) && trial->expect[i].field; i++) {
		const struct field *field = trial->expect[i].field;
		uint64_t pages = row_number(&row, field);

		if (pages == UNKNOWN)
			continue;
		pages /= field->type == TYPE_BYTES ? page_size() : 1;
		if (pages != trial->expect[i].pages) {
			verdict("FAIL", trial->name, "%s is %" PRIu64 " pages, not %" PRIu64 "; %s",
				field->name, pages, trial->expect[i].pages, DISTRUST);
			doctor->status = STATUS_CHECK_FAILED;
			return;
		}
		snprintf(strchr(seen, '\0'), sizeof(seen) - strlen(seen), "%s%s %" PRIu64,
			 *seen ? ", " : "", field->name, pages);
	}
	verdict("ok", trial->name, "pages: %s", seen);
}

static void add_run(uint64_t first, uint64_t count, void *sum)
{
	*(uint64_t *)sum += count;
}

static uint64_t resident_pages(const struct doctor *doctor)
{
	uint64_t pages = 0;

	return probe_mincore(doctor->fd, doctor->size, add_run, &pages) ? UNKNOWN : pages;
}

static bool check_walk(struct doctor *doctor)
{
	struct probe probe;

	probe_file(&doctor->live.channel, doctor->fd, PCT_WALK_FILE_IDS, &probe);
	doctor->id = probe.id;
	if (probe.error)
		return scratch_failed(doctor, strerror(-probe.error));
	if (resident_pages(doctor) != SCRATCH_PAGES)
		return scratch_failed(doctor, "what is written does not stay in the page cache");
	if (probe.pages.cached == SCRATCH_PAGES) {
		verdict("ok", "walk", "%d pages cached in %s, as mincore(2) says", SCRATCH_PAGES,
			doctor->dir);
		return true;
	}
	verdict("FAIL", "walk", "%" PRIu64 " pages cached, not %d; " DISTRUST,
		probe.pages.cached, SCRATCH_PAGES);
	doctor->status = STATUS_CHECK_FAILED;
	return false;
}

static void check_numbers(struct doctor *doctor)
{
	static const struct trial trials[] = {
		{ "write", write_all,
		  { { FIELD(added), SCRATCH_PAGES }, { FIELD(dirtied), SCRATCH_PAGES } } },
		{ "warm read", read_all,
		  { { FIELD(lookups), SCRATCH_PAGES }, { FIELD(hits), SCRATCH_PAGES },
		    { FIELD(added), 0 } } },
		{ "page fault", touch_one, { { FIELD(lookups), 1 }, { FIELD(hits), 1 } } },
		{ "drop", drop_all, { { FIELD(removed), SCRATCH_PAGES } } },
		{ "cold read", read_all,
		  { { FIELD(lookups), SCRATCH_PAGES }, { FIELD(hits), 0 },
		    { FIELD(added), SCRATCH_PAGES } } },
	};

	for (const struct trial *trial = trials; trial < trials + ARRAY_SIZE(trials); trial++) {
		if (!run_trial(doctor, trial) || (trial->run == write_all && !check_walk(doctor)))
			return;
		if (trial->run == drop_all && resident_pages(doctor)) {
			verdict("skip", "cold read", "%s keeps its pages; set TMPDIR to a disk",
				doctor->dir);
			return;
		}
		check_counts(doctor, trial);
	}
}

static bool open_scratch(struct doctor *doctor)
{
	char *path;

	doctor->dir = getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp";
	doctor->size = SCRATCH_PAGES * page_size();
	path = xasprintf("%s/pagecachetop-XXXXXX", doctor->dir);
	doctor->fd = mkstemp(path);
	if (doctor->fd < 0 || unlink(path))
		scratch_failed(doctor, strerror(errno));
	free(path);
	return doctor->fd >= 0;
}

int cmd_doctor(int argc, char **argv)
{
	static const struct syntax syntax = {
		.about = "Usage: pagecachetop doctor\n"
			 "Check what a first run needs, then measure a scratch file whose right answers\n"
			 "are known. The file is made in $TMPDIR, or else /var/tmp.\n"
			 "\n"
			 "Exit status: 0 all is well, 1 a number is wrong, 3 something is missing.\n"
			 "\n"
			 "Example: sudo TMPDIR=/srv pagecachetop doctor",
	};
	struct doctor doctor = {
		.live = { .collector = { { .filter = &doctor.filter }, 1 << 20 },
			  .of_command = true },
	};

	if (!parse_args(argc, argv, &syntax))
		return STATUS_DONE;
	if (optind < argc)
		fail_usage("unexpected '%s': to try another directory, set TMPDIR", argv[optind]);
	signal(SIGCHLD, SIG_DFL);
	if (!check_setup(&doctor)) {
		verdict("skip", "numbers", "fix the above, and run this again");
		return doctor.status;
	}
	if (open_scratch(&doctor))
		check_numbers(&doctor);
	live_stop(&doctor.live);
	return doctor.status;
}
