// SPDX-License-Identifier: GPL-2.0
/*
 * mkrecording FILE: writes the recording that standard input describes; "-" is standard output.
 *
 * Words are parted by spaces, %XX in a name is that byte, and # begins a line of comment.
 * These come first, if at all:
 *   purpose cpu|off-cpu|lock
 *   event NAME [ns]                  the default is "cpu-clock ns"
 *   property KEY VALUE
 *   start TIME REALTIME              the default is 1 s, and 1,700,000,000 s after 1970
 * These come in any order:
 *   object ID file|vdso|kernel|jit|unknown PATH [base=N] [build_id=HEX] [has_names=0]
 *          [language=Python|Ruby|Java|JavaScript] [inlined=1] [guessed=1] [interpreter=1]
 *   thread PID TID COMM [NAME]       for the samples that follow; the default is "100 100 app"
 *   cgroup [PATH]                    of that thread
 *   sample [user=STACK] [kernel=STACK] [count=N] [time=N] [weight=N] [cpu=N] [detail=N] [flags=N]
 *          [kind=event|sleep|disk|runnable|lock|futex] [address=N] [lock=FRAME]
 *          [user_end=N] [kernel_end=N]
 *   ladder SAMPLES DEPTH             the stacks of workloads/ladder.c
 *   random SAMPLES STACKS DEPTH      that many different stacks, each of that depth
 *   jit RUN START SIZE SINCE NAME    RUN is the base of a jit object
 *   losses [lost0=N ... lost3=N] [throttled=N] [unpaired=N]
 *   flush | epoch | end TIME | kill
 *
 * A STACK is frames from the root, parted by ';'. "a,b,c*100" is a cycle 100 times. A FRAME is
 * [!]NAME[@ID][+N][=N]: '!' marks locking code, the NAME '?' has no name, +N is the distance into
 * the function or else its line, and =N the offset itself. The objects "app" and "kernel" are the
 * defaults. Time starts at 1 s, and each sample is 1 ms after the last and weighs 1 ms.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/message.h"
#include "base/parse.h"
#include "recording/writer.h"

#define KERNEL_BASE 0xffffffff81000000ULL
#define FUNCTION_SIZE 0x100
#define MAX_WORDS 32

struct named_object {
	const char *id;
	struct object object;
};

static int output;
static const char *output_name;
static struct writer *writer;
static enum purpose purpose;
static VECTOR(struct recording_event) events;
static VECTOR(struct recording_property) properties;
static VECTOR(struct named_object) objects;
static struct thread thread = { 100, 100, "app", NULL, NULL };
static struct intern_set text, function_names;
static u32 nr_named; /* locations in this epoch */
static u64 now = NSEC_PER_SEC, end_time;
static u64 start_realtime = 1700000000 * NSEC_PER_SEC;
static u64 random_state = 1;

static char *words[MAX_WORDS];
static size_t nr_words;

static _Noreturn void die(const char *problem, const char *word)
{
	fail("mkrecording: %s '%s'", problem, word);
	exit(2);
}

static void check(int result)
{
	if (result)
		exit(1);
}

static const char *word(size_t index)
{
	if (index >= nr_words)
		die("too few words after", words[0]);
	return words[index];
}

static u64 number(const char *digits)
{
	u64 value;

	if (!is_number(digits, &value))
		die("not a number:", digits);
	return value;
}

static char *option(const char *key)
{
	for (size_t i = 1; i < nr_words; i++) {
		if (!strncmp(words[i], key, strlen(key)) && words[i][strlen(key)] == '=')
			return words[i] + strlen(key) + 1;
	}
	return NULL;
}

static u64 number_option(const char *key, u64 otherwise)
{
	return option(key) ? number(option(key)) : otherwise;
}

static unsigned int choice(const char *name, const char *const *choices)
{
	for (unsigned int i = 0; choices[i]; i++) {
		if (!strcmp(name, choices[i]))
			return i;
	}
	die("no such choice:", name);
}

static u8 hex_byte(const char *digits)
{
	return number((char[]){ '0', 'x', digits[0], digits[0] ? digits[1] : 0, 0 });
}

