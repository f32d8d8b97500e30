// SPDX-License-Identifier: GPL-2.0
#include "record/stacks.h"

#include <string.h>

/* The frames this near the leaf change in most samples, mostly to what they have been before. */
#define TIP_WORDS 64

void stacks_next_epoch(struct stacks *stacks, struct writer *writer)
{
	stacks->writer = writer;
	stacks->epoch++;
	memset(stacks->user, 0, sizeof(stacks->user));
	memset(stacks->kernel, 0, sizeof(stacks->kernel));
	memset(stacks->children, 0, sizeof(stacks->children));
}

static struct cached_location *cache_entry(struct cached_location *cache, size_t size, u64 word)
{
	return &cache[(word * 0x9e3779b97f4a7c15ULL >> 40) % size];
}

static u32 kernel_location(struct stacks *stacks, u64 address, bool is_return)
{
	struct cached_location *entry =
		cache_entry(stacks->kernel, CACHED_KERNEL_LOCATIONS, address);
	u32 context = 2 | is_return, location;

	if (entry->word == address && entry->context == context)
		return entry->location;
	location = namer_kernel_location(stacks->namer, stacks->writer, address, is_return);
	if (namer_kernel_is_fixed(stacks->namer, address))
		*entry = (struct cached_location){ address, 0, context, location };
	return location;
}

u32 stacks_kernel(struct stacks *stacks, const u64 *words, u32 count)
{
	u32 node = 0;

	stacks->frames_done += count;
	while (count--) {
		bool is_return = count && !word_is_marker(words[count - 1]);

		if (!word_is_marker(words[count]))
			node = writer_node(stacks->writer, node,
					   kernel_location(stacks, words[count], is_return));
	}
	return node;
}

static struct code_source *file_source(struct stacks *stacks, u32 id, const struct origin *origin)
{
	struct code_file *file = code_files_get(stacks->tables->files, id, origin);

	return file ? code_file_source(stacks->tables->files, file, origin->pid) : NULL;
}

/* A plain address is in generated code, or was sampled before the module knew its mapping. */
static struct code_source *address_source(struct stacks *stacks, u64 *address, bool is_return,
					  const struct origin *origin)
{
	const struct space *space = spaces_get(stacks->tables->files->spaces, origin->space);
	const struct stackwell_mapping *mapping =
		space ? space_search(space, *address - is_return) : NULL;
	struct code_source *source;

	if (!origin->space && origin->image)
		return images_source(stacks->images, NULL, origin);
	if (!mapping || mapping->start > *address - is_return)
		return NULL;
	if (mapping->type != STACKWELL_MAPPING_FILE)
		return images_source(stacks->images, space, origin);
	source = file_source(stacks, mapping->file, origin);
	if (source)
		*address += mapping->offset - mapping->start;
	return source;
}

static u32 find_user_location(struct stacks *stacks, u64 word, bool is_return,
			      const struct origin *origin)
{
	struct code_source *source;

	if (word & STACKWELL_FRAME_IN_FILE) {
		source = file_source(stacks, STACKWELL_FRAME_FILE(word), origin);
		word = STACKWELL_FRAME_OFFSET(word);
	} else {
		source = address_source(stacks, &word, is_return, origin);
	}
	return namer_location(stacks->namer, stacks->writer, source, word, is_return);
}

static u32 user_location(struct stacks *stacks, u64 word, bool is_return,
			 const struct origin *origin)
{
	struct cached_location *entry = cache_entry(stacks->user, CACHED_LOCATIONS, word);
	u64 scope = word & STACKWELL_FRAME_IN_FILE ? 0 : origin_scope(origin);
	u32 context = 2 | is_return;

	if (entry->word != word || entry->scope != scope || entry->context != context)
		*entry = (struct cached_location){
			word, scope, context, find_user_location(stacks, word, is_return, origin)
		};
	return entry->location;
}

