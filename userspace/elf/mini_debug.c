// SPDX-License-Identifier: GPL-2.0
#include "elf/mini_debug.h"

#include <lzma.h>

#define MAX_IMAGE_SIZE (256U << 20)
#define MAX_DECODER_MEMORY (128U << 20)

static bool decompress(struct mini_debug *mini, const Elf_Data *data)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);

	stream.next_in = data->d_buf;
	stream.avail_in = data->d_size;
	while (status == LZMA_OK && mini->image.count < MAX_IMAGE_SIZE) {
		vector_reserve(&mini->image, mini->image.count + (1U << 16));
		stream.next_out = (u8 *)mini->image.items + mini->image.count;
		stream.avail_out = mini->image.capacity - mini->image.count;
		status = lzma_code(&stream, LZMA_FINISH);
		mini->image.count = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

bool mini_debug_open(struct mini_debug *mini, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(elf, ".gnu_debugdata", &header);
	Elf_Data *data = elf_file_data(section);

	*mini = (struct mini_debug){ 0 };
	if (data && decompress(mini, data))
		mini->elf = elf_memory(mini->image.items, mini->image.count);
	return !section || elf_kind(mini->elf) == ELF_K_ELF;
}

void mini_debug_close(struct mini_debug *mini)
{
	elf_end(mini->elf);
	vector_free(&mini->image);
}
