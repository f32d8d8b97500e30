// SPDX-License-Identifier: GPL-2.0
/*
 * Nothing says which calls return. So what follows each is tried by itself, after all that is
 * surer, and is dropped if it runs into data, another function or another frame.
 */
#include "unwind/link_paths.h"

#include <string.h>

/* Real code takes one or two. */
#define BUDGET_PER_CELL 12
/* A linker may put a far branch, or one that hits a processor's erratum, elsewhere. */
#define MAX_VENEER_JUMPS 3
#define MAX_PEEKED 24 /* instructions */

enum progress {
	PATH_GOES_ON,
	PATH_ENDS,
	PATH_FAILS
};

void link_paths_init(struct link_paths *paths, const struct link_decoder *decoder,
		     const struct code_bytes *gap, const struct canvas *canvas)
{
	u64 start = gap->start + gap->start % LINK_CELL_BYTES;
	u64 count = (MAX(gap->end, start) - start) / LINK_CELL_BYTES;

	*paths = (struct link_paths){
		.decoder = decoder,
		.canvas = canvas,
		.region = &canvas->region,
		.start = start,
		.end = start + count * LINK_CELL_BYTES,
		.cells = xcalloc(count + 1, sizeof(*paths->cells)),
		.budget = (count + MAX_PEEKED) * BUDGET_PER_CELL,
	};
}

void link_paths_deinit(struct link_paths *paths)
{
	free(paths->cells);
	vector_free(&paths->frames);
	vector_free(&paths->callees);
	map_free(&paths->dead_ends);
	vector_free(&paths->changes);
	vector_free(&paths->branches);
	vector_free(&paths->doubtful);
}

void link_paths_decode(struct link_paths *paths, struct link_place place,
		       struct link_instruction *found)
{
	memset(found, 0, sizeof(*found));
	found->target_encoding = place.encoding;
	paths->decoder->decode(paths->region, place, found);
	link_paths_spend(paths, found->nr_cases / 4);
	if (place.address % paths->decoder->encodings[place.encoding].alignment)
		found->flow = LINK_INVALID;
}

static struct link_cell *change(struct link_paths *paths, struct link_cell *cell)
{
	*vector_push(&paths->changes) = (struct link_change){ cell - paths->cells, *cell };
	return cell;
}

static void undo_changes(struct link_paths *paths, size_t kept)
{
	while (paths->changes.count > kept) {
		const struct link_change *last = &paths->changes.items[--paths->changes.count];

		paths->cells[last->index] = last->before;
	}
}

/* Returns whether all of those cells were free. The others stay as they are. */
static bool claim(struct link_paths *paths, u64 start, u64 end, u8 flag)
{
	bool were_free = true;

	start = MAX(start - start % LINK_CELL_BYTES, paths->start);
	for (; start < MIN(end, paths->end); start += LINK_CELL_BYTES) {
		struct link_cell *cell = link_paths_cell(paths, start);

		link_paths_spend(paths, flag == CELL_DATA);
		if (cell->flags & ~(CELL_AMBIGUOUS | CELL_DELAY_SLOT | CELL_AFTER_SLOT))
			were_free = false;
		else
			change(paths, cell)->flags |= flag;
	}
	return were_free;
}

static void claim_data(struct link_paths *paths, const struct link_path *path,
		       const struct link_instruction *instruction)
{
	if (instruction->data_size)
		claim(paths, instruction->data, instruction->data + instruction->data_size,
		      CELL_DATA);
	for (int i = 0; i < instruction->nr_operations; i++) {
		const struct link_operation *load = &instruction->operations[i];
		const struct link_value *base = &path->state.registers[load->from];
		u64 address = paths->start + (s32)(base->number - (u32)paths->start) + load->value;

		if (load->kind == LINK_LOAD && base->kind == VALUE_IN_CODE)
			claim(paths, address,
			      address +
				      (u64)__builtin_popcount(load->to) * paths->decoder->isa->word,
			      CELL_DATA);
	}
}

