// SPDX-License-Identifier: GPL-2.0
/*
 * Where functions begin is not known, nor what is code. So places are supposed to be beginnings,
 * the likeliest first, and the code has to bear that out. The less speaks for a place, the more
 * its paths have to show.
 */
#include "unwind/link_trace.h"

#include "unwind/link_paths.h"

/* Any one of these is enough for a place ... */
#define PROOF_ANYWHERE SHOWS_RETURN
#define PROOF_AFTER_JUMP (PROOF_ANYWHERE | SHOWS_TAIL_CALL) /* that nothing leads on to */
#define PROOF_AT_EDGE (PROOF_AFTER_JUMP | SHOWS_JOIN) /* that follows what is known */
#define NO_PROOF 0 /* that is called */

/* Where so much stays unknown, a long function may have been cut, and more is looked at. */
#define MAX_UNKNOWN 64
#define WIDE_MARGIN (128ULL << 10)
#define MAX_CASE_BYTES 2048
#define HAS_FRAME (CELL_BEGINS | CELL_AFTER_SLOT)

struct function {
	bool has_free_sp;
	u32 open_frame; /* 1 + the index of the frame at a jump to unknown places; or 0 */
};

struct tracer {
	struct link_paths paths;
	const struct link_hints *hints; /* or NULL */
	VECTOR(struct function) functions;
	struct code_bytes wanted; /* the part of the gap that is to be painted */
	u32 nr_unknown; /* instructions in that */
	bool has_cases;
};

/* What the sweep through unknown code has passed. */
struct sweep {
	u32 function; /* the last that is known, if there is any */
	u8 encoding;
	bool has_function;
	bool is_at_edge;
	bool is_after_jump;
};

static bool is_free(const struct link_paths *paths, u64 address)
{
	const struct link_cell *cell = link_paths_cell(paths, address);

	return cell && !cell->flags;
}

static bool is_borne_out(u32 shown, u32 proof)
{
	if (shown & SHOWS_NONSENSE || (shown & SHOWS_BAD_RETURN && !(shown & SHOWS_RETURN)))
		return false;
	return proof == NO_PROOF || shown & proof;
}

static bool is_open_jump(const struct link_cell *cell)
{
	return cell->flags & CELL_OPEN_JUMP && cell->flags & CELL_BEGINS;
}

/* For struct function. The cells end with one that is free. */
static u32 open_frame_of(const struct link_cell *jump)
{
	const struct link_cell *next = jump + 1;

	while (next->flags & CELL_INSIDE)
		next++;
	return 1 + (next->flags & CELL_AFTER_SLOT ? next : jump)->frame;
}

static void keep(struct tracer *tracer, struct function *function, u32 shown)
{
	const struct link_paths *paths = &tracer->paths;

	function->has_free_sp |= shown & SHOWS_FREE_SP;
	for (size_t i = 0; shown & SHOWS_OPEN_JUMP && i < paths->changes.count; i++) {
		const struct link_cell *cell = &paths->cells[paths->changes.items[i].index];

		if (is_open_jump(cell))
			function->open_frame = open_frame_of(cell);
	}
}

static void keep_as_function(struct tracer *tracer, u32 shown)
{
	struct function *function = vector_push(&tracer->functions);

	*function = (struct function){ 0 };
	keep(tracer, function, shown);
}

static bool suppose_entry(struct tracer *tracer, struct link_place place, u32 proof)
{
	struct link_paths *paths = &tracer->paths;
	u32 shown =
		link_paths_try(paths, place, link_frame_at_entry(paths->decoder, place.encoding),
			       tracer->functions.count);

	/* To save the link and take it back is as good as a return. */
	if (shown & SHOWS_SAVED_LINK && shown & (SHOWS_TAIL_CALL | SHOWS_WAY_OUT | SHOWS_FAR_JUMP))
		shown |= SHOWS_RETURN;
	if (!is_borne_out(shown, proof)) {
		link_paths_take_back(paths);
		return false;
	}
	keep_as_function(tracer, shown);
	return true;
}

