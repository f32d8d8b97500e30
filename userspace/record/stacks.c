// SPDX-License-Identifier: GPL-2.0
#include "record/stacks.h"

#include <string.h>

void stacks_refresh(struct stacks *stacks)
{
	const struct files *files = &stacks->catalog->files;
	u32 generation = stacks->sink->epoch + files->recoveries + files->runtimes.generation;

	if (stacks->generation == generation)
		return;
	stacks->generation = generation;
	if (stacks->frames_done) {
		memset(stacks->user, 0, sizeof(stacks->user));
		memset(stacks->functions, 0, sizeof(stacks->functions));
	}
	memset(stacks->kernel, 0, sizeof(stacks->kernel));
}

static struct cached_location *cache_entry(struct cached_location *cache, size_t size, u64 word)
{
	return &cache[(word * 0x9e3779b97f4a7c15ULL >> 40) % size];
}

static bool is_cached(const struct cached_location *entry, u64 word, u64 scope, bool is_return)
{
	return entry->word == word && entry->scope == scope && entry->is_return == is_return &&
	       entry->location;
}

static u32 kernel_location(struct stacks *stacks, u64 address, bool is_return, u64 time)
{
	struct cached_location *entry =
		cache_entry(stacks->kernel, CACHED_KERNEL_LOCATIONS, address);
	u32 location;

	if (is_cached(entry, address, 0, is_return))
		return entry->location;
	location = sink_kernel_location(stacks->sink, address, is_return, time);
	if (kernel_names_is_fixed(stacks->sink->kernel, address))
		*entry = (struct cached_location){ address, 0, is_return, location };
	return location;
}

u32 stacks_kernel(struct stacks *stacks, const u64 *words, u32 count, u64 time)
{
	u32 node = 0;

	stacks->frames_done += count;
	while (count--) {
		bool is_return = count && !word_is_marker(words[count - 1]);

		if (!word_is_marker(words[count]))
			node = writer_node(stacks->sink->writer, node,
					   kernel_location(stacks, words[count], is_return, time));
	}
	return node;
}

/* Any other word means the same in every process. */
static bool is_plain_address(u64 word)
{
	return !(word & (STACKWELL_FRAME_IN_FILE | MERGED_BIT));
}

static u32 program_location(struct stacks *stacks, u64 word)
{
	const struct runtimes *runtimes = &stacks->catalog->files.runtimes;
	size_t index = MERGED_FUNCTION(word) - 1;

	if (index < runtimes->functions.count) {
		u32 tag = MERGED_FUNCTION(word) << 2 | MERGED_LINE(word) / LINE_GUESSED;
		struct cached_function *entry =
			&stacks->functions[(tag * 0x9e3779b1U >> 16) % CACHED_FUNCTIONS];

		if (entry->tag != tag)
			*entry = (struct cached_function){ .tag = tag };
		return sink_program_location(stacks->sink, &runtimes->functions.items[index],
					     MERGED_LINE(word), &entry->numbers);
	}
	if (word == MERGED_TRAMPOLINE || word == MERGED_YJIT_CODE)
		return sink_stand_in(stacks->sink, word == MERGED_YJIT_CODE ? "[YJIT code]" :
									      "[perf trampoline]");
	return sink_user_location(stacks->sink, &(struct code_address){ 0 }, false);
}

/* Returns 0 for no frame, or if a file has to be read first, and then sets *@awaited. */
static u32 user_location(struct stacks *stacks, u64 word, bool is_return,
			 const struct origin *origin, const struct job_queue **awaited)
{
	struct cached_location *entry = cache_entry(stacks->user, CACHED_LOCATIONS, word);
	u64 scope = is_plain_address(word) ? origin_scope(origin) : 0;
	struct code_address code;

	if (is_cached(entry, word, scope, is_return))
		return entry->location;
	if (word == MERGED_NO_FRAME)
		return 0;
	if (word_is_programs(word)) {
		*entry = (struct cached_location){ word, 0, is_return,
						   program_location(stacks, word) };
		return entry->location;
	}
	code = catalog_find_frame(stacks->catalog, word, is_return, origin);
	code.is_interpreter = word & MERGED_BIT;
	*awaited =
		code.file ? catalog_find_function(stacks->catalog, &code, is_return, origin) : NULL;
	if (*awaited)
		return 0;
	*entry = (struct cached_location){ word, scope, is_return,
					   sink_user_location(stacks->sink, &code, is_return) };
	return entry->location;
}