static const char *unescape(const char *from, size_t length)
{
	char *bytes = xmalloc(length);
	const char *result;
	size_t size = 0;

	for (size_t i = 0; i < length; size++) {
		bool is_escape = from[i] == '%' && i + 2 < length;

		bytes[size] = is_escape ? hex_byte(from + i + 1) : from[i];
		i += is_escape ? 3 : 1;
	}
	result = intern_text(&text, bytes, size);
	free(bytes);
	return result;
}

static const char *name_word(size_t index)
{
	return unescape(word(index), strlen(word(index)));
}

static void start_writer(void)
{
	struct recording_info info = {
		.purpose = purpose,
		.start_time = now,
		.start_realtime = start_realtime,
		.properties = properties.items,
		.nr_properties = properties.count,
	};

	if (writer)
		return;
	if (!events.count && purpose != PURPOSE_LOCK)
		*vector_push(&events) = (struct recording_event){ "cpu-clock", true };
	info.events = events.items;
	info.nr_events = events.count;
	writer = writer_create(output, output_name, &info);
	check(!writer);
}

static void next_epoch(void)
{
	check(writer_next_epoch(writer, now));
	nr_named = 0;
}

static const struct object *find_object(const char *id)
{
	for (size_t i = objects.count; i--;) {
		if (!strcmp(objects.items[i].id, id))
			return &objects.items[i].object;
	}
	die("no such object:", id);
}

static u32 frame_location(const char *frame, const char *object_id, bool is_return)
{
	struct function_name function = { .is_locking = frame[0] == '!' };
	struct location location = { .is_return = is_return };
	const struct object *object;
	AUTO_FREE char *distance = NULL;
	size_t length;
	u32 result;

	frame += function.is_locking;
	length = strcspn(frame, "@+=");
	function.name = unescape(frame, length);
	frame += length;
	if (*frame == '@') {
		length = strcspn(++frame, "+=");
		object_id = unescape(frame, length);
		frame += length;
	}
	if (*frame == '+') {
		distance = xstrndup(frame + 1, strcspn(frame + 1, "="));
		frame += 1 + strlen(distance);
	}
	object = find_object(object_id);
	function.start =
		(object->kind == OBJECT_KERNEL ? object->base : 0) + 0x1000 +
		(u64)intern(&function_names, function.name, strlen(function.name)) * FUNCTION_SIZE;
	location.object = writer_object(writer, object);
	location.offset = function.start + (distance ? number(distance) : 0x10);
	if (object->language) {
		function.start <<= 24;
		location.offset = function.start + (distance ? number(distance) : 0);
		location.is_return = false;
	} else if (*frame == '=') {
		location.offset = number(frame + 1);
		function.start = location.offset - (distance ? number(distance) : is_return);
	}
	result = writer_location(writer, &location);
	if (result > nr_named && strcmp(function.name, "?") != 0)
		writer_name(writer, result, &function);
	nr_named = MAX(nr_named, result);
	return result;
}

static u32 add_cycle(u32 node, char *cycle, const char *object_id, bool ends_stack)
{
	char *star = strchr(cycle, '*');
	u64 repeats = star ? number(star + 1) : 1;
	VECTOR(char *) frames = { 0 };
	VECTOR(u32) callers = { 0 };

	if (star)
		*star = '\0';
	while (cycle)
		*vector_push(&frames) = strsep(&cycle, ",");
	for (u64 i = 0; i < repeats * frames.count; i++) {
		size_t index = i % frames.count;

		if (ends_stack && i + 1 == repeats * frames.count) {
			node = writer_node(writer, node,
					   frame_location(frames.items[index], object_id, false));
			break;
		}
		if (index == callers.count)
			*vector_push(&callers) =
				frame_location(frames.items[index], object_id, true);
		node = writer_node(writer, node, callers.items[index]);
	}
	vector_free(&frames);
	vector_free(&callers);
	return node;
}

static u32 add_stack(u32 node, const char *stack, const char *object_id, bool has_leaf)
{
	char *copy = stack && *stack ? xstrdup(stack) : NULL;

	for (char *rest = copy; rest;) {
		char *cycle = strsep(&rest, ";");

		node = add_cycle(node, cycle, object_id, has_leaf && !rest);
	}
	free(copy);
	return node;
}

static void add_sample(struct sample *sample)
{
	sample->time = now;
	sample->thread = writer_thread(writer, &thread);
	writer_sample(writer, sample);
	now += NSEC_PER_MSEC;
	end_time = MAX(end_time, MAX(now, sample->time + (sample->kind ? sample->weight : 0)));
	if (writer_wants_flush(writer))
		check(writer_flush(writer));
}

