// SPDX-License-Identifier: GPL-2.0
/*
 * The name of a Java thread, which is the one object of HotSpot's second chain. Unlike the JVM's
 * own structures it lies in the heap, where it moves, and whose layout depends on the options.
 */
#include "base/text.h"
#include "runtime/hotspot.h"
#include "runtime/thread_data.h"

/* With this end a description is tried again. */
#define NO_NAME label_of_end(STACKWELL_END_UNREADABLE)
#define MAX_NAME_BYTES 256
#define WORD 8LL

#define COMPACT_CLASS_SHIFT 42
/* With generations, ZGC keeps a pointer's colour below its address. */
#define REMAPPED_SHIFT 12
#define REMAPPED_BITS (15 << REMAPPED_SHIFT)
#define ARM64_COLOUR_BITS 16

enum {
	VALUE = ARGUMENT_1,
	SCRATCH = ARGUMENT_2,
	HASH = ARGUMENT_3,
	NOTE = ARGUMENT_4, /* a hash of the name; 0 before identifying */
	OBJECT = FIRST_FREE_REGISTER,
	JAVA_THREAD,
	ROOT, /* where the JVM keeps the thread's object */
	OWNER_FIELD, /* where that object points back */
	NAME_FIELD,
	HEADER, /* the size of every object's */
	WITNESS, /* the sum of what must not change meanwhile */
	ROLE,
	IS_WIDE,
	/* While the thread is sought: */
	SLOT = ROOT,
	LAST_SLOT = OWNER_FIELD,
	PTHREAD = NAME_FIELD,
};

static const char *either(const struct hotspot *vm, const char *name, const char *otherwise)
{
	return hotspot_has(vm, name) ? name : otherwise;
}

static void jump_unless_option(struct hotspot *vm, const char *name, struct label to)
{
	s64 option = hotspot_option(vm, name);

	if (option)
		load_part(SCRATCH, BASE, option, 1);
	jump_if_zero(option ? SCRATCH : ZERO, to);
}

static void find_java_thread(struct hotspot *vm)
{
	struct label found = label_new(), next = label_new(), again;

	assemble_key_slots(vm->binary->machine, SLOT, PTHREAD, SCRATCH);
	set(LAST_SLOT, SLOT, KEY_SLOTS_BYTES);
	again = label_here();
	load(JAVA_THREAD, SLOT, KEY_SLOT_BYTES - WORD);
	jump_if_zero(JAVA_THREAD, next);
	try_load(SCRATCH, JAVA_THREAD,
		 hotspot_offset(vm, either(vm, "Thread::_osthread", "JavaThread::_osthread")));
	try_load(SCRATCH, SCRATCH, hotspot_offset(vm, "OSThread::_pthread_id"));
	jump_if_equal(SCRATCH, PTHREAD, 0, found);
	label_place(next);
	set(SLOT, SLOT, KEY_SLOT_BYTES);
	jump_if_below(SLOT, LAST_SLOT, 0, again);
	jump(NO_NAME);
	label_place(found);
}

static void find_header_size(struct hotspot *vm)
{
	struct label done = label_new();

	set(HEADER, ZERO, 2 * WORD);
	jump_unless_option(vm, "UseCompressedClassPointers", done);
	set(HEADER, ZERO, WORD + sizeof(u32));
	jump_unless_option(vm, "UseCompactObjectHeaders", done);
	set(HEADER, ZERO, WORD);
	label_place(done);
}

/* Expands the 32 bits in @narrow. @kind is "oop" or "klass", and @class has had it since JDK 13. */
static void expand(struct hotspot *vm, u8 narrow, const char *kind, const char *class)
{
	AUTO_FREE char *prefix =
		vm->version >= 25 ?
			xasprintf("%s::", class) :
			xasprintf("%s::_narrow_%s.", vm->version >= 17 ? class : "Universe", kind);
	AUTO_FREE char *shift = xasprintf("%s_shift", prefix), *base = xasprintf("%s_base", prefix);

	load_part(SCRATCH, BASE, hotspot_static(vm, shift), sizeof(u32));
	shift_left_by(narrow, narrow, SCRATCH);
	load(SCRATCH, BASE, hotspot_static(vm, base));
	add(narrow, narrow, SCRATCH);
}

