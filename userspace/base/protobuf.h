/* SPDX-License-Identifier: GPL-2.0 */
/* The wire format of protocol buffers. A message is built in a buffer, its inner ones first. */
#ifndef BASE_PROTOBUF_H
#define BASE_PROTOBUF_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/intern.h"

/* Leaves out a 0, which is what a reader takes an absent number for. */
void proto_put_number(struct buffer *message, u32 field, u64 value);
/* Writes a 0 too, as a member of a oneof needs. */
void proto_put_chosen_number(struct buffer *message, u32 field, u64 value);
void proto_put_fixed64(struct buffer *message, u32 field, u64 value);
void proto_put_bytes(struct buffer *message, u32 field, const void *bytes, size_t size);
void proto_put_string(struct buffer *message, u32 field, const char *string);
/* @inner is a message, or packed numbers. It is left empty. */
void proto_put_message(struct buffer *message, u32 field, struct buffer *inner);
/* Repeats @field for each string or message in @table. */
void proto_put_table(struct buffer *message, u32 field, const struct intern_set *table);

/* The bytes of a field, or of a number its varint. Empty if it is absent, or the message bad. */
struct cursor proto_find(struct cursor message, u32 field);

#endif
