// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/text.h"
#include "formats/perfetto/protobuf.h"

void pl_pb_close_long(GString *out, size_t start)
{
	char length[PL_VARINT_MAX];
	size_t size = (char *)pl_varint_put(length, out->len - start) - length;

	out->str[start - 1] = length[0];
	g_string_insert_len(out, start, length + 1, size - 1);
}

void pl_pb_text(GString *out, unsigned int field, struct perfloom_string text)
{
	g_autofree char *valid = NULL;

	if (!g_utf8_validate_len(text.text, text.length, NULL)) {
		valid = pl_text_valid(text.text, text.length);
		text = (struct perfloom_string){ valid, strlen(valid) };
	}
	pb_key_and_number(out, field, PB_BYTES, text.length);
	g_string_append_len(out, text.text, text.length);
}