/* Sets SCRATCH to the colour that ZGC's pointers have while they are up to date. */
static void load_good_colour(struct hotspot *vm, const char *type, const char *field)
{
	AUTO_FREE char *instance = xasprintf("%s::_instance_p", type);
	AUTO_FREE char *pointer = xasprintf("%s::%s", type, field);

	if (!hotspot_has(vm, pointer)) {
		jump(NO_NAME);
		return;
	}
	load(SCRATCH, BASE, hotspot_static(vm, instance));
	load(SCRATCH, SCRATCH, hotspot_offset(vm, pointer));
	load(SCRATCH, SCRATCH, 0);
}

static void uncolour_with_generations(struct hotspot *vm)
{
	struct label is_good = label_new(), again;

	load_good_colour(vm, "ZGlobalsForVMStructs", "_ZPointerLoadGoodMask");
	mask(VALUE, OBJECT, REMAPPED_BITS);
	jump_if_equal(VALUE, SCRATCH, 0, is_good);
	set(ROLE, ZERO, ROLE_DOUBTFUL_THREAD);
	label_place(is_good);
	if (vm->binary->machine == EM_AARCH64) {
		shift_right(OBJECT, OBJECT, ARM64_COLOUR_BITS);
		return;
	}
	/* The address begins right above the one bit that is set. */
	jump_if_zero(VALUE, NO_NAME);
	shift_right(OBJECT, OBJECT, REMAPPED_SHIFT);
	again = label_here();
	mask(VALUE, OBJECT, 1);
	shift_right(OBJECT, OBJECT, 1);
	jump_if_zero(VALUE, again);
}

/* The heap is mapped once for each colour, which is a pointer's highest bit. */
static void check_colour(struct hotspot *vm, struct label done)
{
	if (vm->version >= 21)
		load_good_colour(vm, "XGlobalsForVMStructs", "_XAddressGoodMask");
	else
		load_good_colour(vm, "ZGlobalsForVMStructs", "_ZAddressGoodMask");
	subtract(VALUE, OBJECT, SCRATCH, 0);
	jump_if_below(VALUE, SCRATCH, 0, done);
	set(ROLE, ZERO, ROLE_DOUBTFUL_THREAD);
}

/*
 * ZGC mends a pointer only when it is used. Until then it may lead to what has replaced its object.
 */
static void load_wide_reference(struct hotspot *vm, u8 from)
{
	struct label done = label_new(), has_one_generation = label_new();

	load(OBJECT, from, 0);
	jump_unless_option(vm, "UseZGC", done);
	if (vm->version == 21)
		jump_unless_option(vm, "ZGenerational", has_one_generation);
	if (vm->version >= 21) {
		uncolour_with_generations(vm);
		jump(done);
	}
	label_place(has_one_generation);
	if (vm->version >= 11 && vm->version <= 21)
		check_colour(vm, done);
	label_place(done);
}

/* Sets OBJECT from a field of another. */
static void load_reference(struct hotspot *vm, u8 from)
{
	struct label is_wide = label_new(), done = label_new();

	jump_unless_option(vm, "UseCompressedOops", is_wide);
	load_part(OBJECT, from, 0, sizeof(u32));
	expand(vm, OBJECT, "oop", "CompressedOops");
	jump(done);
	label_place(is_wide);
	load_wide_reference(vm, from);
	label_place(done);
}

static void load_known_class(struct hotspot *vm, u8 to, const char *name)
{
	AUTO_FREE char *field = xasprintf(
		vm->version >= 17 ?
			"vmClasses::_klasses[static_cast<int>(vmClassID::%s_klass_knum)]" :
			"SystemDictionary::_well_known_klasses[SystemDictionary::%s_klass_knum]",
		name);

	load(to, BASE, hotspot_static(vm, field));
}

