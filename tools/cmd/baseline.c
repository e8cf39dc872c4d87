// SPDX-License-Identifier: GPL-2.0
/* Measures how much page cache a command uses, and compares that with an earlier run. */
#include <sys/wait.h>

#include "cmd/baseline-file.h"
#include "cmd/cmd.h"
#include "source/walk/walk.h"
#include "output/output.h"
#include "sys/sys.h"

static struct {
	long double sum;		/* of the samples */
	struct table style;		/* only its format, bytes and output_file */
	const char *save, *compare;
	double delay, tolerance;	/* NAN for no tolerance */
	uint64_t repeat;
	struct sampler sampler;
	struct baseline now, old;
} state = { .delay = 0.1, .tolerance = NAN, .repeat = 1 };

static void choose_scope(void)
{
	struct sampler *sampler = &state.sampler;

	if (sampler->paths.count && selector_is_set(&sampler->selector))
		fail_usage("--path cannot be combined with --cgroup, --container, --pod or --unit");
	state.now.scope = sampler->paths.count ? SCOPE_PATH :
			 selector_is_set(&sampler->selector) ? SCOPE_CGROUP : SCOPE_MACHINE;
	selector_resolve_cgroups(&sampler->selector);
	selector_resolve_names(&sampler->selector, NULL);
}

static void warn_about_tolerance(void)
{
	if (state.tolerance >= 1 && !strchr(optarg, '%'))
		note("--tolerance %s means %g%%; for %s%%, add the percent sign", optarg,
		     100 * state.tolerance, optarg);
}

static void choose_json(void)
{
	state.style.format = FORMAT_JSON;
}

/* Returns false if it has printed the help. */
static bool parse(int argc, char **argv)
{
	const struct arg args[] = {
		{ "--path PATH", "sample only files at or under PATH",
		  .strings = &state.sampler.paths },
		{ "--cgroup PATH", "sample only this cgroup; COMMAND is not moved there",
		  .strings = &state.sampler.selector.cgroups },
		{ "-d, --delay SECONDS", "time between samples (default 0.1)",
		  .seconds = &state.delay },
		{ "--repeat N", "run the command N times, as one series of samples",
		  .count = &state.repeat, .min = 1, .max = UINT32_MAX },
		{ "--save FILE", "save the result to FILE, unless the run fails",
		  .file = &state.save },
		{ "--compare FILE", "compare the result with the baseline in FILE",
		  .text = &state.compare },
		{ "--tolerance FACTOR", "exit with 1 if delta_max grew by more, as 0.05 or 5%",
		  .factor = &state.tolerance, .then = warn_about_tolerance },
		{ "--format table|json", .choice = &state.style.format },
		{ "-J, --json", .flag = &(bool){ false }, .then = choose_json },
		{ "--bytes", .flag = &state.style.bytes },
		{ "--output-file FILE", .file = &state.style.output_file },
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop baseline [OPTIONS] -- COMMAND...\n"
		"Sample the cached bytes of the whole machine while a command runs.",
		{ args, selector_args(&state.sampler.selector) }, true,
	};

	if (!parse_args(argc, argv, &syntax)) {
		puts("\nExamples:\n"
		     "  pagecachetop baseline --path db --save db.json -- ./job\n"
		     "  pagecachetop baseline --path db --compare db.json --tolerance 5% -- ./job");
		return false;
	}
	if (optind == argc)
		fail_usage("baseline needs a command after --");
	if (!isnan(state.tolerance) && !state.compare)
		fail_usage("--tolerance needs --compare");
	choose_scope();
	return true;
}

static void sample(void)
{
	int64_t *figures = state.now.figures, bytes = take_sample(&state.sampler);

	state.sum += bytes;
	figures[BASELINE_SAMPLES]++;
	figures[BASELINE_ABS_MAX] = MAX(figures[BASELINE_ABS_MAX], bytes);
	figures[BASELINE_ABS_AVG] = state.sum / figures[BASELINE_SAMPLES];
	figures[BASELINE_DELTA_MAX] = figures[BASELINE_ABS_MAX] - figures[BASELINE_INITIAL];
	figures[BASELINE_DELTA_AVG] = figures[BASELINE_ABS_AVG] - figures[BASELINE_INITIAL];
}