static unsigned int rule_kind(struct stacks *stacks, u64 word, const struct origin *origin,
			      const struct job_queue **awaited)
{
	struct files *files = &stacks->catalog->files;
	const struct file_part *part;
	struct code_file *file;

	file = word & STACKWELL_FRAME_IN_FILE ? files_get(files, STACKWELL_FRAME_FILE(word)) : NULL;
	if (!file)
		return STACKWELL_RULE_NONE;
	part = files_part(files, file, STACKWELL_FRAME_OFFSET(word) >> STACKWELL_TABLE_SHIFT,
			  origin);
	if (!part)
		*awaited = if_awaited(&file->for_tables);
	return part ? table_lookup(part->table, word)->kind : STACKWELL_RULE_NONE;
}

/*
 * A signal handler and a coroutine "return" to the first instruction of a function that never
 * called them, so that address is named as it stands.
 */
static bool is_return_address(const struct user_chain *chain, size_t index)
{
	const u64 *word = &chain->words.items[index];

	return index + 1 < chain->words.count && !word_is_marker(word[1]) &&
	       !(index && word[-1] == STACKWELL_MARKER_SIGNAL);
}

static u32 root_location(struct stacks *stacks, const struct user_chain *chain,
			 struct chain_nodes *nodes, const struct origin *origin,
			 const struct job_queue **awaited)
{
	bool is_return = is_return_address(chain, 0);
	u64 word = chain->words.items[0];
	unsigned int kind;

	nodes->root_has_caller = false;
	if (word_is_marker(word))
		return 0;
	kind = rule_kind(stacks, word - is_return, origin, awaited);
	nodes->root_has_caller = kind == STACKWELL_RULE_OFFSET || kind == STACKWELL_RULE_INDIRECT;
	is_return &= kind != STACKWELL_RULE_COROUTINE;
	return *awaited ? 0 : user_location(stacks, word, is_return, origin, awaited);
}

/* Takes return addresses in files that have been met, from word @i on. Returns the first other. */
static size_t recall_locations(struct stacks *stacks, const u64 *words, u32 *to, size_t i,
			       size_t end)
{
	for (; i < end; i++) {
		const struct cached_location *entry =
			cache_entry(stacks->user, CACHED_LOCATIONS, words[i]);

		if (entry->word != words[i] || is_plain_address(words[i]) || !entry->is_return)
			break;
		to[i] = entry->location;
	}
	return i;
}

/* How many nodes still hold. What the last unchanged word is depends on the one after it. */
static size_t nodes_that_hold(const struct stacks *stacks, const struct user_chain *chain,
			      const struct chain_nodes *nodes, const struct origin *origin)
{
	size_t count = chain->unchanged;

	if (nodes->generation != stacks->generation)
		return 0;
	if (count && (count != chain->words.count || count != nodes->nodes.count))
		count--;
	return nodes->scope == origin_scope(origin) ? count : MIN(count, nodes->first_address);
}

/* The module holds a dead process's files only briefly, so all are asked for at once. */
static void ask_for_names(struct stacks *stacks, const struct user_chain *chain, size_t first,
			  const struct origin *origin)
{
	const u64 *words = chain->words.items;

	for (size_t i = first; i < chain->words.count; i++) {
		if (!word_is_marker(words[i]) && !word_is_programs(words[i]) &&
		    (i == first || (words[i] ^ words[i - 1]) >> STACKWELL_FRAME_OFFSET_BITS))
			catalog_find_frame(stacks->catalog, words[i], false, origin);
	}
}

const struct job_queue *stacks_user(struct stacks *stacks, struct user_chain *chain,
				    struct chain_nodes *nodes, const struct origin *origin,
				    u32 *stack)
{
	size_t i = nodes_that_hold(stacks, chain, nodes, origin), count = chain->words.count,
	       first = i;
	const struct job_queue *awaited = NULL;
	const u64 *words = chain->words.items;
	u32 *steps;

	if (!i && nodes->nodes.capacity > 2 * chain->words.capacity)
		vector_free(&nodes->nodes);
	vector_reserve(&nodes->nodes, count);
	if (nodes->first_address >= i)
		nodes->first_address = ~0U;
	stacks->frames_done += count - i;
	for (steps = nodes->nodes.items; i < count; i++) {
		if (i && !chain->nr_markers)
			i = recall_locations(stacks, words, steps, i, count - 1);
		if (is_plain_address(words[i]))
			nodes->first_address = MIN(nodes->first_address, i);
		if (!i)
			steps[i] = root_location(stacks, chain, nodes, origin, &awaited);
		else if (word_is_marker(words[i]))
			steps[i] = 0;
		else
			steps[i] = user_location(stacks, words[i], is_return_address(chain, i),
						 origin, &awaited);
		if (awaited) {
			ask_for_names(stacks, chain, i, origin);
			break;
		}
	}
	*stack = first ? steps[first - 1] : 0;
	if (i > first)
		*stack = writer_path(stacks->sink->writer, *stack, steps + first, i - first);
	nodes->nodes.count = i;
	nodes->generation = stacks->generation;
	nodes->scope = origin_scope(origin);
	chain->unchanged = i;
	return awaited;
}
