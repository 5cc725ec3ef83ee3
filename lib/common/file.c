// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/error.h"
#include "common/file.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

int pl_temporary_file(void)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "perfloom-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return pl_system_error("cannot make a temporary file in %s", g_get_tmp_dir());
	unlink(path);
	return fd;
}

int pl_temporary_write(int fd, const void *data, size_t size, off_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(fd, (const char *)data + done, size - done, offset + done);

		if (written < 0 && errno != EINTR)
			return pl_system_error("cannot write a temporary file in %s",
					       g_get_tmp_dir());
		done += MAX(written, 0);
	}
	return 0;
}

static char *name_beside(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);

	return g_strdup_printf("%s/.perfloom-%08x%08x", folder, g_random_int(), g_random_int());
}

/* A file with no name vanishes even if we are killed, but some file systems cannot make one. */
static void create_hidden(struct pl_new_file *file)
{
	g_autofree char *folder = g_path_get_dirname(file->path);

	if (!access(OWN_DESCRIPTORS, F_OK))
		file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	if (file->fd >= 0)
		return;
	file->temporary_path = name_beside(file->path);
	file->fd = open(file->temporary_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
}

int pl_new_file_open(struct pl_new_file *file, const char *path)
{
	struct stat status;
	bool exists = !stat(path, &status);
	int error;

	*file = (struct pl_new_file){ .fd = -1 };
	if (g_str_equal(path, "-")) {
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (exists && !S_ISREG(status.st_mode)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else if (!exists || !access(path, W_OK)) {
		/* A symbolic link stays one. */
		file->path = realpath(path, NULL) ?: g_strdup(path);
		create_hidden(file);
		if (exists && file->fd >= 0)
			fchmod(file->fd, status.st_mode & 0777);
	}
	if (file->fd >= 0)
		return 0;

	error = pl_system_error("cannot write %s", path);
	g_free(file->path);
	g_free(file->temporary_path);
	return error;
}

static int link_beside(struct pl_new_file *file)
{
	g_autofree char *descriptor = g_strdup_printf(OWN_DESCRIPTORS "/%d", file->fd);

	file->temporary_path = name_beside(file->path);
	if (linkat(AT_FDCWD, descriptor, AT_FDCWD, file->temporary_path, AT_SYMLINK_FOLLOW))
		return pl_system_error("cannot write %s", file->path);
	return 0;
}

int pl_new_file_finish(struct pl_new_file *file, int error)
{
	if (!error && file->path && !file->temporary_path)
		error = link_beside(file);
	if (close(file->fd) && !error)
		error = pl_system_error("cannot write %s", file->path ?: "the output");
	if (!error && file->path && rename(file->temporary_path, file->path))
		error = pl_system_error("cannot write %s", file->path);
	if (error && file->temporary_path)
		unlink(file->temporary_path);
	g_free(file->path);
	g_free(file->temporary_path);
	return error;
}
