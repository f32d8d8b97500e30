// SPDX-License-Identifier: GPL-2.0
#include "record/record_summary.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/message.h"
#include "base/text.h"

#define MAX_BLAMED_FILES 4096
#define NAMED_CULPRITS 3
#define ADVICE_ON_BUDGET "; sample less often, or raise " PARAMETERS "max_cpu_percent"

void record_summary_blame(struct record_summary *summary, u32 file, const char *path, int error)
{
	u32 number = map_get(&summary->culprit_of_file, file, 0);

	if (!number) {
		if (summary->culprit_of_file.count == MAX_BLAMED_FILES)
			return;
		while (number < summary->culprits.count &&
		       strcmp(summary->culprits.items[number].path, path) != 0)
			number++;
		if (number++ == summary->culprits.count)
			*vector_push(&summary->culprits) =
				(struct culprit){ .path = xstrdup(path) };
		*map_slot(&summary->culprit_of_file, file, 0) = number;
	}
	summary->culprits.items[number - 1].stacks++;
	if (error)
		summary->culprits.items[number - 1].error = error;
}

static void add_size(struct buffer *text, u64 bytes)
{
	if (bytes < 1 << 20)
		text_printf(text, "%.1f KiB", (double)bytes / (1 << 10));
	else
		text_printf(text, "%.1f MiB", (double)bytes / (1 << 20));
}

static void add_totals(const struct record_summary *summary, struct buffer *text)
{
	u64 whole = summary->samples, lost = 0;

	for (size_t i = 0; i < ARRAY_SIZE(summary->cut); i++)
		whole -= summary->cut[i];
	for (size_t i = 0; i < ARRAY_SIZE(summary->stats.lost); i++)
		lost += summary->stats.lost[i];
	text_add_count(text, summary->samples);
	text_add(text, summary->samples == 1 ? " sample, " : " samples, ");
	if (summary->samples) {
		double share = percent(whole, summary->samples);

		/* One cut stack in a million must not round to a perfect score. */
		text_printf(text, "%.2f%% whole, ",
			    whole < summary->samples ? MIN(share, 99.99) : share);
	}
	text_add_count(text, lost);
	text_add(text, " lost");
}

