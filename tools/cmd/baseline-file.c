// SPDX-License-Identifier: GPL-2.0
#include <json.h>

#include "lib/lib.h"
#include "cmd/baseline-file.h"

const char *const baseline_scopes[] = {
	[SCOPE_MACHINE] = "machine",
	[SCOPE_PATH] = "path",
	[SCOPE_CGROUP] = "cgroup",
};

const char *const baseline_figures[] = {
	[BASELINE_INITIAL] = "initial",
	[BASELINE_DELTA_AVG] = "delta_avg",
	[BASELINE_DELTA_MAX] = "delta_max",
	[BASELINE_ABS_AVG] = "abs_avg",
	[BASELINE_ABS_MAX] = "abs_max",
	[BASELINE_SAMPLES] = "samples",
};

/* Copies @text with a NUL and without a byte order mark. From UTF-16, only ASCII is kept. */
static char *decode(const char *text, size_t *length)
{
	bool little = *length >= 2 && !memcmp(text, "\xff\xfe", 2);
	bool big = *length >= 2 && !memcmp(text, "\xfe\xff", 2);
	char *plain = xcalloc(*length + 1, 1);
	size_t used = 0;

	if (little || big) {
		for (size_t i = 2; i + 1 < *length; i += 2) {
			char high = text[i + little], low = text[i + big];

			plain[used++] = high || low & 0x80 ? '?' : low;
		}
	} else {
		size_t skip = *length >= 3 && !memcmp(text, UTF8_BOM, 3) ? 3 : 0;

		used = *length - skip;
		memcpy(plain, text + skip, used);
	}
	*length = used;
	return plain;
}

static char *read_integer(json_object *root, const char *key, int64_t least, int64_t *value)
{
	json_object *member;
	double number;

	if (!json_object_object_get_ex(root, key, &member))
		return xasprintf("it has no \"%s\"", key);
	if (!json_object_is_type(member, json_type_int) &&
	    !json_object_is_type(member, json_type_double))
		return xasprintf("\"%s\" is not a number", key);
	number = json_object_get_double(member);
	if (!(number >= least && number < BASELINE_FIGURE_LIMIT))
		return xasprintf("\"%s\" is out of range", key);
	/* Some programs write 4096 as 4096.0. */
	*value = json_object_get_int64(member);
	return (double)*value == number ? NULL : xasprintf("\"%s\" is not a whole number", key);
}

static char *read_scope(json_object *root, enum baseline_scope *scope)
{
	json_object *member = NULL;

	json_object_object_get_ex(root, "scope", &member);
	for (*scope = 0; *scope < NR_SCOPES; ++*scope)
		if (json_object_get_string_len(member) == (int)strlen(baseline_scopes[*scope]) &&
		    !strcmp(json_object_get_string(member), baseline_scopes[*scope]))
			return NULL;
	return xstrdup("\"scope\" is not one of machine, path and cgroup");
}

static char *read_members(json_object *root, struct baseline *baseline)
{
	int64_t version;
	char *problem;

	if (!json_object_is_type(root, json_type_object))
		return xstrdup("it is not a JSON object");
	problem = read_integer(root, "version", 1, &version);
	if (!problem && version > BASELINE_VERSION)
		return xasprintf("its format is version %" PRId64 ", newer than this tool's %d",
				 version, BASELINE_VERSION);
	for (int i = 0; i < NR_BASELINE_FIGURES && !problem; i++) {
		bool is_delta = i == BASELINE_DELTA_AVG || i == BASELINE_DELTA_MAX;
		int64_t least = is_delta ? -BASELINE_FIGURE_LIMIT / 2 : 0;

		problem = read_integer(root, baseline_figures[i], least, &baseline->figures[i]);
	}
	return problem ?: read_scope(root, &baseline->scope);
}

static size_t line_at(const char *text, size_t offset)
{
	size_t line = 1;

	while (offset--)
		line += *text++ == '\n';
	return line;
}

char *baseline_parse(const char *text, size_t length, struct baseline *baseline)
{
	char *plain = decode(text, &length), *problem;
	json_tokener *tokener = json_tokener_new();
	enum json_tokener_error error;
	json_object *root;
	size_t end;

	if (!tokener)
		fail_memory();
	root = json_tokener_parse_ex(tokener, plain, length + 1);
	error = json_tokener_get_error(tokener);
	end = MIN(json_tokener_get_parse_end(tokener), length);
	if (strspn(plain, " \t\r\n") == length)
		problem = xstrdup("it is empty");
	else if (error != json_tokener_success || end != length)
		problem = xasprintf("it is not valid JSON: line %zu: %s", line_at(plain, end),
				    error ? json_tokener_error_desc(error) : "text after the end");
	else
		problem = read_members(root, baseline);
	json_object_put(root);
	json_tokener_free(tokener);
	free(plain);
	return problem;
}

void baseline_load(struct baseline *baseline, const char *path)
{
	size_t length;
	char *text = read_file(path, BASELINE_FILE_MAX, &length), *problem;

	if (!text)
		fail("cannot read the baseline '%s': %s%s", path, strerror(errno),
		     errno == ENOENT ? "; create one with --save" : "");
	problem = baseline_parse(text, length, baseline);
	free(text);
	if (problem)
		fail("cannot use the baseline '%s': %s; %s", path, problem,
		     strstr(problem, "newer") ? "upgrade pagecachetop" :
						"create a new one with --save");
}

void baseline_write_members(struct output *out, const struct baseline *baseline, const char *gap)
{
	const char *blank = *gap ? " " : "";

	output_printf(out, "%s\"version\":%s%d,%s\"scope\":%s\"%s\"", gap, blank, BASELINE_VERSION,
		      gap, blank, baseline_scopes[baseline->scope]);
	for (int i = 0; i < NR_BASELINE_FIGURES; i++)
		output_printf(out, ",%s\"%s\":%s%" PRId64, gap, baseline_figures[i], blank,
			      baseline->figures[i]);
}

void baseline_save(const struct baseline *baseline, const char *path)
{
	struct output out;

	output_open(&out, path, -1);
	output_char(&out, '{');
	baseline_write_members(&out, baseline, "\n  ");
	output_string(&out, "\n}\n");
	output_close(&out);
}