static struct link_frame frame_of(const struct link_paths *paths, const struct link_path *path)
{
	return link_state_frame(&path->state, paths->decoder, path->place.encoding);
}

static u32 number_frame(struct link_paths *paths, const struct link_frame *frame)
{
	if (paths->frames.count == paths->first_frame ||
	    memcmp(&paths->frames.items[paths->frames.count - 1], frame, sizeof(*frame)) != 0)
		*vector_push(&paths->frames) = *frame;
	if (frame->sp == LINK_NO_OFFSET)
		paths->shown |= SHOWS_FREE_SP;
	else if (frame->sp < paths->first_sp && paths->first_sp != LINK_NO_OFFSET)
		paths->shown |= SHOWS_GROWTH;
	if (frame->slots[STACKWELL_TRACKED_RA])
		paths->shown |= SHOWS_SAVED_LINK;
	return paths->frames.count - 1;
}

/* The path goes on only if less is known now than the cell says. */
static enum progress join(struct link_paths *paths, struct link_path *path, struct link_cell *cell,
			  struct link_frame frame)
{
	const struct link_frame *before = &paths->frames.items[cell->frame];
	const struct isa *isa = paths->decoder->isa;
	struct link_value link = path->state.registers[isa->link];

	if (cell->encoding != path->place.encoding || !link_frame_meet(&frame, before))
		return PATH_FAILS;
	if (!memcmp(&frame, before, sizeof(frame))) {
		paths->shown |= cell->frame < paths->first_frame ? SHOWS_JOIN : SHOWS_OWN_JOIN;
		return PATH_ENDS;
	}
	change(paths, cell)->frame = number_frame(paths, &frame);
	link_state_init(&path->state, isa, &frame);
	if (link.kind == VALUE_STALE_LINK)
		path->state.registers[isa->link] = link;
	return PATH_GOES_ON;
}

static bool is_in_section(const struct link_paths *paths, u64 address)
{
	return address >= paths->region->start && address < paths->region->end;
}

/* Whether the code at @place soon returns or makes a frame, as only a function's first can. */
static bool begins_function(struct link_paths *paths, struct link_place place)
{
	const struct link_decoder *decoder = paths->decoder;
	struct link_frame frame = link_frame_at_entry(decoder, place.encoding);
	struct link_instruction next;
	struct link_state state;

	if (!is_in_section(paths, place.address))
		return place.address >= paths->canvas->stubs_start &&
		       place.address < paths->canvas->stubs_end;
	link_state_init(&state, decoder->isa, &frame);
	for (int i = 0; i < MAX_PEEKED && link_paths_spend(paths, 1); i++) {
		link_paths_decode(paths, place, &next);
		link_state_run(&state, decoder, place.encoding, &next);
		frame = link_state_frame(&state, decoder, place.encoding);
		if (frame.sp)
			return frame.sp < 0;
		if (next.flow == LINK_RETURNS)
			return link_frame_is_given_up(decoder->isa, &frame);
		if (next.flow == LINK_JUMPS && !next.condition && !next.has_delay_slot)
			place = (struct link_place){ next.target, next.target_encoding, 0 };
		else if (next.flow == LINK_GOES_ON || (next.flow == LINK_JUMPS && next.condition))
			place = (struct link_place){ place.address + next.length, place.encoding,
						     next.next_context };
		else
			break;
	}
	return false;
}

static enum progress leave_gap(struct link_paths *paths, const struct link_path *path,
			       const struct link_frame *frame)
{
	bool is_given_up = link_frame_is_given_up(paths->decoder->isa, frame);

	if (begins_function(paths, path->place)) {
		paths->shown |= SHOWS_TAIL_CALL;
		return is_given_up ? PATH_ENDS : PATH_FAILS;
	}
	if (!is_given_up && !is_in_section(paths, path->place.address))
		return PATH_FAILS;
	paths->shown |= is_given_up ? SHOWS_FAR_JUMP : SHOWS_COLD_PART;
	return PATH_ENDS;
}

