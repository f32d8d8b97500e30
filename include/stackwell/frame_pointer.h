/* SPDX-License-Identifier: GPL-2.0 */
/* The step for code without a table: along frame records, or the back chain. May run in NMI. */
#ifndef STACKWELL_FRAME_POINTER_H
#define STACKWELL_FRAME_POINTER_H

#include <stackwell/frame.h>
#include <stackwell/lookahead.h>

/* Where a frame record's parts are, from the frame pointer. */
struct record_layout {
	s16 fp;
	s16 ra;
	s16 cfa;
	bool floats;
};

OUT_OF_LINE unsigned int x86_user_words_outside_frame(struct memory *memory, u64 pc,
						      unsigned int word)
{
	return x86_words_outside_frame(memory_read_code(memory, pc), word);
}

static inline u64 read_user_code(void *memory, u64 address)
{
	return memory_read_code(memory, address);
}

static inline u64 read_long_user_code(void *memory, u64 address)
{
	return memory_read_code(memory, address) | (u64)memory_read_code(memory, address + 4) << 32;
}

OUT_OF_LINE struct frame_progress user_frame_progress(const struct isa *isa,
						      struct unwinder *unwinder, u64 pc)
{
	return look_ahead(isa, pc, unwinder->registers->link & unwinder->registers->address_mask,
			  isa->call_length > 4 ? read_long_user_code : read_user_code,
			  &unwinder->memory);
}

/*
 * GCC points the frame pointer at the saved link register, or with -mapcs-frame at a saved pc
 * that has the old stack pointer two words below it. Clang points it at the saved frame pointer.
 */
OUT_OF_LINE struct record_layout arm_record_layout(struct memory *memory, u64 record)
{
	const u32 largest_frame = 1 << 20;
	u64 first = 0, old_sp = 0;

	memory_read(memory, record, 4, &first);
	if (!first || first - record < largest_frame)
		return (struct record_layout){ 0, 4, 8, true };
	if (memory_read(memory, record - 8, 4, &old_sp) && old_sp == record + 4)
		return (struct record_layout){ -12, -4, 4, false };
	return (struct record_layout){ -4, 0, 4, false };
}

HOT_INLINE int step_to_null_record(bool null_is_root)
{
	return null_is_root ? STACKWELL_END_WHOLE : STACKWELL_END_BAD_FRAME;
}

/* For an interrupted function whose return address is in the link register. */
HOT_INLINE int step_by_link(const struct isa *isa, struct unwinder *unwinder, struct frame *frame,
			    bool has_frame)
{
	u64 link = unwinder->registers->link, fp = frame->fp;

	/* Its record has the frame pointer alone, where a full one has the return address. */
	if (has_frame) {
		u64 last = frame->fp + (isa->id == STACKWELL_ISA_ARM ? 0 : isa->record_ra);

		if (!memory_read(&unwinder->memory, last, isa->word, &fp) ||
		    (fp == link &&
		     !memory_read(&unwinder->memory, last - isa->word, isa->word, &fp)))
			return STACKWELL_END_UNREADABLE;
	}
	*frame = (struct frame){
		.pc = link & unwinder->registers->address_mask,
		.sp = frame->sp,
		.fp = fp,
		.flags = FRAME_KNOWS_FP | FRAME_SP_IS_LOW,
	};
	return WALK_GOES_ON;
}

