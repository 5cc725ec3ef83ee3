/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Importing and exporting Unreal traces in memory, and seeing what came of it. */
#ifndef SELFTESTS_UTRACE_CHECK_H
#define SELFTESTS_UTRACE_CHECK_H

#include <glib.h>

#include <perfloom/field.h>
#include <perfloom/reader.h>

/* A descriptor of a file that holds @size bytes of @data, at its start. */
int utrace_file_of(const void *data, size_t size);
int utrace_import_bytes(const void *data, size_t size, struct perfloom_trace **trace);
/* @format is "utrace" or "utrace-v3". Returns NULL on failure. @omitted may be NULL. */
GByteArray *utrace_export_bytes(struct perfloom_trace *trace, const char *format, char **omitted);

typedef void (*utrace_entry_fn)(const struct perfloom_schema *schema,
				const struct perfloom_entry *entry, uint64_t time_ns, void *data);
/* A stream that is not there has no entries. */
void utrace_each_entry(struct perfloom_trace *trace, const char *stream, utrace_entry_fn visit,
		       void *data);
void utrace_append_field(GString *text, const struct perfloom_field *field,
			 const struct perfloom_entry *entry);
/*
 * "TIME VALUE...; " for each record, with the values of the space-separated @fields and without
 * empty ones. Valid until the next call.
 */
const char *utrace_records(struct perfloom_trace *trace, const char *stream, const char *fields);

/* The first rule for writers that @file breaks, or NULL. */
const char *utrace_broken_rule(const GByteArray *file);

#endif
