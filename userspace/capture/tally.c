// SPDX-License-Identifier: GPL-2.0
#include "capture/tally.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/message.h"
#include "profile/summary.h"

#define MAX_BLAMED_FILES 4096
#define NAMED_CULPRITS 3

void tally_blame(struct tally *tally, u32 file, const char *path)
{
	u32 number = map_get(&tally->culprit_of_file, file, 0);

	if (!number) {
		if (tally->culprit_of_file.count == MAX_BLAMED_FILES)
			return;
		while (number < tally->culprits.count &&
		       strcmp(tally->culprits.items[number].path, path) != 0)
			number++;
		if (number++ == tally->culprits.count)
			*vector_push(&tally->culprits) = (struct culprit){ xstrdup(path), 0 };
		*map_slot(&tally->culprit_of_file, file, 0) = number;
	}
	tally->culprits.items[number - 1].stacks++;
}

static void add_size(struct text *text, u64 bytes)
{
	if (bytes < 1 << 20)
		text_printf(text, "%.1f KiB", (double)bytes / (1 << 10));
	else
		text_printf(text, "%.1f MiB", (double)bytes / (1 << 20));
}

static void add_totals(const struct tally *tally, struct text *text)
{
	u64 whole = tally->samples, lost = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tally->cut); i++)
		whole -= tally->cut[i];
	for (size_t i = 0; i < ARRAY_SIZE(tally->stats.lost); i++)
		lost += tally->stats.lost[i];
	text_add_count(text, tally->samples);
	text_add(text, tally->samples == 1 ? " sample, " : " samples, ");
	if (tally->samples) {
		double share = percent(whole, tally->samples);

		/* One cut stack in a million must not round to a perfect score. */
		text_printf(text, "%.2f%% whole, ",
			    whole < tally->samples ? MIN(share, 99.99) : share);
	}
	text_add_count(text, lost);
	text_add(text, " lost");
}

void tally_show_progress(struct tally *tally, u64 elapsed_ns, u64 bytes)
{
	struct text text = { 0 };

	if (tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	text_printf(&text, "\033[K%llu s: ", elapsed_ns / NSEC_PER_SEC);
	add_totals(tally, &text);
	text_add(&text, ", ");
	add_size(&text, bytes);
	fprintf(stderr, "%s\r", text_string(&text));
	vector_free(&text);
	tally->shows_progress = true;
}

void tally_hide_progress(struct tally *tally)
{
	if (tally->shows_progress)
		fputs("\033[K", stderr);
	tally->shows_progress = false;
}

static void advise_on_max_stack(struct text *text, const struct sampler *sampler)
{
	u32 limit = sampler->info.max_stack;

	if (sampler->config.max_stack < limit)
		text_add(text, "; raise --max-stack");
	else if (limit < STACKWELL_MAX_STACK_LIMIT)
		text_printf(text, "; raise it with `echo %u | sudo tee %s`",
			    MIN(MAX(8 * limit, 16384), STACKWELL_MAX_STACK_LIMIT),
			    MAX_STACK_PARAMETER);
}

static void advise_on_end(struct text *text, unsigned int end, const struct sampler *sampler)
{
	if (end == STACKWELL_END_MAX_STACK)
		advise_on_max_stack(text, sampler);
	else if (end == STACKWELL_END_MAX_CONTEXTS)
		text_add(text, "; raise " PARAMETERS "max_contexts");
	else if (end == STACKWELL_END_BUDGET)
		text_add(text, "; sample less often, or raise " PARAMETERS "max_cpu_percent");
	else if (end == STACKWELL_END_TABLE_NOT_READY)
		text_add(text, "; a larger -m holds more copies of stacks");
	else if (end_is_broken(end) && sampler->config.flags & STACKWELL_FRAME_POINTERS)
		text_add(text, "; --call-graph auto needs no frame pointers");
}

static const char *advice_on_loss(unsigned int loss)
{
	if (loss == STACKWELL_LOST_RING_FULL)
		return "; raise -m";
	if (loss == STACKWELL_LOST_BUDGET)
		return "; sample less often, or raise " PARAMETERS "max_cpu_percent";
	return "";
}

static struct text *begin_line(struct text *line, u64 count)
{
	line->count = 0;
	text_add(line, "  ");
	text_add_count(line, count);
	return line;
}

static void print_causes(const struct tally *tally, const struct sampler *sampler,
			 struct text *line)
{
	for (unsigned int end = 0; end < ARRAY_SIZE(tally->cut); end++) {
		if (!tally->cut[end])
			continue;
		text_printf(begin_line(line, tally->cut[end]), " %s", end_reason_name(end));
		advise_on_end(line, end, sampler);
		note("%s", text_string(line));
	}
	for (unsigned int loss = 0; loss < ARRAY_SIZE(tally->stats.lost); loss++) {
		if (tally->stats.lost[loss])
			note("%s lost: %s%s",
			     text_string(begin_line(line, tally->stats.lost[loss])),
			     loss_name(loss), advice_on_loss(loss));
	}
	if (tally->stats.throttled)
		note("%s times throttled by the kernel; sample less often, or raise kernel.perf_event_max_sample_rate",
		     text_string(begin_line(line, tally->stats.throttled)));
}

static int most_stacks_first(const void *a, const void *b)
{
	const struct culprit *x = a, *y = b;

	return (x->stacks < y->stacks) - (x->stacks > y->stacks);
}

static void print_culprits(struct tally *tally, struct text *line)
{
	struct culprit *culprits = tally->culprits.items;

	if (!tally->culprits.count)
		return;
	qsort(culprits, tally->culprits.count, sizeof(*culprits), most_stacks_first);
	map_clear(&tally->culprit_of_file);
	for (size_t i = 0; i < MIN(tally->culprits.count, NAMED_CULPRITS); i++)
		note("%s broke in %s", text_string(begin_line(line, culprits[i].stacks)),
		     culprits[i].path);
}

void tally_print(struct tally *tally, const struct sampler *sampler, const char *destination,
		 u64 bytes)
{
	struct text line = { 0 };

	add_totals(tally, &line);
	if (tally->samples) {
		text_add(&line, "; deepest stack ");
		text_add_count(&line, tally->deepest);
	}
	if (destination) {
		text_add(&line, "; ");
		add_size(&line, bytes);
		text_printf(&line, " in %s", destination);
	}
	note("%s", text_string(&line));
	print_causes(tally, sampler, &line);
	print_culprits(tally, &line);
	vector_free(&line);
}

void tally_print_costs(const struct tally *tally, u64 reader_ns)
{
	const struct stackwell_stats *stats = &tally->stats;
	struct rusage usage;

	note("module: %llu taken, %llu delivered, %llu ns busy, %llu ns at the longest, %llu bytes of tables",
	     stats->taken, stats->delivered, stats->busy_ns, stats->longest_ns, stats->table_bytes);
	getrusage(RUSAGE_SELF, &usage);
	note("reader: %llu ns busy since the start, %ld KiB resident at the most", reader_ns,
	     usage.ru_maxrss);
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; i < tally->culprits.count; i++)
		free(tally->culprits.items[i].path);
	vector_free(&tally->culprits);
	map_free(&tally->culprit_of_file);
}