/* Whether the next code that is known has @frame, and so no other function has begun here. */
static bool frame_goes_on(struct link_paths *paths, u64 address, const struct link_frame *frame)
{
	for (u64 end = MIN(paths->end, address + MAX_CASE_BYTES); address < end;
	     address += LINK_CELL_BYTES) {
		const struct link_cell *cell = link_paths_cell(paths, address);
		struct link_frame both = *frame;

		if (cell->flags & CELL_BEGINS)
			return link_frame_meet(&both, &paths->frames.items[cell->frame]);
		link_paths_spend(paths, !(address % 64));
	}
	return false;
}

/* Supposes that the last function's jump to unknown places leads to @address. */
static bool suppose_case(struct tracer *tracer, const struct sweep *sweep, u64 address, u32 proof)
{
	struct function *function = &tracer->functions.items[sweep->function];
	struct link_paths *paths = &tracer->paths;
	struct link_frame frame = paths->frames.items[function->open_frame - 1];
	bool lies_within = frame_goes_on(paths, address, &frame);
	u32 shown = link_paths_try(paths, (struct link_place){ address, sweep->encoding, 0 }, frame,
				   sweep->function);

	if (sweep->is_at_edge && lies_within)
		proof |= SHOWS_OPEN_JUMP | SHOWS_CALL;
	if (shown & SHOWS_GROWTH && !(shown & (SHOWS_RETURN | SHOWS_JOIN)))
		shown = SHOWS_NONSENSE;
	if (!is_borne_out(shown, proof)) {
		link_paths_take_back(paths);
		return false;
	}
	keep(tracer, function, shown);
	tracer->has_cases = true;
	return true;
}

/* A prologue would fit too, but for the second frame that it made. */
static bool suppose_hint(struct tracer *tracer, struct link_place place)
{
	const struct link_hints *hints = tracer->hints;
	struct link_paths *paths = &tracer->paths;
	struct stackwell_rule rule;
	struct link_frame frame;
	u32 shown;

	if (!hints || !hints->rule_at_calls(hints->context, place.address, &rule) ||
	    !link_frame_from_rule(paths->decoder, place.encoding, &rule, &frame))
		return false;
	shown = link_paths_try(paths, place, frame, tracer->functions.count);
	if (shown & SHOWS_GROWTH || !is_borne_out(shown, SHOWS_RETURN | SHOWS_CALL | SHOWS_JOIN)) {
		link_paths_take_back(paths);
		return false;
	}
	keep_as_function(tracer, shown);
	return true;
}

static void follow_callees(struct tracer *tracer)
{
	struct link_paths *paths = &tracer->paths;

	while (paths->callees.count) {
		struct link_place callee = paths->callees.items[--paths->callees.count];

		if (is_free(paths, callee.address))
			suppose_entry(tracer, callee, NO_PROOF);
	}
}

static bool takes_stack(struct link_paths *paths, struct link_place place)
{
	struct link_instruction first;

	link_paths_decode(paths, place, &first);
	for (int i = 0; first.flow == LINK_GOES_ON && !first.condition && i < first.nr_operations;
	     i++) {
		const struct link_operation *operation = &first.operations[i];

		if (operation->kind == LINK_ADD && operation->to == paths->decoder->isa->sp &&
		    operation->from == operation->to && operation->value < 0)
			return true;
	}
	return false;
}

static void find_prologues(struct tracer *tracer)
{
	struct link_paths *paths = &tracer->paths;

	for (u64 address = paths->start; address < paths->end && paths->budget;
	     address += LINK_CELL_BYTES) {
		for (u8 i = 0; i < paths->decoder->nr_encodings && is_free(paths, address); i++) {
			struct link_place place = { address, i, 0 };

			if (takes_stack(paths, place) &&
			    suppose_entry(tracer, place, PROOF_ANYWHERE))
				follow_callees(tracer);
		}
	}
}