/*
 * Sets @to to the address of the first reference that OBJECT has as an instance of @class: a
 * thread's name, or a string's characters. The list of those follows the tables of methods.
 */
static void find_first_reference(struct hotspot *vm, u8 to, const char *class)
{
	load_known_class(vm, VALUE, class);
	load_part(SCRATCH, VALUE, hotspot_offset(vm, "InstanceKlass::_itable_len"), sizeof(u32));
	multiply(SCRATCH, SCRATCH, WORD);
	add(SCRATCH, SCRATCH, VALUE);
	load_part(
		VALUE, VALUE,
		hotspot_offset(vm, either(vm, "Klass::_vtable_len", "InstanceKlass::_vtable_len")),
		sizeof(u32));
	multiply(VALUE, VALUE, WORD);
	add(VALUE, VALUE, SCRATCH);
	load_part(VALUE, VALUE, hotspot_size(vm, "InstanceKlass"), sizeof(u32));
	add(to, OBJECT, VALUE);
}

static void require_string(struct hotspot *vm)
{
	struct label is_narrow = label_new(), has_class = label_new();

	load(VALUE, OBJECT, WORD);
	jump_if_equal(HEADER, ZERO, 2 * WORD, has_class);
	mask(VALUE, VALUE, 0xffffffff);
	jump_if_unequal(HEADER, ZERO, WORD, is_narrow);
	load(VALUE, OBJECT, 0);
	shift_right(VALUE, VALUE, COMPACT_CLASS_SHIFT);
	label_place(is_narrow);
	expand(vm, VALUE, "klass", "CompressedKlassPointers");
	label_place(has_class);
	load_known_class(vm, SCRATCH, "String");
	jump_if_unequal(VALUE, SCRATCH, 0, NO_NAME);
}

/* A string's coder comes after its hash. Until JDK 15 its array came before both. */
static void load_coder(struct hotspot *vm)
{
	struct label is_wide = label_new();

	if (vm->version == 8) {
		set(IS_WIDE, ZERO, 1);
		return;
	}
	add(VALUE, OBJECT, HEADER);
	if (vm->version == 11) {
		jump_unless_option(vm, "UseCompressedOops", is_wide);
		set(VALUE, VALUE, -(s64)sizeof(u32));
		label_place(is_wide);
		set(VALUE, VALUE, WORD);
	}
	load_part(IS_WIDE, VALUE, sizeof(u32), 1);
}

/* From the array OBJECT to its elements, with their size in VALUE. */
static void find_characters(struct hotspot *vm)
{
	struct label fits = label_new();

	add(OBJECT, OBJECT, HEADER);
	load_part(VALUE, OBJECT, 0, sizeof(u32));
	set(OBJECT, OBJECT, sizeof(u32));
	if (vm->version < 25) {
		set(OBJECT, OBJECT, WORD - 1);
		mask(OBJECT, OBJECT, -WORD);
	}
	if (vm->version == 8)
		multiply(VALUE, VALUE, sizeof(u16));
	jump_if_below(VALUE, ZERO, MAX_NAME_BYTES, fits);
	set(VALUE, ZERO, MAX_NAME_BYTES);
	label_place(fits);
}

/* A description must be of the name that has been identified. Identifying makes no fields. */
static void take_characters(void)
{
	struct label is_first = label_new();

	set(SCRATCH, IS_WIDE, 0);
	mix_bytes(SCRATCH, OBJECT, 0, VALUE);
	jump_if_zero(NOTE, is_first);
	jump_if_unequal(NOTE, SCRATCH, 0, NO_NAME);
	label_place(is_first);
	set(NOTE, SCRATCH, 0);
	mix(HASH, NOTE);
	mix(HASH, ROLE);
	copy_field(JAVA_NAME, OBJECT, 0, VALUE);
	put_field(JAVA_IS_WIDE, IS_WIDE, 0);
}

