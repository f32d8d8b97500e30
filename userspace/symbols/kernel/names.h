/* SPDX-License-Identifier: GPL-2.0 */
/* Names addresses of the running kernel, as modules and BPF programs come and go. */
#ifndef SYMBOLS_KERNEL_NAMES_H
#define SYMBOLS_KERNEL_NAMES_H

#include "recording/model.h"

struct kernel_names;

/* @kallsyms and @vmlinux may be NULL, and are not copied. Reads no symbols yet. */
struct kernel_names *kernel_names_create(const char *kallsyms, const char *vmlinux);
/*
 * Reads the symbols, which is slow, unless that has been done. Warns if there are no names to be
 * had.
 */
void kernel_names_load(struct kernel_names *names);
/* Once loaded, if the addresses are hidden: what a view can tell this kernel's list by. Or 0. */
u64 kernel_names_hidden_digest(const struct kernel_names *names);
/* Takes in what the kernel has announced of its generated code. Call it about once a second. */
void kernel_names_update(struct kernel_names *names);

/* A part is the image, a module, or a stretch of generated code. It is never freed. */
const struct object *kernel_names_image(struct kernel_names *names);
/* Whether what is at @address, as far as can be told, is there for good. */
bool kernel_names_is_fixed(const struct kernel_names *names, u64 address);
/* Never NULL: what nothing claims counts as the image's. @time is CLOCK_MONOTONIC. */
const struct object *kernel_names_part(struct kernel_names *names, u64 address, u64 time);
/* Call it right after kernel_names_part(). The name is valid until the next call. */
bool kernel_names_function(struct kernel_names *names, const struct object *part, u64 address,
			   struct function_name *function);
/* Whether a kretprobe or the function graph tracer has put @address in a return address's place. */
bool kernel_names_is_return_hook(struct kernel_names *names, u64 address);
/* Returns NULL if no variable is there. */
const struct object *kernel_names_variable(struct kernel_names *names, u64 address,
					   struct function_name *variable);

#endif