/* But for what alignment may add. */
static bool follows_known(const struct link_paths *paths, u64 address)
{
	return !is_free(paths, address - LINK_CELL_BYTES) ||
	       !is_free(paths, address - 2ULL * LINK_CELL_BYTES);
}

/* A prologue and a call are all that shows of a function that never returns, as main() may not. */
static bool find_endless_functions(struct tracer *tracer)
{
	struct link_paths *paths = &tracer->paths;
	u8 nr_encodings = paths->decoder->nr_encodings, encoding = nr_encodings - 1;
	size_t before = tracer->functions.count;

	for (u64 address = paths->start; address < paths->end && paths->budget;
	     address += LINK_CELL_BYTES) {
		const struct link_cell *cell = link_paths_cell(paths, address);

		/* Another encoding than that of the code before is believed only at its edge. */
		for (u8 i = 0; i < nr_encodings && !cell->flags; i++) {
			struct link_place place = { address, (encoding + i) % nr_encodings, 0 };

			if ((!i || follows_known(paths, address)) && takes_stack(paths, place) &&
			    suppose_entry(tracer, place, SHOWS_CALL))
				follow_callees(tracer);
		}
		if (cell->flags & CELL_BEGINS)
			encoding = cell->encoding;
	}
	return tracer->functions.count > before;
}

static bool suppose_anything(struct tracer *tracer, const struct sweep *sweep, u64 address)
{
	bool is_open = sweep->has_function && tracer->functions.items[sweep->function].open_frame;
	u32 proof = sweep->is_at_edge ? PROOF_AT_EDGE : PROOF_AFTER_JUMP;
	struct link_place place = { address, sweep->encoding, 0 };
	u8 nr_encodings = tracer->paths.decoder->nr_encodings;

	if (is_open && suppose_case(tracer, sweep, address, proof | SHOWS_JOIN))
		return true;
	for (u8 i = 0; i < nr_encodings; i++) {
		/* Jumps are easily found in code that is read in the wrong encoding. */
		bool is_likely = nr_encodings == 1 || (i == sweep->encoding &&
						       (sweep->has_function || sweep->is_at_edge));

		if (suppose_entry(tracer, (struct link_place){ address, i, 0 },
				  is_likely ? proof : PROOF_ANYWHERE))
			return true;
	}
	/* A function that never returns, that begins with a switch, or that passes its call on. */
	proof = SHOWS_CALL | SHOWS_OPEN_JUMP | (is_open ? 0 : SHOWS_WAY_OUT);
	return (sweep->is_at_edge && suppose_entry(tracer, place, proof)) ||
	       suppose_hint(tracer, place);
}

/* Returns the address to go on at. */
static u64 sweep_unknown(struct tracer *tracer, struct sweep *sweep, u64 address)
{
	struct link_instruction first;

	link_paths_decode(&tracer->paths, (struct link_place){ address, sweep->encoding, 0 },
			  &first);
	if (first.is_padding) {
		sweep->is_after_jump = true;
		return address + first.length;
	}
	if ((sweep->is_at_edge || sweep->is_after_jump) &&
	    suppose_anything(tracer, sweep, address) && !is_free(&tracer->paths, address)) {
		follow_callees(tracer);
		return address;
	}
	tracer->nr_unknown += address >= tracer->wanted.start && address < tracer->wanted.end;
	sweep->is_at_edge = false;
	sweep->is_after_jump = first.flow != LINK_GOES_ON && !first.condition;
	if (first.flow == LINK_INVALID)
		return address + LINK_CELL_BYTES;
	return address + first.length + (first.has_delay_slot ? first.length : 0);
}

