/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The values of an event's fields. One that is missing (-1) or of another kind is 0 or empty. */
#ifndef PL_UTRACE_VALUES_H
#define PL_UTRACE_VALUES_H

#include "events.h"

/* Names, and the text of bookmarks, are cut to this many bytes. */
#define UTRACE_MAX_NAME 4096
/* The same for a string or an array in a typed stream. */
#define UTRACE_MAX_VALUE (1 << 20)

/* Extends the sign of a field that is declared with one. */
uint64_t pl_utrace_integer(const struct pl_utrace_event *event, int field);
double pl_utrace_real(const struct pl_utrace_event *event, int field);
struct pl_utrace_bytes pl_utrace_array(const struct pl_utrace_event *event, int field);
/* Replaces @text with a string as UTF-8, or with any other array in the form "[1,2]". */
void pl_utrace_text(const struct pl_utrace_event *event, int field, GString *text);

/* Appends characters of @width bytes each. Lone surrogates become U+FFFD. */
void pl_utrace_append_text(GString *text, struct pl_utrace_bytes characters, unsigned int width);
/* Cuts @text to at most @limit bytes, between characters. */
void pl_utrace_shorten(GString *text, size_t limit);

/* Replaces @text with what printf() would make of @format and a bookmark's packed @arguments. */
void pl_utrace_format(GString *text, const char *format, struct pl_utrace_bytes arguments);

#endif
