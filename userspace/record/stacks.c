// SPDX-License-Identifier: GPL-2.0
#include "record/stacks.h"

#include <string.h>

#include <stackwell/isa.h>

#define NO_WORD (~0U)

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

static struct cached_location *cache_entry(struct cached_location *cache, u32 size, u64 word)
{
	return &cache[cache_place(word, size)];
}

static bool is_cached(const struct cached_location *entry, u64 word, u64 scope, bool is_return)
{
	return entry->word == word && entry->scope == scope && entry->is_return == is_return &&
	       entry->location;
}

/* Returns 0 for a word that stands in the place of a frame. */
static u32 kernel_location(struct stacks *stacks, u64 address, bool is_return, u64 time)
{
	struct cached_location *entry =
		cache_entry(stacks->kernel, CACHED_KERNEL_LOCATIONS, address);
	u32 location;

	if (is_cached(entry, address, 0, is_return))
		return entry->location;
	if (address == STACKWELL_FRAME_GAP ||
	    (is_return && kernel_names_is_return_hook(stacks->sink->kernel, address)))
		return 0;
	location = sink_kernel_location(stacks->sink, address, is_return, time);
	if (kernel_names_is_fixed(stacks->sink->kernel, address))
		*entry = (struct cached_location){ address, 0, is_return, false, location };
	return location;
}

