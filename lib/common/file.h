/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Files that have no name, for good or until they are whole. */
#ifndef PL_COMMON_FILE_H
#define PL_COMMON_FILE_H

#include <stdbool.h>
#include <sys/types.h>

/* The descriptor of an unlinked file in $TMPDIR, or a negative errno. */
int pl_temporary_file(void);
int pl_temporary_write(int fd, const void *data, size_t size, off_t offset);

struct pl_new_file {
	int fd;
	char *path; /* NULL if @fd is written in place */
	char *temporary_path; /* NULL while the file has no name */
};

/* What is no regular file, and "-" for standard output, is written in place. */
int pl_new_file_open(struct pl_new_file *file, const char *path);
/* Gives the file its name if @error is 0, and else leaves no trace of it. Returns the outcome. */
int pl_new_file_finish(struct pl_new_file *file, int error);

/* Whether writing to @output would change or replace @input. Either can be "-". */
bool pl_is_same_file(const char *input, const char *output);

#endif