HOT_INLINE int step_by_record(const struct isa *isa, struct unwinder *unwinder, struct frame *frame,
			      bool null_is_root)
{
	struct record_layout layout = { isa->record_fp, isa->record_ra, isa->record_cfa,
					isa->record_floats };
	u64 record = frame->fp, caller_fp = frame->fp, cfa, pc;
	unsigned int held = 0;

	if (unlikely(!(frame->flags & FRAME_KNOWS_FP)))
		return STACKWELL_END_UNKNOWN_REGISTER;
	if (frame->pc & isa->encoding_bit)
		return STACKWELL_END_NO_UNWIND_INFO; /* Thumb code */
	if (unlikely(frame->flags & FRAME_INTERRUPTED) && isa->link == NO_REGISTER) {
		held = x86_user_words_outside_frame(&unwinder->memory, frame->pc, isa->word);
	} else if (unlikely(frame->flags & FRAME_INTERRUPTED)) {
		struct frame_progress progress = user_frame_progress(isa, unwinder, frame->pc);

		if (!progress.link_is_saved)
			return step_by_link(isa, unwinder, frame, progress.has_frame);
		if (!progress.has_frame)
			return STACKWELL_END_UNKNOWN_REGISTER;
	}
	if (isa->id == STACKWELL_ISA_ARM)
		layout = arm_record_layout(&unwinder->memory, record);
	if (unlikely(held))
		record = frame->sp + (u64)held * isa->word - layout.cfa;
	else if (unlikely(!record))
		return step_to_null_record(null_is_root);
	else if (unlikely(record + layout.fp + isa->record_slack < frame->sp ||
			  record & (isa->word - 1)))
		return STACKWELL_END_BAD_FRAME;

	cfa = record + layout.cfa;
	if (step_leaves_the_stack(isa, unwinder, cfa))
		return STACKWELL_END_WHOLE;
	if (unlikely(!memory_read(&unwinder->memory, record + layout.ra, isa->word, &pc)))
		return STACKWELL_END_UNREADABLE;
	if (likely(!held) &&
	    !memory_read(&unwinder->memory, record + layout.fp, isa->word, &caller_fp))
		return STACKWELL_END_UNREADABLE;
	if (isa->link != NO_REGISTER)
		pc &= unwinder->registers->address_mask;
	*frame = (struct frame){
		.pc = pc,
		.sp = cfa,
		.fp = caller_fp,
		.flags = FRAME_KNOWS_FP | (layout.floats ? FRAME_SP_IS_LOW : 0),
	};
	return WALK_GOES_ON;
}

HOT_INLINE int step_by_back_chain(const struct isa *isa, struct unwinder *unwinder,
				  struct frame *frame, bool null_is_root)
{
	struct frame_progress progress = { .has_frame = true, .link_is_saved = true };
	u64 sp = frame->sp, pc = unwinder->registers->link;

	if (unlikely(frame->flags & FRAME_INTERRUPTED)) {
		progress = user_frame_progress(isa, unwinder, frame->pc);
		if (progress.chain_is_unset)
			return STACKWELL_END_UNKNOWN_REGISTER;
		/* On s390x the link register, once saved, carries the chain into the new frame. */
		progress.link_is_saved |= pc == sp;
	}
	if (likely(progress.has_frame)) {
		if (unlikely(!memory_read(&unwinder->memory, frame->sp, isa->word, &sp)))
			return STACKWELL_END_UNREADABLE;
		if (unlikely(!sp))
			return step_to_null_record(null_is_root);
		if (unlikely(sp <= frame->sp || sp & (isa->word - 1)))
			return STACKWELL_END_BAD_FRAME;
	}
	if (likely(progress.link_is_saved) &&
	    unlikely(!memory_read(&unwinder->memory, sp + isa->record_ra, isa->word, &pc)))
		return STACKWELL_END_UNREADABLE;
	*frame = (struct frame){ .pc = pc, .sp = sp };
	return WALK_GOES_ON;
}

HOT_INLINE int step_by_frame_pointer(const struct isa *isa, struct unwinder *unwinder,
				     struct frame *frame, bool null_is_root)
{
	if (isa->has_no_records)
		return STACKWELL_END_NO_UNWIND_INFO;
	if (isa->back_chain)
		return step_by_back_chain(isa, unwinder, frame, null_is_root);
	return step_by_record(isa, unwinder, frame, null_is_root);
}

#endif
