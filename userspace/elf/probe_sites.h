/* SPDX-License-Identifier: GPL-2.0 */
/* The places in an ELF file at which a uprobe can be set. */
#ifndef ELF_PROBE_SITES_H
#define ELF_PROBE_SITES_H

#include "elf/file.h"

/* Its strings last as long as the Elf does. */
struct usdt_site {
	const char *provider;
	const char *name;
	const char *arguments; /* such as "-4@%eax 8@16(%rsp)" */
	u64 offset;
	u64 semaphore; /* the offset of a count of those who listen, or 0 */
};

typedef VECTOR(struct usdt_site) usdt_sites;

void usdt_sites_read(Elf *elf, usdt_sites *sites);
/* Returns whether the byte at @address is loaded from the file. */
bool offset_of_address(Elf *elf, u64 address, u64 *offset);

#endif