/* Notes that the path has come to @instruction. */
static enum progress arrive(struct link_paths *paths, struct link_path *path,
			    const struct link_instruction *instruction)
{
	struct link_cell *cell = link_paths_cell(paths, path->place.address);
	struct link_frame frame = frame_of(paths, path);
	u64 address = path->place.address;

	if (!link_frame_has_base(&frame))
		return PATH_FAILS;
	if (frame.sp != LINK_NO_OFFSET && frame.sp > 0) {
		paths->shown |= SHOWS_BAD_RETURN;
		return PATH_FAILS;
	}
	if (!cell && instruction->flow == LINK_JUMPS && path->jumps_outside++ < MAX_VENEER_JUMPS)
		return PATH_GOES_ON;
	if (!cell)
		return leave_gap(paths, path, &frame);
	path->jumps_outside = 0;
	if (instruction->flow == LINK_INVALID || cell->flags & (CELL_INSIDE | CELL_DATA))
		return PATH_FAILS;
	if (path->is_aside) {
		change(paths, cell)->flags |= CELL_AMBIGUOUS;
		return PATH_GOES_ON;
	}
	if (cell->flags & CELL_BEGINS)
		return join(paths, path, cell, frame);
	*change(paths, cell) =
		(struct link_cell){ number_frame(paths, &frame), paths->function,
				    path->place.encoding, cell->flags | CELL_BEGINS };
	return claim(paths, address + LINK_CELL_BYTES, address + instruction->length, CELL_INSIDE) ?
		       PATH_GOES_ON :
		       PATH_FAILS;
}

static bool run(struct link_paths *paths, struct link_path *path,
		const struct link_instruction *instruction)
{
	claim_data(paths, path, instruction);
	return link_state_run(&path->state, paths->decoder, path->place.encoding, instruction);
}

static void go_to(struct link_path *path, u64 address, u8 encoding)
{
	path->place = (struct link_place){ address, encoding, 0 };
	path->assumed = 0;
	path->is_aside = false;
}

static enum progress jump_by_register(struct link_paths *paths, const struct link_path *path,
				      u8 flow, struct link_value target)
{
	const struct isa *isa = paths->decoder->isa;
	struct link_frame frame = frame_of(paths, path);

	if (target.kind == VALUE_CALLERS && target.number == STACKWELL_TRACKED_RA) {
		/* Some epilogues load the stack pointer too. */
		frame.sp = frame.sp == LINK_NO_OFFSET ? 0 : frame.sp;
		frame.holders[STACKWELL_TRACKED_RA] = isa->link;
		if (link_frame_is_given_up(isa, &frame)) {
			paths->shown |= SHOWS_RETURN;
			return PATH_ENDS;
		}
	} else if (target.kind == VALUE_STALE_LINK) {
		return PATH_FAILS;
	} else if (flow != LINK_RETURNS && link_frame_is_given_up(isa, &frame)) {
		paths->shown |= flow == LINK_LEAVES ? SHOWS_TAIL_CALL : SHOWS_WAY_OUT;
		return PATH_ENDS;
	} else if (flow == LINK_LEAVES) {
		return PATH_FAILS;
	} else if (flow != LINK_RETURNS) {
		struct link_cell *cell = link_paths_cell(paths, path->place.address);

		change(paths, cell)->flags |= CELL_OPEN_JUMP;
		paths->shown |= SHOWS_OPEN_JUMP;
		return PATH_ENDS;
	}
	paths->shown |= SHOWS_BAD_RETURN;
	return PATH_FAILS;
}

static void call(struct link_paths *paths, struct link_path *path,
		 const struct link_instruction *instruction, u64 next)
{
	struct link_frame frame;

	if (link_paths_cell(paths, instruction->target))
		*vector_push(&paths->callees) =
			(struct link_place){ instruction->target, instruction->target_encoding, 0 };
	link_state_return_from_call(&path->state, paths->decoder);
	frame = frame_of(paths, path);
	if (!link_frame_has(&frame, STACKWELL_TRACKED_RA))
		return;
	paths->shown |= SHOWS_CALL;
	go_to(path, next, path->place.encoding);
	path->callee = instruction->target;
	*vector_push(&paths->doubtful) = *path;
}

