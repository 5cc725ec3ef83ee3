/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Printing the json-c objects that common/json.h builds. */
#ifndef TRACECTL_JSON_OUTPUT_H
#define TRACECTL_JSON_OUTPUT_H

#include <stdio.h>

#include "common/json.h"

/* Also frees @root. */
void print_json(struct json_object *root, FILE *out);
void print_json_line(struct json_object *root, FILE *out);

/* A member of the output whose elements may be too many to hold as objects. */
struct json_list {
	const char *key;
	const void *const *items;
	size_t count;
	void (*fill)(struct json_object *element, const void *item);
};

/* Prints the members of @root, which it frees, and then @lists, an element a line. */
void print_json_lists(struct json_object *root, const struct json_list *lists, size_t nr_lists,
		      FILE *out);

#endif
