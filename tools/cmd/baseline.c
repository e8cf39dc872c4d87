// SPDX-License-Identifier: GPL-2.0
/* How much cache a command uses, and whether that has grown. */
#include <sys/wait.h>

#include "cmd/baseline-file.h"
#include "cmd/cmd.h"
#include "source/walk/walk.h"
#include "output/output.h"
#include "sys/sys.h"

struct job {
	long double sum;		/* of the samples */
	struct table style;		/* only its format, bytes and output_file */
	const char *save, *compare;
	double delay, tolerance;	/* NAN for no tolerance */
	uint64_t repeat;
	struct sampler sampler;
	struct baseline now, old;
};

/* Static, as the sampler is left for exit to free. */
static struct job given = { .delay = 0.1, .tolerance = NAN, .repeat = 1 };

static void choose_scope(struct job *job)
{
	struct sampler *sampler = &job->sampler;

	if (sampler->paths.count && selector_is_set(&sampler->selector))
		fail_usage("give either --path, or --cgroup and its like");
	job->now.scope = sampler->paths.count ? SCOPE_PATH :
			 selector_is_set(&sampler->selector) ? SCOPE_CGROUP : SCOPE_MACHINE;
	selector_resolve_cgroups(&sampler->selector);
	selector_resolve_names(&sampler->selector, NULL);
}

static void doubt_tolerance(void)
{
	if (given.tolerance >= 1 && !strchr(optarg, '%'))
		note("--tolerance %s means %g%%; for %s%%, add the percent sign", optarg,
		     100 * given.tolerance, optarg);
}

static void choose_json(void)
{
	given.style.format = FORMAT_JSON;
}

/* Returns false if it was help that was wanted. */
static bool parse(struct job *job, int argc, char **argv)
{
	const struct arg args[] = {
		{ "--path PATH", "only at or under the path", .strings = &job->sampler.paths },
		{ "--cgroup PATH", "only in the cgroup; COMMAND is not moved there",
		  .strings = &job->sampler.selector.cgroups },
		{ "-d, --delay SECONDS", "between samples (default 0.1)", .seconds = &job->delay },
		{ "--repeat N", "run the command N times, as one series of samples",
		  .count = &job->repeat, .min = 1, .max = UINT32_MAX },
		{ "--save FILE", "keep the result, if all went well", .file = &job->save },
		{ "--compare FILE", "set the result against one that was kept", .text = &job->compare },
		{ "--tolerance FACTOR", "exit with 1 if delta_max grew by more, as 0.05 or 5%",
		  .factor = &job->tolerance, .then = doubt_tolerance },
		{ "--format table|json", .choice = &job->style.format },
		{ "-J, --json", .flag = &(bool){ false }, .then = choose_json },
		{ "--bytes", .flag = &job->style.bytes },
		{ "--output-file FILE", .file = &job->style.output_file },
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop baseline [OPTIONS] -- COMMAND...\n"
		"Sample the cached bytes of the whole machine while a command runs.",
		{ args, selector_args(&job->sampler.selector) }, true,
	};

	if (!parse_args(argc, argv, &syntax)) {
		puts("\nExamples:\n"
		     "  pagecachetop baseline --path db --save db.json -- ./job\n"
		     "  pagecachetop baseline --path db --compare db.json --tolerance 5% -- ./job");
		return false;
	}
	if (optind == argc)
		fail_usage("baseline needs a command after --");
	if (!isnan(job->tolerance) && !job->compare)
		fail_usage("--tolerance goes with --compare");
	choose_scope(job);
	return true;
}

static void sample(struct job *job)
{
	int64_t *figures = job->now.figures, bytes = take_sample(&job->sampler);

	job->sum += bytes;
	figures[BASELINE_SAMPLES]++;
	figures[BASELINE_ABS_MAX] = MAX(figures[BASELINE_ABS_MAX], bytes);
	figures[BASELINE_ABS_AVG] = job->sum / figures[BASELINE_SAMPLES];
	figures[BASELINE_DELTA_MAX] = figures[BASELINE_ABS_MAX] - figures[BASELINE_INITIAL];
	figures[BASELINE_DELTA_AVG] = figures[BASELINE_ABS_AVG] - figures[BASELINE_INITIAL];
}