static void take_cases(struct link_paths *paths, struct link_path *path,
		       const struct link_instruction *jump)
{
	u64 previous = 0;

	path->callee = 0;
	for (u32 i = 0; i < jump->nr_cases && link_paths_spend(paths, 1); i++) {
		u64 target = paths->decoder->case_target(paths->region, jump, i);

		go_to(path, target, path->place.encoding);
		if (target != previous)
			*vector_push(&paths->doubtful) = *path;
		previous = target;
	}
}

/* No thread stops in a delay slot. A return address is looked up there, once it has run. */
static void note_slot(struct link_paths *paths, const struct link_path *path, u64 address)
{
	struct link_cell *cell = link_paths_cell(paths, address);
	struct link_frame frame = frame_of(paths, path);

	if (cell && !(cell->flags & CELL_BEGINS))
		*change(paths, cell) =
			(struct link_cell){ number_frame(paths, &frame), paths->function,
					    path->place.encoding, cell->flags | CELL_AFTER_SLOT };
}

/* Runs an instruction whose condition holds, with its delay @slot. @next is what follows them. */
static enum progress take(struct link_paths *paths, struct link_path *path,
			  const struct link_instruction *instruction,
			  const struct link_instruction *slot, struct link_place next)
{
	struct link_value target;

	if (!run(paths, path, instruction))
		return PATH_FAILS;
	target = path->state.registers[instruction->jump_register];
	if (slot && !run(paths, path, slot))
		return PATH_FAILS;
	if (slot && (instruction->flow == LINK_CALLS || instruction->flow == LINK_JUMPS_ANYWHERE))
		note_slot(paths, path, path->place.address + instruction->length);
	switch (instruction->flow) {
	case LINK_GOES_ON:
		path->place = next;
		return PATH_GOES_ON;
	case LINK_JUMPS:
		go_to(path, instruction->target, instruction->target_encoding);
		return PATH_GOES_ON;
	case LINK_CALLS:
		call(paths, path, instruction, next.address);
		return PATH_ENDS;
	case LINK_SWITCHES:
		take_cases(paths, path, instruction);
		return PATH_ENDS;
	case LINK_TRAPS:
		return PATH_ENDS;
	default:
		return jump_by_register(paths, path, instruction->flow, target);
	}
}

/*
 * For an instruction that may or may not run. If it moves the stack pointer, the two paths stay
 * apart for as long as the instructions after it depend on the same condition.
 */
static enum progress fork_path(struct link_paths *paths, struct link_path *path,
			       const struct link_instruction *instruction,
			       const struct link_instruction *slot, struct link_place next)
{
	struct link_path taken = *path;
	enum progress progress = take(paths, &taken, instruction, slot, next);

	if (progress == PATH_FAILS || (slot && !instruction->is_likely && !run(paths, path, slot)))
		return PATH_FAILS;
	path->place = next;
	if (instruction->flow != LINK_GOES_ON) {
		taken.callee = 0;
		if (progress == PATH_GOES_ON && instruction->guards_table)
			*vector_push(&paths->doubtful) = taken;
		else if (progress == PATH_GOES_ON)
			*vector_push(&paths->branches) = taken;
	} else if (frame_of(paths, path).sp == frame_of(paths, &taken).sp) {
		link_state_meet(&path->state, &taken.state);
	} else {
		taken.assumed = instruction->condition;
		taken.is_aside = true;
		path->assumed = instruction->condition ^ 1;
		*vector_push(&paths->branches) = taken;
	}
	return PATH_GOES_ON;
}

static enum progress advance(struct link_paths *paths, struct link_path *path)
{
	struct link_instruction instruction, in_slot, *slot = NULL;
	struct link_place next = path->place;
	enum progress progress;