static unsigned int rule_kind(struct stacks *stacks, u64 word, const struct origin *origin)
{
	const struct table *table = NULL;

	if (word & STACKWELL_FRAME_IN_FILE)
		table = tables_get(stacks->tables, STACKWELL_FRAME_FILE(word),
				   STACKWELL_FRAME_OFFSET(word) >> STACKWELL_TABLE_SHIFT, origin);
	return table ? table_lookup(table, word)->kind : STACKWELL_RULE_NONE;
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

static u32 root_node(struct stacks *stacks, const struct user_chain *chain,
		     struct chain_nodes *nodes, const struct origin *origin)
{
	bool is_return = is_return_address(chain, 0);
	u64 word = chain->words.items[0];
	unsigned int kind;

	nodes->root_has_caller = false;
	if (word_is_marker(word))
		return 0;
	kind = rule_kind(stacks, word - is_return, origin);
	nodes->root_has_caller = kind == STACKWELL_RULE_OFFSET || kind == STACKWELL_RULE_INDIRECT;
	is_return &= kind != STACKWELL_RULE_COROUTINE;
	return writer_node(stacks->writer, 0, user_location(stacks, word, is_return, origin));
}

static struct cached_child *child_entry(struct stacks *stacks, u64 word, u32 context)
{
	return &stacks->children[(word + ((u64)context << 24)) * 0x9e3779b97f4a7c15ULL >>
				 (64 - CACHED_CHILD_BITS)];
}

/* For a chain with no markers: finds known nodes from word @i on. Returns the first it cannot. */
static size_t recall_nodes(struct stacks *stacks, const struct user_chain *chain, u32 *nodes,
			   size_t i)
{
	size_t leaf = chain->words.count - 1;

	for (u32 node = nodes[i - 1]; i <= leaf; nodes[i++] = node) {
		u64 word = chain->words.items[i];
		u32 context = node << 1 | (i < leaf);
		const struct cached_child *entry = child_entry(stacks, word, context);

		if (entry->word != word || entry->context != context || !entry->node)
			break;
		node = entry->node;
	}
	return i;
}

static u32 child_node(struct stacks *stacks, const struct user_chain *chain, size_t i, u32 parent,
		      const struct origin *origin)
{
	bool is_return = is_return_address(chain, i);
	u32 context = parent << 1 | is_return, node;
	u64 word = chain->words.items[i];

	node = writer_node(stacks->writer, parent, user_location(stacks, word, is_return, origin));
	if (word & STACKWELL_FRAME_IN_FILE && chain->words.count - i <= TIP_WORDS)
		*child_entry(stacks, word, context) = (struct cached_child){ word, context, node };
	return node;
}

/* How many nodes still hold. What the last unchanged word is depends on the one after it. */
static size_t nodes_that_hold(const struct stacks *stacks, const struct user_chain *chain,
			      const struct chain_nodes *nodes, const struct origin *origin)
{
	size_t count = chain->unchanged;

	if (nodes->epoch != stacks->epoch)
		return 0;
	if (count && (count != chain->words.count || count != nodes->nodes.count))
		count--;
	return nodes->scope == origin_scope(origin) ? count : MIN(count, nodes->first_address);
}

u32 stacks_user(struct stacks *stacks, struct user_chain *chain, struct chain_nodes *nodes,
		const struct origin *origin)
{
	size_t i = nodes_that_hold(stacks, chain, nodes, origin), count = chain->words.count;
	u32 node;

	if (!i && nodes->nodes.capacity > 2 * chain->words.capacity)
		vector_free(&nodes->nodes);
	vector_reserve(&nodes->nodes, count);
	if (nodes->first_address >= i)
		nodes->first_address = ~0U;
	stacks->frames_done += count - i;
	if (i && !chain->nr_markers)
		i = recall_nodes(stacks, chain, nodes->nodes.items, i);
	for (node = i ? nodes->nodes.items[i - 1] : 0; i < count; i++) {
		u64 word = chain->words.items[i];

		if (!(word & STACKWELL_FRAME_IN_FILE))
			nodes->first_address = MIN(nodes->first_address, i);
		if (!i)
			node = root_node(stacks, chain, nodes, origin);
		else if (!word_is_marker(word))
			node = child_node(stacks, chain, i, node, origin);
		nodes->nodes.items[i] = node;
	}
	nodes->nodes.count = count;
	nodes->epoch = stacks->epoch;
	nodes->scope = origin_scope(origin);
	chain->unchanged = count;
	return node;
}
