/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An ELF file that is stored in another, at a page boundary, so that it can be mapped from there.
 */
#ifndef ELF_INNER_FILE_H
#define ELF_INNER_FILE_H

#include "base/types.h"

#define INNER_FILE_NAME_SIZE 128

/* Where in @fd the last one begins that does so before @offset, and within reach; or 0. */
u64 inner_file_before(int fd, u64 offset);
/* Returns a descriptor of a copy of the one @at that offset, or -1. */
int inner_file_copy(int fd, u64 at);
/* What to add to the outer file's path: "!/lib/libz.so" in a zip archive, or else "@0x4000". */
void inner_file_name(int fd, u64 at, char name[INNER_FILE_NAME_SIZE]);

#endif
