// SPDX-License-Identifier: GPL-2.0
#include "record/vdso.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/process_memory.h"
#include "symbols/file_names.h"

#define MAX_VDSO_SIZE (1U << 20)
#define LOAD_ADDRESS 0x100000

static int copy_from_process(const struct space *space, u32 pid, u32 id)
{
	for (u32 i = 0; space && i < space->count; i++) {
		const struct stackwell_mapping *mapping = &space->mappings[i];
		size_t size = MIN(mapping->end - mapping->start, MAX_VDSO_SIZE);
		AUTO_FREE void *bytes = NULL;

		if (mapping->file != id)
			continue;
		bytes = xmalloc(size);
		if (!process_memory_read(pid, mapping->start, bytes, size))
			return -1;
		return file_of_bytes(bytes, size);
	}
	return -1;
}

/* A 32-bit program of nothing but its headers. */
static int empty_program(void)
{
#ifdef __aarch64__
	const Elf32_Ehdr machine = { .e_machine = EM_ARM, .e_flags = EF_ARM_EABI_VER5 };
#else
	const Elf32_Ehdr machine = { .e_machine = EM_386 };
#endif
	const struct {
		Elf32_Ehdr file;
		Elf32_Phdr segment;
	} program = {
		.file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_EXEC,
			  .e_machine = machine.e_machine,
			  .e_flags = machine.e_flags,
			  .e_entry = LOAD_ADDRESS,
			  .e_phoff = sizeof(Elf32_Ehdr),
			  .e_phentsize = sizeof(Elf32_Phdr),
			  .e_phnum = 1 },
		.segment = { .p_type = PT_LOAD,
			     .p_vaddr = LOAD_ADDRESS,
			     .p_filesz = sizeof(program),
			     .p_memsz = sizeof(program),
			     .p_flags = PF_R },
	};

	return file_of_bytes(&program, sizeof(program));
}

/* The process is traced, so it stops before its first instruction, and never runs one. */
static int copy_from_new_process(struct spaces *spaces, u32 id)
{
	AUTO_CLOSE int program = empty_program();
	int status, fd = -1;
	pid_t pid = program < 0 ? -1 : fork();

	if (!pid) {
		if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && !ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			fexecve(program, (char *[]){ "stackwell-vdso", NULL }, (char *[]){ NULL });
		_exit(EXIT_FAILURE);
	}
	if (pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && WIFSTOPPED(status)) {
		fd = copy_from_process(spaces_snapshot(spaces, pid), pid, id);
		kill(pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	}
	return fd;
}

/* Our own vDSO serves every process but those of the other word size, which may be gone by now. */
int vdso_copy(const struct sampler *sampler, u32 id, const struct origin *origin)
{
	struct spaces spaces = { .sampler = sampler };
	int fd;

	if (sizeof(void *) == 4 ||
	    (origin->isa != STACKWELL_ISA_I386 && origin->isa != STACKWELL_ISA_ARM))
		return open_own_vdso();
	fd = copy_from_process(spaces_get(&spaces, origin->space_id), origin->pid, id);
	if (fd < 0)
		fd = copy_from_new_process(&spaces, id);
	spaces_forget(&spaces);
	return fd;
}