static void begin_between_collections(struct hotspot *vm)
{
	load(OBJECT, BASE, hotspot_static(vm, "Universe::_collectedHeap"));
	load_part(WITNESS, OBJECT, hotspot_offset(vm, "CollectedHeap::_total_collections"),
		  sizeof(u32));
	load_part(SCRATCH, OBJECT,
		  hotspot_offset(vm, either(vm, "CollectedHeap::_is_stw_gc_active",
					    "CollectedHeap::_is_gc_active")),
		  1);
	jump_unless_zero(SCRATCH, NO_NAME);
}

/* Sets SCRATCH to the word that the reference at @field lies in. */
static void load_word_around(u8 field)
{
	mask(SCRATCH, field, -WORD);
	load(SCRATCH, SCRATCH, 0);
}

static void require_owner(void)
{
	load(SCRATCH, OWNER_FIELD, 0);
	jump_if_unequal(SCRATCH, JAVA_THREAD, 0, NO_NAME);
}

/* Strings do not change, so these four words are all that later samples have to compare. */
static void confirm(struct hotspot *vm)
{
	load(OBJECT, BASE, hotspot_static(vm, "Universe::_collectedHeap"));
	forget_loads();
	require_owner();
	load(VALUE, ROOT, 0);
	load_word_around(NAME_FIELD);
	add(VALUE, VALUE, SCRATCH);
	load_part(SCRATCH, OBJECT, hotspot_offset(vm, "CollectedHeap::_total_collections"),
		  sizeof(u32));
	add(VALUE, VALUE, SCRATCH);
	jump_if_unequal(VALUE, WITNESS, 0, NO_NAME);
}

static void find_name(struct hotspot *vm)
{
	find_java_thread(vm);
	begin_between_collections(vm);
	find_header_size(vm);
	set(ROLE, ZERO, ROLE_THREAD);
	set(ROOT, JAVA_THREAD, hotspot_offset(vm, "JavaThread::_threadObj"));
	if (vm->version >= 17)
		load(ROOT, ROOT, 0);
	load(SCRATCH, ROOT, 0);
	add(WITNESS, WITNESS, SCRATCH);
	load_wide_reference(vm, ROOT);
	/* The first long, eetop. This also turns away the JVM's threads that are not Java's. */
	add(OWNER_FIELD, OBJECT, HEADER);
	set(OWNER_FIELD, OWNER_FIELD, WORD - 1);
	mask(OWNER_FIELD, OWNER_FIELD, -WORD);
	require_owner();
	find_first_reference(vm, NAME_FIELD, "Thread");
	load_word_around(NAME_FIELD);
	add(WITNESS, WITNESS, SCRATCH);
	load_reference(vm, NAME_FIELD);
	require_string(vm);
	load_coder(vm);
	find_first_reference(vm, OBJECT, "String");
	load_reference(vm, OBJECT);
	find_characters(vm);
	take_characters();
	confirm(vm);
	put_field(JAVA_ROLE, ROLE, 0);
	go_on();
}

struct label hotspot_thread(struct hotspot *vm)
{
	bool was_incomplete = vm->is_incomplete;
	struct label start = label_here();

	vm->is_incomplete = false;
	find_name(vm);
	assemble_entry(STACKWELL_ENTRY_NEXT);
	/* The frames do not depend on this. */
	if (!vm->is_incomplete) {
		set(OBJECT, ZERO, HOTSPOT_THREAD);
		emit_frame(THREAD_POINTER, OBJECT, ZERO);
	}
	assemble(STACKWELL_OP_END, 0, 0, 0, 0, STACKWELL_END_WHOLE);
	vm->is_incomplete = was_incomplete;
	return start;
}

char *java_thread_name(const struct function_description *description)
{
	size_t unit = description_number(description, JAVA_IS_WIDE) ? sizeof(u16) : 1;
	struct cursor characters = description->fields[JAVA_NAME];
	AUTO_FREE struct buffer text = { 0 };

	for (u32 point; (point = cursor_integer(&characters, unit));) {
		struct cursor rest = characters;
		u32 pair = surrogate_pair(point, cursor_integer(&rest, unit));

		text_add_utf8(&text, pair ?: point);
		if (pair)
			characters = rest;
	}
	return text.count ? xstrdup(text_string(&text)) : NULL;
}