u32 stacks_kernel(struct stacks *stacks, const u64 *words, u32 count, u64 time, u8 *end)
{
	u32 node = 0;

	stacks->frames_done += count;
	while (count--) {
		bool is_return = count && !word_is_marker(words[count - 1]);
		u32 location;

		if (word_is_marker(words[count]))
			continue;
		location = kernel_location(stacks, words[count], is_return, time);
		if (unlikely(!location)) {
			location = sink_gap(stacks->sink);
			*end = *end == STACKWELL_END_WHOLE ? STACKWELL_END_FRAMES_MISSING : *end;
		}
		node = writer_node(stacks->sink->writer, node, location);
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
			&stacks->functions[cache_place(tag, CACHED_FUNCTIONS)];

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
	bool is_guess;

	if (is_cached(entry, word, scope, is_return))
		return entry->location;
	if (word == MERGED_NO_FRAME)
		return 0;
	if (word_is_programs(word)) {
		*entry = (struct cached_location){ word, 0, is_return, false,
						   program_location(stacks, word) };
		return entry->location;
	}
	code = catalog_find_frame(stacks->catalog, word, is_return, origin);
	code.is_interpreter = word & MERGED_BIT;
	*awaited =
		code.file ? catalog_find_function(stacks->catalog, &code, is_return, origin) : NULL;
	is_guess = code.image || (code.file && !is_plain_address(word) &&
				  edges_is_guess(&stacks->edges, word, is_return, origin, awaited));
	if (*awaited)
		return 0;
	*entry = (struct cached_location){ word, scope, is_return, is_guess,
					   sink_user_location(stacks->sink, &code, is_return) };
	return entry->location;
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

/* Where there is a link register, a function that makes a call without a frame cannot return. */
static bool proves_root(unsigned int kind, bool is_return, const struct origin *origin)
{
	return kind == STACKWELL_RULE_OUTERMOST || kind == STACKWELL_RULE_COROUTINE ||
	       kind == STACKWELL_RULE_CLONE ||
	       (kind == STACKWELL_RULE_FRAME_POINTER && is_return &&
		isa_by_id(origin->isa)->link != NO_REGISTER);
}

static u32 root_location(struct stacks *stacks, const struct user_chain *chain,
			 struct chain_nodes *nodes, const struct origin *origin,
			 const struct job_queue **awaited)
{
	bool is_return = is_return_address(chain, 0);
	const struct stackwell_rule *rule;
	u64 word = chain->words.items[0];

	nodes->root_is_proved = false;
	if (word_is_marker(word))
		return 0;
	rule = catalog_find_rule(stacks->catalog, word - is_return, origin, awaited);
	nodes->root_is_proved = rule && proves_root(rule->kind, is_return, origin);
	is_return &= !rule || rule->kind != STACKWELL_RULE_COROUTINE;
	return *awaited ? 0 : user_location(stacks, word, is_return, origin, awaited);
}

/* For word @i, whose location has just been found. Returns NULL if its caller stands. */
static const struct verdict *check_caller(struct stacks *stacks, const struct user_chain *chain,
					  const struct chain_nodes *nodes, size_t i,
					  const struct origin *origin,
					  const struct job_queue **awaited)
{
	const u64 *word = &chain->words.items[i];
	const struct cached_location *entry = cache_entry(stacks->user, CACHED_LOCATIONS, *word);
	struct edge edge = { word[-1], *word, .is_interrupted = !entry->is_return };
	const struct verdict *verdict;

	if (likely(!entry->is_guess) || entry->word != *word || word_is_marker(edge.caller) ||
	    (nodes->has_code_recipe && is_plain_address(*word)))
		return NULL;
	edge.scope = is_plain_address(*word) ? origin_scope(origin) : 0;
	verdict = edges_judge(&stacks->edges, &edge, origin, awaited);
	return verdict && (verdict->recovered || verdict->has_gap || verdict->drops_callers) ?
		       verdict :
		       NULL;
}

/* Returns the node that word @i hangs from. Those before it have theirs. */
static u32 mend_edge(struct stacks *stacks, struct chain_nodes *nodes, u32 i,
		     const struct verdict *verdict, u32 recovered)
{
	u32 *steps = nodes->nodes.items, parent = steps[i - 1];

	if (verdict->drops_callers) {
		nodes->first_cut = MIN(nodes->first_cut, i);
		return 0;
	}
	if (verdict->drops_caller)
		parent = i > 1 ? steps[i - 2] : 0;
	if (recovered)
		parent = writer_node(stacks->sink->writer, parent, recovered);
	if (!verdict->has_gap)
		return parent;
	nodes->first_gap = MIN(nodes->first_gap, i);
	return writer_node(stacks->sink->writer, parent, sink_gap(stacks->sink));
}

/* Takes return addresses in files that have been met, from word @i on. Returns the first other. */
static size_t recall_locations(struct stacks *stacks, const u64 *words, u32 *to, size_t i,
			       size_t end)
{
	for (; i < end; i++) {
		const struct cached_location *entry =
			cache_entry(stacks->user, CACHED_LOCATIONS, words[i]);

		if (entry->word != words[i] || is_plain_address(words[i]) || !entry->is_return ||
		    entry->is_guess)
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

static void forget_from(u32 *first, size_t i)
{
	if (*first >= i)
		*first = NO_WORD;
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
	steps = nodes->nodes.items;
	forget_from(&nodes->first_address, i);
	forget_from(&nodes->first_gap, i);
	forget_from(&nodes->first_cut, i);
	stacks->frames_done += count - i;
	for (*stack = i ? steps[i - 1] : 0; i < count; i++) {
		const struct verdict *verdict = NULL;
		u32 recovered = 0;

		if (i && !chain->nr_markers)
			i = recall_locations(stacks, words, steps, i, count - 1);
		if (is_plain_address(words[i]))
			nodes->first_address = MIN(nodes->first_address, i);
		if (!i) {
			steps[i] = root_location(stacks, chain, nodes, origin, &awaited);
		} else if (word_is_marker(words[i])) {
			steps[i] = 0;
		} else {
			steps[i] = user_location(stacks, words[i], is_return_address(chain, i),
						 origin, &awaited);
			if (!awaited)
				verdict = check_caller(stacks, chain, nodes, i, origin, &awaited);
		}
		if (verdict && verdict->recovered)
			recovered = user_location(stacks, verdict->recovered,
						  verdict->recovered_is_return, origin, &awaited);
		if (awaited) {
			ask_for_names(stacks, chain, i, origin);
			break;
		}
		if (verdict) {
			writer_path(stacks->sink->writer, *stack, steps + first, i - first);
			*stack = mend_edge(stacks, nodes, i, verdict, recovered);
			first = i;
		}
	}
	if (i > first)
		*stack = writer_path(stacks->sink->writer, *stack, steps + first, i - first);
	nodes->nodes.count = i;
	nodes->generation = stacks->generation;
	nodes->scope = origin_scope(origin);
	chain->unchanged = i;
	return awaited;
}

u8 stacks_user_end(const struct stacks *stacks, const struct chain_nodes *nodes, u8 end)
{
	if (nodes->first_cut != NO_WORD)
		return STACKWELL_END_BAD_ADDRESS;
	if (end != STACKWELL_END_WHOLE)
		return end;
	/* Without tables, the module takes any frame pointer of 0 for the root. */
	if (stacks->catalog->files.sampler->config.flags & STACKWELL_FRAME_POINTERS &&
	    !nodes->root_is_proved)
		return STACKWELL_END_BAD_FRAME;
	return nodes->first_gap == NO_WORD ? end : STACKWELL_END_FRAMES_MISSING;
}
