// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Whatever can be imported is exported too, and that file must keep the rules for writers. */
#include <errno.h>

#include "formats/utrace/module.h"
#include "fuzz.h"
#include "utrace_capture.h"
#include "utrace_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GByteArray) file = NULL;
	struct perfloom_trace *trace;
	int error;

	if (!pl_utrace_recognise(data, size))
		return 0;
	error = utrace_import_bytes(data, size, &trace);
	if (error) {
		FUZZ_CHECK(error == -EPROTONOSUPPORT || error == -ENODATA || error == -E2BIG);
		return 0;
	}
	file = utrace_export_bytes(trace, "utrace", NULL);
	FUZZ_CHECK(file && !utrace_broken_rule(file));
	perfloom_trace_close(trace);
	return 0;
}

/* Mutations get nowhere inside LZ4 blocks, so one seed of each protocol has none. */
void fuzz_make_seeds(void)
{
	for (uint8_t protocol = 5; protocol <= 7; protocol++) {
		AUTO_CAPTURE encoded = capture_example(protocol);
		AUTO_CAPTURE plain = capture_new(protocol);

		fuzz_add_seed(encoded->file->data, encoded->file->len);
		capture_describe_engine(plain);
		capture_describe(plain, UID_FREE, "Cpu.Load", CAPTURE_AUX,
				 "Path:89 Ids:92 Load:c2 N:11");
		capture_event(plain, 1, UID_NEW_TRACE, "3000000|@0");
		capture_event(plain, 1, UID_THREAD_INFO, "2|Game|1000");
		capture_event(plain, 1, UID_TIMER, "1|Frame");
		capture_event(plain, 1, UID_BOOKMARK_SPEC, "1|%%5s %%.2f %%c");
		capture_put(plain, 2, 0x10 | 10 << 8, 8);
		capture_event(plain, 2, UID_FREE, "map|1,2|0.5|-3");
		capture_put(plain, 2, (protocol < 7 ? 0x18 : 0x12) | 20 << 8, 8);
		capture_batch(plain, 2, UID_BATCH_V3, "@10+1 2 1+3 7 2 1+2 2 1+1 3 9+0");
		capture_event(plain, 2, UID_BOOKMARK, "1|@12|3,0xc1,0x84,0x41,97,0,0,0,192,63,98");
		capture_event(plain, 2, UID_END_THREAD, "@70");
		for (uint16_t stream = 0; stream <= 2; stream++)
			capture_send(plain, stream, 4000);
		fuzz_add_seed(plain->file->data, plain->file->len);
	}
}
