// SPDX-License-Identifier: GPL-2.0
#include "base/protobuf.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

#define WIRE_TYPE_BITS 3

static void put_tag(struct buffer *message, u32 field, enum wire_type type)
{
	put_varint(message, field << WIRE_TYPE_BITS | type);
}

void proto_put_chosen_number(struct buffer *message, u32 field, u64 value)
{
	put_tag(message, field, WIRE_VARINT);
	put_varint(message, value);
}

void proto_put_number(struct buffer *message, u32 field, u64 value)
{
	if (value)
		proto_put_chosen_number(message, field, value);
}

void proto_put_fixed64(struct buffer *message, u32 field, u64 value)
{
	put_tag(message, field, WIRE_FIXED64);
	put_bytes(message, &(u64){ htole64(value) }, sizeof(value));
}

void proto_put_bytes(struct buffer *message, u32 field, const void *bytes, size_t size)
{
	put_tag(message, field, WIRE_BYTES);
	put_varint(message, size);
	put_bytes(message, bytes, size);
}

void proto_put_string(struct buffer *message, u32 field, const char *string)
{
	proto_put_bytes(message, field, string, strlen(string));
}

void proto_put_message(struct buffer *message, u32 field, struct buffer *inner)
{
	proto_put_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}

void proto_put_table(struct buffer *message, u32 field, const struct intern_set *table)
{
	for (size_t i = 0; i < table->strings.count; i++)
		proto_put_bytes(message, field, table->strings.items[i].bytes,
				table->strings.items[i].size);
}

/* Of the value at @message, which is moved past the length where there is one. */
static u64 value_size(struct cursor *message, enum wire_type type)
{
	struct cursor ahead = *message;

	switch (type) {
	case WIRE_VARINT:
		cursor_leb128(&ahead, false);
		return ahead.at - message->at;
	case WIRE_FIXED64:
		return sizeof(u64);
	case WIRE_FIXED32:
		return sizeof(u32);
	case WIRE_BYTES:
		return cursor_leb128(message, false);
	}
	message->failed = true;
	return 0;
}

struct cursor proto_find(struct cursor message, u32 field)
{
	while (cursor_left(&message)) {
		u64 tag = cursor_leb128(&message, false);
		u64 size = value_size(&message, tag & ((1 << WIRE_TYPE_BITS) - 1));

		if (message.failed || size > cursor_left(&message))
			break;
		if (tag >> WIRE_TYPE_BITS == field)
			return cursor_part(&message, message.at, size);
		cursor_seek(&message, message.at + size);
	}
	return (struct cursor){ 0 };
}
