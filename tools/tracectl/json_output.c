// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/text.h"
#include "json_output.h"
#include "message.h"

void print_json(struct json_object *root, FILE *out)
{
	g_autoptr(GString) text = g_string_new(NULL);

	pl_json_append(text, root, PL_JSON_INDENTED);
	json_object_put(root);
	progress_clear();
	fprintf(out, "%s\n", text->str);
}
