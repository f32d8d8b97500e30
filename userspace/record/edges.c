// SPDX-License-Identifier: GPL-2.0
#include "record/edges.h"

#include <string.h>

#include <stackwell/trampoline.h>
#include <stackwell/words.h>

#include "unwind/doubt.h"

#define SHARE_OF_READS 5
/* On ppc64, a call from the same file passes over a function's first two instructions. */
#define ENTRY_BYTES 8

/* The work on one edge. */
struct inquiry {
	struct edges *edges;
	const struct origin *origin;
	const struct job_queue *awaited;
	bool lacks_code; /* for now, so the verdict is not to be kept */
};

/* One of its ends. Addresses in a file are offsets. */
struct site {
	struct inquiry *inquiry;
	struct code_source source;
	struct code_file *file; /* NULL in generated code */
	u64 address;
};

static void read_file(void *context, u64 offset, u8 *to, size_t size)
{
	const struct site *site = context;
	struct inquiry *inquiry = site->inquiry;

	memset(to, 0, size);
	for (size_t part; size && offset == STACKWELL_FRAME_OFFSET(offset);
	     offset += part, to += part, size -= part) {
		const u8 *code = files_code(&inquiry->edges->catalog->files, site->file,
					    offset >> STACKWELL_TABLE_SHIFT, inquiry->origin);

		part = MIN(size, TABLE_SPAN - offset % TABLE_SPAN);
		if (code)
			memcpy(to, code + offset % TABLE_SPAN, part);
		else
			inquiry->awaited = inquiry->awaited ?: if_awaited(&site->file->for_tables);
		inquiry->lacks_code |= !code;
	}
}

static void read_generated(void *context, u64 address, u8 *to, size_t size)
{
	struct inquiry *inquiry = ((const struct site *)context)->inquiry;
	struct generated_code *code = &inquiry->edges->generated;
	u32 misses = code->misses;
	bool was_read =
		generated_code_read(code, inquiry->origin, SHARE_OF_READS, address, to, size);

	if (!was_read)
		memset(to, 0, size);
	inquiry->lacks_code |= !was_read || code->misses != misses;
}

static void site_init(struct site *site, struct inquiry *inquiry, u64 word)
{
	struct files *files = &inquiry->edges->catalog->files;
	struct code_file *file = word & STACKWELL_FRAME_IN_FILE ?
					 files_get(files, STACKWELL_FRAME_FILE(word)) :
					 NULL;

	*site = (struct site){
		.inquiry = inquiry,
		.source = { isa_by_id(inquiry->origin->isa), site,
			    file ? read_file : read_generated },
		.file = file,
		.address = file ? STACKWELL_FRAME_OFFSET(word) : word,
	};
}

static const struct stackwell_rule *rule_at(const struct site *site, bool is_return)
{
	struct inquiry *inquiry = site->inquiry;

	return site->file ? catalog_find_rule(inquiry->edges->catalog,
					      frame_word_in_file(site->file->id, site->address) -
						      is_return,
					      inquiry->origin, &inquiry->awaited) :
			    NULL;
}

/* Returns 0 if that is not known. */
static u64 function_start(const struct site *site, bool is_return)
{
	struct inquiry *inquiry = site->inquiry;
	struct catalog *catalog = inquiry->edges->catalog;
	struct code_address code = { site->file, .offset = site->address };

	if (!site->file)
		return 0;
	code.names = files_names(&catalog->files, site->file, inquiry->origin);
	inquiry->awaited =
		inquiry->awaited ?:
				   catalog_find_function(catalog, &code, is_return, inquiry->origin);
	return code.has_function ? code.function.start - code.offset + site->address : 0;
}

static bool is_known_trampoline(const struct site *site, bool is_return)
{
	struct stackwell_rule rule = { .kind = STACKWELL_RULE_NONE };
	u8 around[2 * TRAMPOLINE_REACH];

	if (site->file || site->source.isa != &isa_x86_64)
		return false;
	read_generated((void *)site, site->address - is_return - TRAMPOLINE_REACH, around,
		       sizeof(around));
	trampoline_find_rule(around, &rule);
	return rule.kind != STACKWELL_RULE_NONE;
}

/* The call that @caller returns from. One that tells nothing counts as indirect. */
static struct call read_call(const struct site *caller)
{
	const struct stackwell_rule *rule = rule_at(caller, true);
	const struct file_names *names;
	struct call call;

	/* Generated code may have changed since. Handlers and coroutines return to no call. */
	if (!rule || rule->kind == STACKWELL_RULE_SIGNAL || rule->kind == STACKWELL_RULE_NONE ||
	    rule->kind == STACKWELL_RULE_OUTERMOST || rule->kind == STACKWELL_RULE_COROUTINE)
		return (struct call){ .kind = CALL_INDIRECT };
	/* A word does not tell its encoding, and only ARM code is followed here. */
	if (caller->source.isa->id == STACKWELL_ISA_ARM &&
	    thumb_call_ends_with(code_source_word((void *)&caller->source, caller->address - 4)))
		return (struct call){ .kind = CALL_INDIRECT };
	call = code_flow_call_before(&caller->source, caller->address);
	names = caller->file->shared ? &caller->file->shared->names : NULL;
	/* Only within a segment is a distance the same in the file. */
	if (call.kind == CALL_DIRECT && (!names || file_names_base(names, call.target) !=
							   file_names_base(names, caller->address)))
		call.kind = CALL_INDIRECT;
	return call;
}

static struct call call_at(const struct site *caller)
{
	struct inquiry *inquiry = caller->inquiry;
	struct known_call *known;
	struct call call;
	u64 word;