void record_summary_show_progress(struct record_summary *summary, u64 elapsed_ns, u64 bytes)
{
	AUTO_FREE struct buffer text = { 0 };

	if (tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	text_printf(&text, "\033[K%llu s: ", elapsed_ns / NSEC_PER_SEC);
	add_totals(summary, &text);
	text_add(&text, ", ");
	add_size(&text, bytes);
	fprintf(stderr, "%s\r", text_string(&text));
	summary->shows_progress = true;
}

void record_summary_hide_progress(struct record_summary *summary)
{
	if (summary->shows_progress)
		fputs("\033[K", stderr);
	summary->shows_progress = false;
}

static void advise_on_max_stack(struct buffer *text, const struct sampler *sampler)
{
	u32 limit = sampler->info.max_stack;

	if (sampler->config.max_stack < limit)
		text_add(text, "; raise --max-stack");
	else if (limit < STACKWELL_MAX_STACK_LIMIT)
		text_printf(text, "; raise it with `echo %u | sudo tee %s`",
			    MIN(MAX(8 * limit, 16384), STACKWELL_MAX_STACK_LIMIT),
			    MAX_STACK_PARAMETER);
}

static const char *advice_on_end(const struct record_summary *summary, unsigned int end,
				 const struct sampler *sampler)
{
	switch (end) {
	case STACKWELL_END_MAX_CONTEXTS:
		return "; raise " PARAMETERS "max_contexts";
	case STACKWELL_END_BUDGET:
		return ADVICE_ON_BUDGET;
	case STACKWELL_END_TABLE_NOT_READY:
		return summary->tables_are_full ? "; raise --table-memory" :
						  "; a larger -m holds more copies of stacks";
	case STACKWELL_END_RUNTIME_NOT_READY:
		return "; those came before its interpreter's file had been read";
	case STACKWELL_END_RING_FULL:
	case STACKWELL_END_NO_ROOM:
	case STACKWELL_END_READER_LATE:
		return "; raise -m";
	case STACKWELL_END_UNDER_LOCK:
		return "; this event comes where a long walk is not safe, but --off-cpu has whole stacks of switches";
	case STACKWELL_END_MAPPINGS_BUSY:
		return "; the process was changing its mappings, and a caller's code was not resident";
	default:
		return end_blames_code(end) && sampler->config.flags & STACKWELL_FRAME_POINTERS ?
			       "; --call-graph auto needs no frame pointers" :
			       "";
	}
}

static struct buffer *begin_line(struct buffer *line, u64 count)
{
	line->count = 0;
	text_add(line, "  ");
	text_add_count(line, count);
	return line;
}

static void print_causes(const struct record_summary *summary, const struct sampler *sampler,
			 struct buffer *line)
{
	static const char *const advice_on_loss[ARRAY_SIZE(summary->stats.lost)] = {
		[STACKWELL_LOST_RING_FULL] = "; raise -m",
		[STACKWELL_LOST_BUDGET] = ADVICE_ON_BUDGET
	};

	for (unsigned int end = 0; end < ARRAY_SIZE(summary->cut); end++) {
		if (!summary->cut[end])
			continue;
		text_printf(begin_line(line, summary->cut[end]), " %s", end_reason_name(end));
		if (end == STACKWELL_END_MAX_STACK)
			advise_on_max_stack(line, sampler);
		text_add(line, advice_on_end(summary, end, sampler));
		note("%s", text_string(line));
	}
	for (unsigned int loss = 0; loss < ARRAY_SIZE(summary->stats.lost); loss++) {
		if (summary->stats.lost[loss])
			note("%s lost: %s%s",
			     text_string(begin_line(line, summary->stats.lost[loss])),
			     loss_name(loss), advice_on_loss[loss] ?: "");
	}
}

/* The events that never became samples, and so are not among the lost ones. */
static void print_gaps(const struct record_summary *summary, struct buffer *line)
{
	const struct stackwell_stats *stats = &summary->stats;

	if (stats->throttled)
		note("%s times throttled by the kernel; sample less often, or raise kernel.perf_event_max_sample_rate",
		     text_string(begin_line(line, stats->throttled)));
	if (stats->escaped_programs)
		note("%s of the command's programs went unsampled, since the kernel removes a command's events at a setuid exec; attach with -p or -G instead",
		     text_string(begin_line(line, stats->escaped_programs)));
	if (stats->uncovered_cpus)
		note("%s times a CPU came online and could not be given an event, so it went unsampled",
		     text_string(begin_line(line, stats->uncovered_cpus)));
	if (!summary->has_split_events &&
	    stats->running_ns < stats->enabled_ns - stats->enabled_ns / 100)
		note("  hardware events had a counter for %.0f%% of the time, and their weights are short by the rest; sample fewer at once",
		     percent(stats->running_ns, stats->enabled_ns));
}

static int most_stacks_first(const void *a, const void *b)
{
	const struct culprit *x = a, *y = b;

	return compare_numbers(y->stacks, x->stacks);
}

static const char *why_unreadable(int error)
{
	switch (error) {
	case 0:
		return "";
	case EMFILE:
		return "too many open files; raise `ulimit -Hn`";
	case EPERM:
		return "that needs CAP_SYS_PTRACE";
	case ETIMEDOUT:
		return "its file system does not answer";
	case ESTALE:
		return "it has been changed or removed";
	default:
		return strerror(error);
	}
}

static void print_culprits(struct record_summary *summary, struct buffer *line)
{
	struct culprit *culprits = summary->culprits.items;

	if (!summary->culprits.count)
		return;
	qsort(culprits, summary->culprits.count, sizeof(*culprits), most_stacks_first);
	map_clear(&summary->culprit_of_file);
	for (size_t i = 0; i < MIN(summary->culprits.count, NAMED_CULPRITS); i++)
		note("%s broke in %s%s%s", text_string(begin_line(line, culprits[i].stacks)),
		     culprits[i].path, culprits[i].error ? ", which cannot be read: " : "",
		     why_unreadable(culprits[i].error));
}

void record_summary_print(struct record_summary *summary, const struct sampler *sampler,
			  const char *destination, u64 bytes)
{
	AUTO_FREE struct buffer line = { 0 };

	add_totals(summary, &line);
	if (summary->samples) {
		text_add(&line, "; deepest stack ");
		text_add_count(&line, summary->deepest);
	}
	if (destination) {
		text_add(&line, "; ");
		add_size(&line, bytes);
		text_printf(&line, " in %s", destination);
	}
	note("%s", text_string(&line));
	print_causes(summary, sampler, &line);
	print_gaps(summary, &line);
	print_culprits(summary, &line);
	if (summary->has_guessed_java)
		note("  methods inlined at the leaf are approximate, and only --inline shows them; " ADVICE_ON_JAVA_GUESSES);
}

void record_summary_print_nameless(struct nameless *nameless)
{
	AUTO_FREE struct buffer text = { 0 };

	nameless_describe(nameless, "  ", NAMED_CULPRITS, &text);
	for (const char *line = text_string(&text); *line; line = strchr(line, '\n') + 1)
		note("%.*s", (int)strcspn(line, "\n"), line);
}

void record_summary_print_costs(const struct record_summary *summary, u64 reader_ns)
{
	const struct stackwell_stats *stats = &summary->stats;
	struct rusage usage;

	note("module: %llu taken, %llu delivered, %llu ns busy, %llu ns at the longest, %llu bytes of tables",
	     stats->taken, stats->delivered, stats->busy_ns, stats->longest_ns, stats->table_bytes);
	if (stats->slipped)
		note("module: %llu samples were walked a few instructions after their events",
		     stats->slipped);
	getrusage(RUSAGE_SELF, &usage);
	note("reader: %llu ns busy since the start, %ld KiB resident at the most", reader_ns,
	     usage.ru_maxrss);
}
