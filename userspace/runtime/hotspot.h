/* SPDX-License-Identifier: GPL-2.0 */
/*
 * HotSpot: the recipe for its frames, and the methods that the recipe describes. An object is a
 * site, which is an address in generated code, or one of the kinds below.
 */
#ifndef RUNTIME_HOTSPOT_H
#define RUNTIME_HOTSPOT_H

#include "runtime/assembler.h"
#include "runtime/function.h"
#include "runtime/hotspot_structs.h"

/* An object's second word, besides STACKWELL_SITE_*. */
#define HOTSPOT_METHOD 0
#define HOTSPOT_THREAD 3

enum java_field {
	JAVA_NAME, /* of a method; or of a stub, followed by a zero and anything */
	JAVA_CLASS,
	JAVA_FILE,
	JAVA_LINE_TABLE,
	JAVA_CODE, /* the address of its bytecodes */
	JAVA_CODE_SIZE,
	JAVA_IS_WIDE, /* a thread's name is in UTF-16, and not in Latin-1 */
	JAVA_ROLE, /* of a site or a thread. It comes last, and so vouches for the parts. */
};

/* Fills in the rest of @interpreter. Returns NULL with a refusal. */
struct recipe *hotspot_recipe(struct interpreter *interpreter, struct binary *binary);
void java_function(struct program_function *function,
		   const struct function_description *description,
		   const struct interpreter *interpreter);

/* Returns NULL if the name is empty. */
char *java_thread_name(const struct function_description *description);

/* These assemble what IDENTIFY and DESCRIBE do with each kind of object. */
void hotspot_identify_method(struct hotspot *vm);
void hotspot_describe_method(struct hotspot *vm);
void hotspot_identify_site(struct hotspot *vm);
void hotspot_describe_site(struct hotspot *vm);
/* This assembles the entry NEXT, and returns where those two go on for a thread. */
struct label hotspot_thread(struct hotspot *vm);
/* And this the entry CODE. */
void hotspot_step(struct hotspot *vm);

#endif