	if (!caller->file || !caller->file->shared)
		return read_call(caller);
	word = frame_word_in_file(caller->file->id, caller->address);
	known = &inquiry->edges->calls[word % CACHED_CALLS];
	if (known->word == word)
		return known->call;
	call = read_call(caller);
	if (!inquiry->awaited && !inquiry->lacks_code && !caller->file->for_tables.is_out_of_reach)
		*known = (struct known_call){ word, call };
	return call;
}

static bool enters(u64 target, u64 function)
{
	return function && target - function <= ENTRY_BYTES;
}

/*
 * The call at @caller went to a function that is not in the chain. Nothing else is missing if that
 * function calls only the one that begins at @function.
 */
static struct verdict recover(const struct site *caller, u64 target, const struct reach *reach,
			      u64 function)
{
	const struct call *call = &reach->last_call;
	bool is_all = !reach->is_open && reach->nr_calls == 1 && call->kind == CALL_DIRECT &&
		      enters(call->target, function);

	return (struct verdict){
		.recovered = frame_word_in_file(caller->file->id,
						is_all ? call->return_address : target),
		.recovered_is_return = is_all,
		.has_gap = !is_all,
	};
}

/* The module cannot read the vDSO's code, and so steps from all of it as from a call. */
static struct verdict judge(const struct site *caller, const struct site *callee, bool is_return)
{
	const struct guessed_step guess = { rule_at(callee, is_return), callee->address,
					    function_start(callee, is_return),
					    !is_return &&
						    !(callee->file && callee->file->is_vdso) };
	const struct verdict without_caller = { .has_gap = true, .drops_caller = true };
	bool share_file = callee->file == caller->file;
	struct judged_step step;
	struct reach reach;
	struct call call;

	step = doubt_of_step(&callee->source, &guess);
	if (step.doubt && is_known_trampoline(callee, is_return))
		return (struct verdict){ 0 };
	if (step.doubt == DOUBT_INVENTS)
		return callee->source.isa->link == NO_REGISTER ?
			       (struct verdict){ .drops_callers = true } :
			       without_caller;
	call = call_at(caller);
	if (call.kind != CALL_DIRECT)
		return (struct verdict){ .has_gap = call.kind != CALL_NONE && step.doubt,
					 .drops_callers = call.kind == CALL_NONE };
	if (share_file && enters(call.target, guess.function))
		return (struct verdict){ .has_gap = step.doubt == DOUBT_SKIPS };
	reach = code_flow_reach(&caller->source, call.target,
				share_file ? callee->address - is_return : 0);
	if (reach.has_goal)
		return (struct verdict){ .has_gap = step.doubt == DOUBT_SKIPS };
	if (reach.is_open && (step.doubt != DOUBT_SKIPS || !reach.nr_calls))
		return (struct verdict){ .has_gap = step.doubt };
	if (step.is_by_link)
		return without_caller;
	/* A function that calls none has not called this one, so the return address is stale. */
	if (!reach.nr_calls)
		return (struct verdict){ .drops_callers = true };
	return recover(caller, call.target, &reach, share_file ? guess.function : 0);
}

/* Only the reader's own walks have the rules of a jitdump. */
static bool was_described(struct catalog *catalog, const struct edge *edge,
			  const struct origin *origin)
{
	struct stackwell_rule rule = { .kind = STACKWELL_RULE_NONE };

	if (origin->is_walked_here && edge->scope &&
	    !(catalog->files.sampler->config.flags & STACKWELL_FRAME_POINTERS))
		catalog_find_generated_rule(catalog, edge->callee - !edge->is_interrupted, origin,
					    &rule);
	return rule.kind != STACKWELL_RULE_NONE;
}

static bool edges_are_equal(const struct edge *a, const struct edge *b)
{
	return a->caller == b->caller && a->callee == b->callee && a->scope == b->scope &&
	       a->is_interrupted == b->is_interrupted;
}

const struct verdict *edges_judge(struct edges *edges, const struct edge *edge,
				  const struct origin *origin, const struct job_queue **awaited)
{
	struct judged_edge *known =
		&edges->judged[cache_place(edge->caller * 31 + edge->callee, CACHED_EDGES)];
	struct inquiry inquiry = { .edges = edges, .origin = origin };
	static const struct verdict stands;
	struct site caller, callee;

	if (was_described(edges->catalog, edge, origin))
		return &stands;
	if (edges_are_equal(&known->edge, edge))
		return &known->verdict;
	site_init(&caller, &inquiry, edge->caller);
	site_init(&callee, &inquiry, edge->callee);
	*known = (struct judged_edge){ *edge, judge(&caller, &callee, !edge->is_interrupted) };
	*awaited = inquiry.awaited;
	if (*awaited || inquiry.lacks_code)
		known->edge.callee = STACKWELL_MARKER_MIN;
	return *awaited ? NULL : &known->verdict;
}

/* On x86, a table leaves the step to the frame pointer only where a runtime is known to keep it. */
bool edges_is_guess(struct edges *edges, u64 word, bool is_return, const struct origin *origin,
		    const struct job_queue **awaited)
{
	const struct stackwell_rule *rule;

	/* Without frame records, the module has followed the code to its return. */
	if (isa_by_id(origin->isa)->has_no_records)
		return false;
	if (edges->catalog->files.sampler->config.flags & STACKWELL_FRAME_POINTERS)
		return true;
	if (isa_by_id(origin->isa)->link == NO_REGISTER)
		return false;
	rule = catalog_find_rule(edges->catalog, word - is_return, origin, awaited);
	return rule && rule->kind == STACKWELL_RULE_FRAME_POINTER;
}
