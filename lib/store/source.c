// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "store/source.h"

#define SPOOL_BLOCK (64u << 10)
#define SPOOL_BLOCKS_AT_ONCE 256
#define POLL_INTERVAL_MS 10
/* A file that tee or scp writes has no lock, so only silence says that it is over. */
#define UNLOCKED_PATIENCE_SECONDS 5

int pl_source_open(struct pl_source *source, int fd)
{
	struct stat status;
	int copy, spool;

	if (fstat(fd, &status))
		return pl_system_error("cannot read descriptor %d", fd);
	if (S_ISDIR(status.st_mode))
		return pl_error(-EISDIR, "it is a folder");
	copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (copy < 0)
		return pl_system_error("cannot read descriptor %d", fd);
	if (S_ISREG(status.st_mode)) {
		*source = (struct pl_source){ .fd = copy, .pipe = -1, .size = status.st_size };
		return 0;
	}

	spool = pl_temporary_file();
	if (spool < 0) {
		close(copy);
		return spool;
	}
	*source = (struct pl_source){ .fd = spool, .pipe = copy };
	return 0;
}

void pl_source_close(struct pl_source *source)
{
	close(source->fd);
	if (source->pipe >= 0)
		close(source->pipe);
}

static bool pipe_is_ready(const struct pl_source *source, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = source->pipe, .events = POLLIN }, 1, timeout_ms) > 0;
}

static int spool_pipe(struct pl_source *source)
{
	g_autofree char *block = g_malloc(SPOOL_BLOCK);

	for (int i = 0; i < SPOOL_BLOCKS_AT_ONCE && pipe_is_ready(source, 0); i++) {
		ssize_t size = read(source->pipe, block, SPOOL_BLOCK);

		if (!size)
			return 0;
		if (size < 0 && errno != EINTR && errno != EAGAIN)
			return pl_system_error("cannot read the pipe");
		for (ssize_t done = 0, written; done < size; done += written) {
			written = write(source->fd, block + done, size - done);
			if (written < 0)
				return pl_system_error("cannot copy the pipe to %s",
						       g_get_tmp_dir());
			source->size += written;
		}
	}
	return 1;
}

static bool has_writer(int fd)
{
	struct flock lock = { .l_type = F_RDLCK,
			      .l_whence = SEEK_SET,
			      .l_start = PL_WRITER_LOCK_BYTE,
			      .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

int pl_source_refresh(struct pl_source *source)
{
	struct stat status;
	bool locked;

	if (source->pipe >= 0)
		return spool_pipe(source);

	/* In this order, the size covers all that a writer wrote before it went. */
	locked = has_writer(source->fd);
	if (fstat(source->fd, &status))
		return pl_system_error("cannot read the trace");
	if ((uint64_t)status.st_size < source->size)
		return pl_error(-ESTALE, "the file was overwritten while it was followed");
	source->size = status.st_size;
	source->had_writer |= locked;
	if (source->had_writer)
		return locked;
	return !status.st_size || llabs(time(NULL) - status.st_mtime) <= UNLOCKED_PATIENCE_SECONDS;
}

void pl_source_wait(const struct pl_source *source, int timeout_ms)
{
	if (source->pipe >= 0)
		pipe_is_ready(source, timeout_ms < 0 ? 10 * POLL_INTERVAL_MS : timeout_ms);
	else
		poll(NULL, 0,
		     timeout_ms < 0 ? POLL_INTERVAL_MS : MIN(timeout_ms, POLL_INTERVAL_MS));
}

static bool holds(const struct pl_source *source, uint64_t offset, size_t size)
{
	uint64_t end = source->size;

	return offset <= end && size <= end - offset;
}

int pl_source_read(const struct pl_source *source, uint64_t offset, void *data, size_t size)
{
	if (!holds(source, offset, size))
		return -EBADMSG;
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(source->fd, (char *)data + done, size - done, offset + done);

		if (!got)
			return -EBADMSG;
		if (got < 0 && errno != EINTR)
			return pl_system_error("cannot read the trace");
		done += MAX(got, 0);
	}
	return 0;
}

int pl_source_header(const struct pl_source *source, uint64_t offset,
		     struct pl_chunk_header *header)
{
	int error = pl_source_read(source, offset, header, sizeof(*header));

	return error || pl_chunk_header_ok(header) ? error : -EBADMSG;
}

int pl_source_payload(const struct pl_source *source, uint64_t offset,
		      const struct pl_chunk_header *header, struct pl_buffer *payload)
{
	int error;

	if (!holds(source, offset, pl_chunk_span(header)))
		return -EBADMSG;
	error = pl_source_read(source, offset + sizeof(*header),
			       pl_buffer_need(payload, header->size), header->size);
	return error || pl_chunk_payload_ok(header, payload->data) ? error : -EBADMSG;
}