	link_paths_decode(paths, path->place, &instruction);
	if ((instruction.condition | 1) != (path->assumed | 1)) {
		path->assumed = 0;
		path->is_aside = false;
	}
	progress = link_paths_spend(paths, 1) ? arrive(paths, path, &instruction) : PATH_FAILS;
	if (progress != PATH_GOES_ON)
		return progress;
	next.address += instruction.length;
	next.context = instruction.next_context;
	if (instruction.has_delay_slot) {
		slot = &in_slot;
		link_paths_decode(paths, next, slot);
		if (slot->flow != LINK_GOES_ON && slot->flow != LINK_TRAPS)
			return PATH_FAILS;
		claim(paths, next.address, next.address + slot->length, CELL_DELAY_SLOT);
		next.address += slot->length;
	}
	if (instruction.condition == path->assumed)
		return take(paths, path, &instruction, slot, next);
	if (!path->assumed)
		return fork_path(paths, path, &instruction, slot, next);
	path->place = next;
	return PATH_GOES_ON;
}

/* A function that only passes its call on would fit any frame, after a call that never returns. */
static bool may_be_thunk(const struct link_paths *paths, u64 callee)
{
	u32 shown = paths->shown & ~(SHOWS_SAVED_LINK | SHOWS_FREE_SP | SHOWS_GROWTH);

	return shown == SHOWS_COLD_PART ||
	       (shown == SHOWS_OPEN_JUMP && map_get(&paths->dead_ends, callee, 0));
}

static bool follow_branches(struct link_paths *paths, struct link_path path)
{
	enum progress progress;

	paths->branches.count = 0;
	while ((progress = advance(paths, &path)) != PATH_FAILS) {
		if (progress == PATH_GOES_ON)
			continue;
		if (!paths->branches.count)
			return true;
		path = paths->branches.items[--paths->branches.count];
	}
	return false;
}

/* Follows all that @path leads to without doubt. If any of it fails, none is kept. */
static bool follow(struct link_paths *paths, struct link_path path)
{
	size_t changes = paths->changes.count, doubtful = paths->doubtful.count;
	size_t callees = paths->callees.count;
	u32 shown = paths->shown;

	paths->shown = 0;
	if (follow_branches(paths, path) && !(path.callee && may_be_thunk(paths, path.callee))) {
		paths->shown |= shown;
		return true;
	}
	if (path.callee)
		*map_slot(&paths->dead_ends, path.callee, 0) = 1;
	undo_changes(paths, changes);
	paths->doubtful.count = doubtful;
	paths->callees.count = callees;
	paths->shown = shown | (paths->shown & SHOWS_BAD_RETURN);
	return false;
}

/* The lowest first: constants lie after the code that reads them, and so are known by then. */
static struct link_path next_doubtful(struct link_paths *paths)
{
	struct link_path *all = paths->doubtful.items, *lowest = all, path;

	for (size_t i = 1; i < paths->doubtful.count; i++) {
		if (all[i].place.address < lowest->place.address)
			lowest = &all[i];
	}
	link_paths_spend(paths, paths->doubtful.count / 64);
	path = *lowest;
	*lowest = all[--paths->doubtful.count];
	return path;
}

u32 link_paths_try(struct link_paths *paths, struct link_place place, struct link_frame frame,
		   u32 function)
{
	struct link_path path = { .place = place };

	paths->function = function;
	paths->shown = 0;
	paths->first_sp = frame.sp;
	paths->first_frame = paths->frames.count;
	paths->first_callee = paths->callees.count;
	paths->changes.count = paths->doubtful.count = 0;
	link_state_init(&path.state, paths->decoder->isa, &frame);
	if (!follow(paths, path))
		return SHOWS_NONSENSE;
	while (paths->doubtful.count && paths->budget)
		follow(paths, next_doubtful(paths));
	return paths->budget ? paths->shown : SHOWS_NONSENSE;
}

void link_paths_take_back(struct link_paths *paths)
{
	undo_changes(paths, 0);
	paths->frames.count = paths->first_frame;
	paths->callees.count = paths->first_callee;
}
