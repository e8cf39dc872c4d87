// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

static const char size_units[] = "BKMGTPE";

/* The value is whole + fraction / scale. strtod() would round it, and accept "inf" and "1e3". */
struct decimal {
	uint64_t whole, fraction, scale;
	char unit[8];
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static const char *parse_decimal(const char *text, struct decimal *number)
{
	const char *at = skip_blanks(text);
	size_t length;

	*number = (struct decimal){ .scale = 1 };
	if (*at == '-')
		return "it cannot be negative";
	if (!isdigit((unsigned char)at[*at == '.']))
		return "it does not start with a number";
	for (; isdigit((unsigned char)*at); at++)
		if (__builtin_mul_overflow(number->whole, 10, &number->whole) ||
		    __builtin_add_overflow(number->whole, *at - '0', &number->whole))
			return "it is too large";
	if (*at == '.') {
		for (at++; isdigit((unsigned char)*at); at++) {
			if (number->scale > UINT64_MAX / 100)
				return "it has too many decimals";
			number->fraction = number->fraction * 10 + (*at - '0');
			number->scale *= 10;
		}
	}
	if (*at == ',')
		return "a comma is ambiguous; write 1.5 for a fraction, and 1500 for thousands";
	at = skip_blanks(at);
	length = strcspn(at, " \t");
	if (length >= sizeof(number->unit) || *skip_blanks(at + length))
		return "it must be one number, with at most one unit";
	memcpy(number->unit, at, length);
	return NULL;
}

static double to_double(const struct decimal *number, double divisor)
{
	return ((double)number->whole * number->scale + number->fraction) /
	       (number->scale * divisor);
}

/* Returns the power of two that @unit stands for, or -1. */
static int unit_shift(const char *unit)
{
	const char *letter = strchr(size_units, toupper((unsigned char)*unit));

	if (!*unit || !strcasecmp(unit, "B") || !strcasecmp(unit, "bytes"))
		return 0;
	if (!letter || letter == size_units)
		return -1;
	unit++;
	if (*unit && strcasecmp(unit, "B") && strcasecmp(unit, "iB") && strcasecmp(unit, "i"))
		return -1;
	return 10 * (letter - size_units);
}

const char *parse_size(const char *text, uint64_t *bytes)
{
	struct decimal number;
	const char *problem = parse_decimal(text, &number);
	int shift;

	if (problem)
		return problem;
	shift = unit_shift(number.unit);
	if (shift < 0)
		return "the unit must be B, K, M, G, T, P or E, as in 512M or 512MiB";
	if (!shift && number.scale > 1)
		return "a fraction needs a unit, as in 1.5G";
	if (number.whole > UINT64_MAX >> shift)
		return "it is too large";
	/* Long division in base two, which cannot overflow. */
	*bytes = number.whole;
	while (shift--) {
		number.fraction *= 2;
		*bytes = *bytes * 2 + number.fraction / number.scale;
		number.fraction %= number.scale;
	}
	return NULL;
}

const char *parse_factor(const char *text, double *factor)
{
	struct decimal number;
	const char *problem = parse_decimal(text, &number);

	if (problem)
		return problem;
	if (*number.unit && strcmp(number.unit, "%"))
		return "write a factor as 0.9 or 90%";
	*factor = to_double(&number, *number.unit ? 100 : 1);
	return NULL;
}

const char *parse_seconds(const char *text, double *seconds)
{
	static const struct {
		const char *name;
		unsigned int multiplier, divisor;
	} units[] = {
		{ "", 1, 1 },	{ "s", 1, 1 },	  { "ms", 1, 1000 },
		{ "m", 60, 1 }, { "h", 3600, 1 }, { "d", 86400, 1 },
	};
	struct decimal number;
	const char *problem = parse_decimal(text, &number);

	for (size_t i = 0; i < ARRAY_SIZE(units) && !problem; i++) {
		if (!strcmp(number.unit, units[i].name)) {
			*seconds = to_double(&number, units[i].divisor) * units[i].multiplier;
			return NULL;
		}
	}
	return problem ?: "write a time as 2, 0.5, 500ms, 90s, 10m, 2h or 7d";
}

const char *parse_count(const char *text, uint64_t *count)
{
	struct decimal number;
	const char *problem = parse_decimal(text, &number);

	if (problem)
		return problem;
	if (*number.unit || number.scale > 1)
		return "it must be a whole number";
	*count = number.whole;
	return NULL;
}

char *format_size(char *to, uint64_t bytes)
{
	const char *unit = size_units;
	double value = bytes;

	/* From 1023.95 on, the value would print as 1024.0. */
	for (; value >= 1023.95; unit++)
		value /= 1024;
	snprintf(to, NUMBER_MAX, "%.*f%c", unit != size_units, value, *unit);
	return to;
}

char *format_bytes(char *to, uint64_t bytes, bool exact)
{
	if (!exact)
		return format_size(to, bytes);
	*format_count(to, bytes) = '\0';
	return to;
}

char *format_duration(char *to, uint64_t nanoseconds)
{
	/* Each threshold is where the smaller unit would print as 1000. */
	if (nanoseconds >= 999950000)
		snprintf(to, NUMBER_MAX, "%.2fs", nanoseconds / 1e9);
	else if (nanoseconds >= 999500)
		snprintf(to, NUMBER_MAX, "%.1fms", nanoseconds / 1e6);
	else
		snprintf(to, NUMBER_MAX, "%.0f%s", nanoseconds / 1e3, nanoseconds ? "us" : "s");
	return to;
}

char *format_seconds(char *to, uint64_t nanoseconds)
{
	char *end = to + snprintf(to, NUMBER_MAX, "%" PRIu64 ".%06" PRIu64,
				  nanoseconds / 1000000000, nanoseconds % 1000000000 / 1000);

	while (end[-1] == '0')
		end--;
	end[-(end[-1] == '.')] = '\0';
	return to;
}

char *format_count(char *to, uint64_t count)
{
	char *end = to + 1;

	for (uint64_t tens = count / 10, power = 1; power <= tens; power *= 10)
		end++;
	for (char *at = end; at > to; count /= 10)
		*--at = '0' + count % 10;
	return end;
}
