// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "formats/format.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pl_format *format = pl_format_find("lackey", PL_FORMAT_READ);
	int fd = open("/dev/null", O_WRONLY | O_CLOEXEC), error;
	struct perfloom_writer *writer;
	struct pl_input *input;

	format->sniff((const char *)data, size);
	FUZZ_CHECK(!pl_input_open_memory(data, size, &input));
	FUZZ_CHECK(!perfloom_writer_open_fd(fd, NULL, &writer));
	error = pl_format_import(format, input, writer);
	FUZZ_CHECK(!error || error == -EBADMSG);
	FUZZ_CHECK(!perfloom_writer_close(writer));
	pl_input_close(input);
	close(fd);
	return 0;
}

void fuzz_make_seeds(void)
{
	g_autoptr(GString) log = g_string_new("==7== Lackey\n==7== Command: a b\n==7== \n");

	/* The longer seed reaches the parser of clean lines, which leaves a file's end alone. */
	for (int i = 0; i < 80; i++) {
		g_string_append_printf(
			log, "I  %08x,5\n S 1fff000d08,8\r\ntext M 00001000,16\n\n L 1,1\n", i);
		if (i == 0 || i == 79)
			fuzz_add_seed(log->str, log->len);
	}
}
