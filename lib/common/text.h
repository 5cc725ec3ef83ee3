/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Users' text, which can be any bytes, made fit for where it goes. A @length of -1 means up to the
 * NUL. The caller frees a returned string with g_free(). JSON is in json.h.
 */
#ifndef PL_COMMON_TEXT_H
#define PL_COMMON_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

/* Valid UTF-8: NULs and invalid bytes become U+FFFD. */
char *pl_text_valid(const char *text, ssize_t length);
/* The same, with spaces for its newlines. */
char *pl_text_valid_line(const char *text, ssize_t length);
/* Whether all of @text fits @pattern, in which * and ? are wildcards. */
bool pl_text_matches(const char *pattern, const char *text);

/* Controls, invisible formatting and invalid bytes become \n, \x1b or \u202e. */
void pl_text_append_terminal(GString *out, const char *text, ssize_t length);
char *pl_text_for_terminal(const char *text, ssize_t length);
/* The terminal cells that valid UTF-8 takes. */
size_t pl_text_width(const char *text);
/* Whether a terminal would act on @character, or hide it. */
bool pl_text_is_control(gunichar character);

/* For an element's text or a quoted attribute. */
void pl_text_append_html(GString *out, const char *text, ssize_t length);

/* g_string_append_len() without the call, for output of millions of short pieces. */
static inline void pl_text_append(GString *out, const char *text, size_t length)
{
	if (G_UNLIKELY(out->len + length >= out->allocated_len)) {
		g_string_append_len(out, text, length);
		return;
	}
	memcpy(out->str + out->len, text, length);
	out->len += length;
	out->str[out->len] = '\0';
}

/* Far quicker than printf. */
void pl_text_append_uint(GString *out, uint64_t value);
void pl_text_append_int(GString *out, int64_t value);
/* With no more digits than it takes to read back the same value, whatever the locale. */
void pl_text_append_double(GString *out, double value);
void pl_text_append_float(GString *out, float value);

#endif