static void do_sample(void)
{
	static const char *const kinds[] = { "event", "sleep", "disk", "runnable",
					     "lock",  "futex", NULL };
	struct sample sample = {
		.weight = number_option("weight", NSEC_PER_MSEC),
		.address = number_option("address", 0),
		.lock_location =
			option("lock") ? frame_location(option("lock"), "kernel", false) : 0,
		.cpu = number_option("cpu", 0),
		.detail = number_option("detail", 0),
		.flags = number_option("flags", 0),
		.kind = option("kind") ? choice(option("kind"), kinds) : STACKWELL_KIND_EVENT,
	};

	sample.user_stack = add_stack(0, option("user"), "app", true);
	sample.kernel_stack = add_stack(0, option("kernel"), "kernel", true);
	sample.user_end = number_option("user_end", sample.user_stack ? STACKWELL_END_WHOLE : 0);
	sample.kernel_end =
		number_option("kernel_end", sample.kernel_stack ? STACKWELL_END_WHOLE : 0);
	now = number_option("time", now);
	for (u64 count = number_option("count", 1); count; count--)
		add_sample(&sample);
}

static u32 random_below(u64 *state, u32 bound)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 32) * bound >> 32;
}

/* Adds a sample as a recorder would, a little late. Returns whether the epoch goes on. */
static bool add_timed_sample(u32 stack, u64 index)
{
	struct sample sample = {
		.weight = NSEC_PER_MSEC,
		.user_stack = stack,
		.user_end = STACKWELL_END_WHOLE,
	};

	now += random_below(&random_state, 4000);
	add_sample(&sample);
	if (index % 1000 == 999)
		check(writer_flush(writer));
	if (!writer_epoch_is_full(writer, now))
		return true;
	next_epoch();
	return false;
}

static void do_ladder(void)
{
	u64 samples = number(word(1)), depth = number(word(2));
	char *rungs = xasprintf("_start;main;rung_a,rung_b,rung_c*%llu;rung_a*%d;rung_b*%d;work",
				depth / 3, depth % 3 > 0, depth % 3 > 1);

	for (u64 i = 0; i < samples;) {
		u32 work = add_stack(0, rungs, "app", false), stack;
		u32 left = frame_location("twig_left", "app", true);
		u32 right = frame_location("twig_right", "app", true);
		u32 spin = frame_location("spin", "app", false);

		do {
			stack = writer_node(writer, work, left);
			for (u32 path = random_below(&random_state, 256); path > 1; path >>= 1)
				stack = writer_node(writer, stack, path & 1 ? right : left);
		} while (add_timed_sample(writer_node(writer, stack, spin), i++) && i < samples);
	}
	free(rungs);
}

/* The stacks share a trunk. Their last frames spell their number in base 8, so all differ. */
static void do_random(void)
{
	u64 samples = number(word(1)), stacks = number(word(2)), depth = number(word(3));
	u32 digits = 1, locations[11][8];

	while (digits < ARRAY_SIZE(locations) && 1ULL << 3 * digits < stacks)
		digits++;
	if (!stacks || depth <= digits)
		die("too shallow for so many stacks:", word(3));
	for (u64 i = 0; i < samples;) {
		u32 trunk = add_stack(0, "main", "app", false), stack;
		char name[32];

		for (u64 level = 1, state = 1; level < depth - digits; level++) {
			snprintf(name, sizeof(name), "trunk_%u", random_below(&state, 500));
			trunk = writer_node(writer, trunk, frame_location(name, "app", true));
		}
		for (u32 n = 0; n < digits * 8; n++) {
			snprintf(name, sizeof(name), "branch_%u_%u", n / 8, n % 8);
			locations[n / 8][n % 8] = frame_location(name, "app", n >= 8);
		}
		do {
			u64 which = i < stacks ? i : random_below(&random_state, stacks);

			stack = trunk;
			for (u32 digit = digits; digit--;)
				stack = writer_node(writer, stack,
						    locations[digit][which >> 3 * digit & 7]);
		} while (add_timed_sample(stack, i++) && i < samples);
	}
}

