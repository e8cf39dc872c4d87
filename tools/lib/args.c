// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

#define ARGS_MAX	64
#define NAME_BYTES	32
/* The width of the column of usages in the help. */
#define USAGE_WIDTH	22
/* getopt_long() gives this and the place of an option, which no letter can be. */
#define FIRST_LONG	0x100

struct parser {
	const struct arg *args[ARGS_MAX];
	char names[ARGS_MAX][NAME_BYTES];
	size_t count;
	struct option longs[ARGS_MAX + 2];
	char shorts[2 * ARGS_MAX + 4];
};

void pids_add(struct pids *pids, pid_t pid)
{
	pids->at = grow(pids->at, pids->count, &pids->capacity, sizeof(pid));
	pids->at[pids->count++] = pid;
}

bool pids_have(const struct pids *pids, pid_t pid)
{
	for (size_t i = 0; i < pids->count; i++)
		if (pids->at[i] == pid)
			return true;
	return false;
}

static char letter_of(const struct arg *arg)
{
	return arg->usage[1] == '-' ? '\0' : arg->usage[1];
}

static void add(struct parser *parser, const struct arg *arg)
{
	const char *name = strstr(arg->usage, "--");
	char *copy = parser->names[parser->count], *end = strchr(parser->shorts, '\0');

	memcpy(copy, name, strcspn(name, " "));
	parser->longs[parser->count + 1] = (struct option){
		copy + 2, arg->flag ? no_argument : required_argument, NULL,
		FIRST_LONG + parser->count,
	};
	parser->args[parser->count++] = arg;
	if (letter_of(arg)) {
		end[0] = letter_of(arg);
		end[1] = arg->flag ? '\0' : ':';
	}
}

static int next_option(int argc, char **argv, const struct parser *parser)
{
	int before = optind;
	int option = getopt_long(argc, argv, parser->shorts, parser->longs, NULL);

	if (option == ':')
		fail_usage("%s needs a value", argv[optind - 1]);
	if (option != '?')
		return option;
	if (optind == before || strncmp(argv[optind - 1], "--", 2))
		fail_usage("unknown option -%c", optopt);
	if (optopt)
		fail_usage("%s: this option takes no value", argv[optind - 1]);
	fail_usage("unknown or ambiguous option %s", argv[optind - 1]);
}

static const char *read_count(uint64_t *count, uint64_t min, uint64_t max)
{
	const char *problem = parse_count(optarg, count);

	if (!problem && *count < min)
		return xasprintf("it must be at least %" PRIu64, min);
	if (!problem && max && *count > max)
		return xasprintf("it must be at most %" PRIu64, max);
	return problem;
}

static const char *read_choice(unsigned int *choice, const char *choices)
{
	char *problem = xstrdup("it must be");

	for (*choice = 0; *choices; ++*choice) {
		size_t length = strcspn(++choices, "|");
		char *longer;

		if (length == strlen(optarg) && !strncasecmp(optarg, choices, length)) {
			free(problem);
			return NULL;
		}
		longer = xasprintf("%s%s%.*s", problem, !*choice ? " " : choices[length] ? ", " : " or ",
				   (int)length, choices);
		free(problem);
		problem = longer;
		choices += length;
	}
	return problem;
}

/* Returns NULL, or what is wrong with optarg. */
static const char *store(const struct arg *arg)
{
	const char *problem = NULL;
	uint64_t pid;

	if (arg->flag) {
		*arg->flag = true;
	} else if (arg->text || arg->file) {
		*(arg->text ?: arg->file) = optarg;
		problem = arg->file && !*optarg ? "it needs a file name" : NULL;
	} else if (arg->count) {
		problem = read_count(arg->count, arg->min, arg->max);
	} else if (arg->size) {
		problem = parse_size(optarg, arg->size);
	} else if (arg->factor) {
		problem = parse_factor(optarg, arg->factor);
	} else if (arg->seconds) {
		problem = parse_seconds(optarg, arg->seconds);
		if (!problem && (*arg->seconds < 0.001 || *arg->seconds > 86400))
			problem = "it must lie between 0.001 and 86400 seconds";
	} else if (arg->strings) {
		strlist_take(arg->strings, xstrdup(optarg));
	} else if (arg->pids) {
		problem = read_count(&pid, 1, INT_MAX);
		if (!problem && !pids_have(arg->pids, pid))
			pids_add(arg->pids, pid);
	} else {
		problem = read_choice(arg->choice, strrchr(arg->usage, ' '));
	}
	return problem;
}

static void take(struct parser *parser, int option)
{
	const char letter[] = { '-', option, '\0' }, *name, *problem;
	size_t i = option < FIRST_LONG ? 0 : option - FIRST_LONG;

	while (option < FIRST_LONG && letter_of(parser->args[i]) != option)
		i++;
	name = option < FIRST_LONG ? letter : parser->names[i];
	problem = store(parser->args[i]);
	if (problem)
		fail_usage("%s '%s': %s", name, optarg, problem);
	if (parser->args[i]->then)
		parser->args[i]->then();
}

static void print_help(const struct parser *parser, const char *about)
{
	printf("%s\n%s", about, parser->count ? "\n" : "");
	for (size_t i = 0; i < parser->count; i++) {
		const char *usage = parser->args[i]->usage, *help = parser->args[i]->help;

		if (!help)
			printf("  %s\n", usage);
		else if (strlen(usage) > USAGE_WIDTH)
			printf("  %s\n  %*s  %s\n", usage, USAGE_WIDTH, "", help);
		else
			printf("  %-*s  %s\n", USAGE_WIDTH, usage, help);
	}
}

bool parse_args(int argc, char **argv, const struct syntax *syntax)
{
	struct parser parser = { .longs = { { "help", no_argument, NULL, 'h' } } };
	int option;

	stpcpy(parser.shorts, syntax->runs_command ? "+:h" : ":h");
	for (size_t i = 0; i < ARRAY_SIZE(syntax->tables); i++)
		for (const struct arg *arg = syntax->tables[i]; arg && arg->usage; arg++)
			add(&parser, arg);
	while ((option = next_option(argc, argv, &parser)) != -1) {
		if (option == 'h') {
			print_help(&parser, syntax->about);
			return false;
		}
		take(&parser, option);
	}
	return true;
}