/* A command that ends cleanly on Ctrl-C has still not done all of its work. */
static void require_success(const struct child *child, const char *name)
{
	int status = child->status;

	if (child->interrupted) {
		note("'%s' was interrupted, so there is no result", name);
		exit(WIFSIGNALED(status) ? child_propagate_status(child) : STATUS_UNMEASURED);
	}
	if (WIFSIGNALED(status))
		fail("'%s' was killed by signal %d, so there is no result", name, WTERMSIG(status));
	if (status)
		fail("'%s' exited with %d, so there is no result", name, WEXITSTATUS(status));
}

static void run(struct job *job, char **command, const struct signals *signals)
{
	struct pollfd input = { .fd = signals->fd, .events = POLLIN };
	double next = monotonic_time() + job->delay;
	struct child child;

	if (child_start(&child, command, signals))
		exit(STATUS_UNMEASURED);
	for (;;) {
		poll_until(&input, 1, next);
		if (child_ended(&child, signals))
			break;
		if (monotonic_time() >= next) {
			sample(job);
			next = monotonic_time() + job->delay;
		}
	}
	require_success(&child, command[0]);
	sample(job);
}

static void write_figure(struct output *out, const struct job *job, enum baseline_figure figure,
			 int64_t value, const char *plus)
{
	bool exact = job->style.bytes || figure == BASELINE_SAMPLES;
	char text[NUMBER_MAX];

	output_printf(out, "%s%s", value < 0 ? "-" : plus, format_bytes(text, llabs(value), exact));
}

/* By how much of its old value a figure grew: infinite from 0, and NAN if it stayed there. */
static double growth(const struct job *job, enum baseline_figure figure)
{
	return (double)(job->now.figures[figure] - job->old.figures[figure]) /
	       llabs(job->old.figures[figure]);
}

static void write_lines(struct output *out, const struct job *job)
{
	for (enum baseline_figure i = 0; i < NR_BASELINE_FIGURES; i++) {
		int64_t now = job->now.figures[i], old = job->old.figures[i];

		output_printf(out, "%-9s  ", baseline_figures[i]);
		write_figure(out, job, i, now, "");
		if (job->compare) {
			output_string(out, " - ");
			write_figure(out, job, i, old, "");
			output_string(out, " = ");
			write_figure(out, job, i, now - old, "+");
			if (old || !now)
				output_printf(out, " (%+.2f%%)", old ? 100 * growth(job, i) : 0);
			else
				output_string(out, " (from 0)");
		}
		output_char(out, '\n');
	}
}

static void print(const struct job *job, bool passed)
{
	struct output out;

	output_open(&out, job->style.output_file, STDOUT_FILENO);
	if (job->style.format == FORMAT_TABLE) {
		write_lines(&out, job);
	} else {
		output_char(&out, '{');
		baseline_write_members(&out, &job->now, "");
		if (job->compare) {
			output_string(&out, ",\"old\":{");
			baseline_write_members(&out, &job->old, "");
			output_printf(&out, "},\"passed\":%s", passed ? "true" : "false");
		}
		output_printf(&out, ",\"complete\":%s}\n", is_complete() ? "true" : "false");
	}
	output_close(&out);
}

/* Whatever can be wrong with the files is found before the command has had its run. */
static void check_files(struct job *job)
{
	if (job->compare)
		baseline_load(&job->old, job->compare);
	if (job->compare && job->old.scope != job->now.scope)
		fail_usage("the baseline %s is of a %s, and this run is of a %s", job->compare,
			   baseline_scopes[job->old.scope], baseline_scopes[job->now.scope]);
	if (job->save)
		output_probe(job->save);
	if (job->style.output_file)
		output_probe(job->style.output_file);
}

int cmd_baseline(int argc, char **argv)
{
	struct job *job = &given;
	struct signals signals;
	bool grew;

	if (!parse(job, argc, argv))
		return STATUS_DONE;
	check_files(job);
	job->now.figures[BASELINE_INITIAL] = take_sample(&job->sampler);
	signals_open(&signals);
	for (uint64_t i = 0; i < job->repeat; i++)
		run(job, argv + optind, &signals);

	grew = growth(job, BASELINE_DELTA_MAX) > job->tolerance;
	print(job, is_complete() && !grew);
	if (is_complete() && grew)
		note("delta_max grew by more than the tolerance of %g%%", 100 * job->tolerance);
	if (job->save && is_complete() && !grew)
		baseline_save(&job->now, job->save);
	else if (job->save)
		note("%s is left as it was", job->save);
	return !is_complete() ? STATUS_UNMEASURED : grew ? STATUS_CHECK_FAILED : STATUS_DONE;
}