/* Leaves that nothing near calls, the cases of tables, and functions that never return. */
static void find_the_rest(struct tracer *tracer, bool begins_at_edge)
{
	struct link_paths *paths = &tracer->paths;
	struct sweep sweep = { .encoding = paths->decoder->nr_encodings - 1,
			       .is_at_edge = begins_at_edge,
			       .is_after_jump = true };

	tracer->nr_unknown = 0;
	for (u64 address = paths->start; address < paths->end && paths->budget;) {
		const struct link_cell *cell = link_paths_cell(paths, address);

		if (!cell->flags) {
			address = sweep_unknown(tracer, &sweep, address);
			continue;
		}
		if (cell->flags & CELL_BEGINS)
			sweep = (struct sweep){ cell->function, cell->encoding,
						.has_function = true };
		/* What a function calls last counts as part of it, so it may have several. */
		if (is_open_jump(cell))
			tracer->functions.items[cell->function].open_frame = open_frame_of(cell);
		sweep.is_at_edge = true;
		address += LINK_CELL_BYTES;
	}
}

static void paint(const struct tracer *tracer, struct canvas *canvas)
{
	const struct link_paths *paths = &tracer->paths;

	for (u64 address = paths->start, end; address < MIN(paths->end, tracer->wanted.end);
	     address = end) {
		const struct link_cell *cell = link_paths_cell(paths, address), *next;
		struct stackwell_rule rule;

		end = address + LINK_CELL_BYTES;
		if (!(cell->flags & HAS_FRAME) || cell->flags & CELL_AMBIGUOUS)
			continue;
		while ((next = link_paths_cell(paths, end)) && !(next->flags & CELL_AMBIGUOUS) &&
		       (next->flags & HAS_FRAME ? next->frame == cell->frame :
						  next->flags & (CELL_INSIDE | CELL_DELAY_SLOT)))
			end += LINK_CELL_BYTES;
		if (link_frame_rule(paths->decoder->isa, &paths->frames.items[cell->frame],
				    tracer->functions.items[cell->function].has_free_sp, &rule))
			canvas_paint(canvas, MAX(address, tracer->wanted.start),
				     MIN(end, tracer->wanted.end), &rule);
	}
}

static void trace(struct tracer *tracer, const struct link_decoder *decoder,
		  const struct code_bytes *code, const struct canvas *canvas)
{
	tracer->has_cases = false;
	tracer->functions.count = 0;
	link_paths_init(&tracer->paths, decoder, code, canvas);
	find_prologues(tracer);
	/* Code that begins before the table may have been cut anywhere. */
	find_the_rest(tracer, code->start >= canvas->start);
	/* What has been found makes new edges, and shows the cases that only jump on. */
	if (tracer->nr_unknown && (find_endless_functions(tracer) || tracer->has_cases))
		find_the_rest(tracer, code->start >= canvas->start);
}

void link_trace_paint_with_hints(const struct link_decoder *decoder, const struct code_bytes *gap,
				 const struct link_hints *hints, struct canvas *canvas)
{
	struct tracer tracer = { .hints = hints,
				 .wanted = code_bytes_between(gap, canvas->start, canvas->end) };
	u64 before = gap->start < canvas->start ? MIN(gap->start, WIDE_MARGIN) : 0;
	u64 after = gap->end > canvas->end ? WIDE_MARGIN : 0;
	struct code_bytes wide =
		code_bytes_between(&canvas->region, gap->start - before, gap->end + after);

	trace(&tracer, decoder, gap, canvas);
	if (tracer.nr_unknown > MAX_UNKNOWN && tracer.paths.budget &&
	    (wide.start < gap->start || wide.end > gap->end)) {
		link_paths_deinit(&tracer.paths);
		trace(&tracer, decoder, &wide, canvas);
	}
	paint(&tracer, canvas);
	link_paths_deinit(&tracer.paths);
	vector_free(&tracer.functions);
}

void link_trace_paint(const struct link_decoder *decoder, const struct code_bytes *gap,
		      struct canvas *canvas)
{
	link_trace_paint_with_hints(decoder, gap, NULL, canvas);
}