static void do_object(void)
{
	static const char *const kinds[] = { "unknown", "file", "vdso", "kernel", "jit", NULL };
	struct object object = { .kind = choice(word(2), kinds), .path = name_word(3) };
	const char *hex = option("build_id");

	object.base = number_option("base", 0);
	object.has_names = number_option("has_names", 1);
	object.is_interpreter = number_option("interpreter", 0);
	object.is_inlined = number_option("inlined", 0);
	object.is_guessed = number_option("guessed", 0);
	while (option("language") &&
	       strcmp(option("language"), language_name(object.language)) != 0) {
		if (++object.language == LANGUAGE_COUNT)
			die("no such language:", option("language"));
	}
	for (; hex && hex[0] && hex[1] && object.build_id_size < BUILD_ID_MAX; hex += 2)
		object.build_id[object.build_id_size++] = hex_byte(hex);
	*vector_push(&objects) = (struct named_object){ name_word(1), object };
}

static void do_losses(void)
{
	struct losses losses = {
		.throttled = number_option("throttled", 0),
		.unpaired_waits = number_option("unpaired", 0),
	};

	for (int i = 0; i < STACKWELL_LOST_COUNT; i++)
		losses.lost[i] =
			number_option((char[]){ 'l', 'o', 's', 't', (char)('0' + i), 0 }, 0);
	writer_losses(writer, &losses);
}

static bool is(const char *command)
{
	return !strcmp(words[0], command);
}

/* Returns whether the line was one of those that write nothing themselves. */
static bool run_setting(void)
{
	static const char *const purposes[] = { "cpu", "off-cpu", "lock", NULL };

	if (is("purpose") && !writer) {
		purpose = choice(word(1), purposes);
	} else if (is("event") && !writer) {
		*vector_push(&events) = (struct recording_event){ name_word(1), nr_words > 2 };
	} else if (is("property") && !writer) {
		*vector_push(&properties) =
			(struct recording_property){ name_word(1), name_word(2) };
	} else if (is("start") && !writer) {
		now = number(word(1));
		start_realtime = number(word(2));
	} else if (is("object")) {
		do_object();
	} else if (is("thread")) {
		thread = (struct thread){ .pid = number(word(1)), .tid = number(word(2)) };
		snprintf(thread.comm, sizeof(thread.comm), "%s", name_word(3));
		thread.name = nr_words > 4 ? name_word(4) : NULL;
	} else if (is("cgroup")) {
		thread.cgroup = nr_words > 1 ? name_word(1) : NULL;
	} else {
		return false;
	}
	return true;
}

static void run_action(void)
{
	start_writer();
	if (is("sample"))
		do_sample();
	else if (is("ladder"))
		do_ladder();
	else if (is("random"))
		do_random();
	else if (is("jit"))
		writer_jit_name(writer, number(word(1)), number(word(2)), number(word(3)),
				number(word(4)), name_word(5));
	else if (is("losses"))
		do_losses();
	else if (is("flush"))
		check(writer_flush(writer));
	else if (is("epoch"))
		next_epoch();
	else if (is("end"))
		end_time = number(word(1));
	else if (is("kill"))
		_exit(0);
	else
		die("unknown or misplaced:", words[0]);
}

int main(int argc, char **argv)
{
	char *line = NULL;
	size_t capacity = 0;

	if (argc != 2)
		die("usage:", "mkrecording FILE < DESCRIPTION");
	output_name = argv[1];
	output = strcmp(argv[1], "-") ? creat(argv[1], 0644) : STDOUT_FILENO;
	if (output < 0)
		die("cannot create", argv[1]);
	*vector_push(&objects) = (struct named_object){
		"app", { .kind = OBJECT_FILE, .path = "/usr/bin/app", .has_names = true }
	};
	*vector_push(&objects) = (struct named_object){ "kernel",
							{ .kind = OBJECT_KERNEL,
							  .path = "[kernel.kallsyms]",
							  .base = KERNEL_BASE,
							  .has_names = true } };
	while (getline(&line, &capacity, stdin) > 0) {
		char *rest = line;

		for (nr_words = 0; (words[nr_words] = strtok_r(rest, " \t\n", &rest));) {
			if (++nr_words == MAX_WORDS)
				die("too many words after", words[0]);
		}
		if (nr_words && words[0][0] != '#' && !run_setting())
			run_action();
	}
	free(line);
	start_writer();
	check(writer_finish(writer, end_time ? end_time : now));
	return 0;
}
