// SPDX-License-Identifier: GPL-2.0
#include "profile/comparison.h"

#include <math.h>

#define FALSE_ALARMS 0.05

/* One recording's part in a row. */
struct side {
	double weight, variance;
	double total, total_variance;
};

/*
 * The variance that one side adds to a difference. Where it has few samples of the row, they say
 * too little of that, so it is at least what the side would have with the @expected weight.
 */
static double weight_variance(const struct side *side, double expected)
{
	return fmax(side->variance, expected * side->total_variance / side->total);
}

static double share_variance(const struct side *side, double expected)
{
	double share = side->weight / side->total;
	double own = side->variance * (1 - share) * (1 - share) +
		     (side->total_variance - side->variance) * share * share;

	return fmax(own, expected * (1 - expected) * side->total_variance) / side->total /
	       side->total;
}

struct change comparison_change(const struct comparison *comparison, const struct tally *tally)
{
	const struct tally *total = &comparison->profile->tree.total;
	struct side before = { (double)tally->baseline, tally->baseline_variance,
			       (double)MAX(total->baseline, 1), total->baseline_variance };
	struct side after = { (double)tally->weight, tally->variance, (double)MAX(total->weight, 1),
			      total->variance };
	/* Only samples on a CPU are all of about one size, which says what to expect. */
	bool are_alike = comparison->profile->stream.summary.show == SHOW_CPU;
	double both = are_alike ? before.weight + after.weight : 0, size, variance;

	if (comparison->is_absolute) {
		size = (after.weight - before.weight) / before.total;
		variance =
			(weight_variance(&before, both / 2) + weight_variance(&after, both / 2)) /
			before.total / before.total;
	} else {
		double share = both / (before.total + after.total);

		size = after.weight / after.total - before.weight / before.total;
		variance = share_variance(&before, share) + share_variance(&after, share);
	}
	return (struct change){ 100 * size, 100 * comparison->deviations * sqrt(variance) };
}

/* Each of @nr_tests gets an equal part of the false alarms: Bonferroni's correction. */
static double deviations_for(size_t nr_tests)
{
	double low = 0, high = 10;

	while (high - low > 1e-4) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) > FALSE_ALARMS / (double)nr_tests)
			low = middle;
		else
			high = middle;
	}
	return high;
}

static int compare_changes(const void *first, const void *second, void *context)
{
	const struct comparison *comparison = context;
	double a = row_change(comparison, first).size, b = row_change(comparison, second).size;

	if (!comparison->is_absolute) {
		a = fabs(a);
		b = fabs(b);
	}
	return (a < b) - (a > b) ?: row_compare_names(first, second);
}

void comparison_build(struct comparison *comparison, unsigned int keys)
{
	struct row_table *table = &comparison->table;
	size_t count = 0;

	row_table_build(table, &comparison->profile->tree, comparison->profile, keys, false);
	for (size_t i = 0; i < table->rows.count; i++) {
		if (compared_tally(comparison, &table->rows.items[i])->count)
			table->rows.items[count++] = table->rows.items[i];
	}
	table->rows.count = count;
	comparison->deviations = deviations_for(count + 1);
	if (count)
		qsort_r(table->rows.items, count, sizeof(struct row), compare_changes, comparison);
}