/* A command that exits with 0 on Ctrl-C has still not done all of its work. */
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

static void run(char **command, const struct signals *signals)
{
	struct pollfd input = { .fd = signals->fd, .events = POLLIN };
	double next = monotonic_time() + state.delay;
	struct child child;

	if (child_start(&child, command, signals))
		exit(STATUS_UNMEASURED);
	for (;;) {
		poll_until(&input, 1, next);
		if (child_ended(&child, signals))
			break;
		if (monotonic_time() >= next) {
			sample();
			next = monotonic_time() + state.delay;
		}
	}
	require_success(&child, command[0]);
	sample();
}

static void write_figure(struct output *out, enum baseline_figure figure,
			 int64_t value, const char *plus)
{
	bool exact = state.style.bytes || figure == BASELINE_SAMPLES;
	char text[NUMBER_MAX];

	output_printf(out, "%s%s", value < 0 ? "-" : plus, format_bytes(text, llabs(value), exact));
}

/* The relative growth of a figure: infinite if it grew from 0, and NAN if it stayed at 0. */
static double growth(enum baseline_figure figure)
{
	return (double)(state.now.figures[figure] - state.old.figures[figure]) /
	       llabs(state.old.figures[figure]);
}

static void write_lines(struct output *out)
{
	for (enum baseline_figure i = 0; i < NR_BASELINE_FIGURES; i++) {
		int64_t now = state.now.figures[i], old = state.old.figures[i];

		output_printf(out, "%-9s  ", baseline_figures[i]);
		write_figure(out, i, now, "");
		if (state.compare) {
			output_string(out, " - ");
			write_figure(out, i, old, "");
			output_string(out, " = ");
			write_figure(out, i, now - old, "+");
			if (old || !now)
				output_printf(out, " (%+.2f%%)", old ? 100 * growth(i) : 0);
			else
				output_string(out, " (from 0)");
		}
		output_char(out, '\n');
	}
}

static void print(bool passed)
{
	struct output out;

	output_open(&out, state.style.output_file, STDOUT_FILENO);
	if (state.style.format == FORMAT_TABLE) {
		write_lines(&out);
	} else {
		output_char(&out, '{');
		baseline_write_members(&out, &state.now, "");
		if (state.compare) {
			output_string(&out, ",\"old\":{");
			baseline_write_members(&out, &state.old, "");
			output_printf(&out, "},\"passed\":%s", passed ? "true" : "false");
		}
		output_printf(&out, ",\"complete\":%s}\n", is_complete() ? "true" : "false");
	}
	output_close(&out);
}

/* Finds any problem with the files before the command runs. */
static void check_files(void)
{
	if (state.compare)
		baseline_load(&state.old, state.compare);
	if (state.compare && state.old.scope != state.now.scope)
		fail_usage("the baseline '%s' measured a %s, but this run measures a %s",
			   state.compare, baseline_scopes[state.old.scope],
			   baseline_scopes[state.now.scope]);
	if (state.save)
		output_probe(state.save);
	if (state.style.output_file)
		output_probe(state.style.output_file);
}

int cmd_baseline(int argc, char **argv)
{
	struct signals signals;
	bool grew;

	if (!parse(argc, argv))
		return STATUS_DONE;
	check_files();
	state.now.figures[BASELINE_INITIAL] = take_sample(&state.sampler);
	signals_open(&signals);
	for (uint64_t i = 0; i < state.repeat; i++)
		run(argv + optind, &signals);

	grew = growth(BASELINE_DELTA_MAX) > state.tolerance;
	print(is_complete() && !grew);
	if (is_complete() && grew)
		note("delta_max grew by more than the tolerance of %g%%", 100 * state.tolerance);
	if (state.save && is_complete() && !grew)
		baseline_save(&state.now, state.save);
	else if (state.save)
		note("'%s' was not changed", state.save);
	return !is_complete() ? STATUS_UNMEASURED : grew ? STATUS_CHECK_FAILED : STATUS_DONE;
}
