// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The same text as a list of counters, and as a GPU driver's fdinfo. */
#include <string.h>

#include "counters/drm_client.h"
#include "counters/source.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, MIN(size, 1000));
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	static struct perfloom_source *source;
	struct pl_drm_client client;

	if (!source)
		FUZZ_CHECK(!perfloom_source_open("perf", NULL, &source));
	if (!pl_find_counters(source, text, numbers))
		FUZZ_CHECK(numbers->len);
	for (size_t i = 0; i < numbers->len; i++)
		FUZZ_CHECK(!pl_check_counter(source, g_array_index(numbers, uint32_t, i)));
	if (pl_drm_client_parse(text, &client))
		FUZZ_CHECK(strnlen(client.identity, sizeof(client.identity)) <
			   sizeof(client.identity));
	return 0;
}

void fuzz_make_seeds(void)
{
	static const char *const seeds[] = {
		"cycles:u,r01c2, page-*,software/config=0x2,config1=1/k",
		"drm-driver:\txe\ndrm-client-id:\t3\ndrm-resident-vram0:\t12 KiB\n"
		"drm-cycles-rcs:\t5\ndrm-total-cycles-rcs:\t9\ndrm-engine-capacity-rcs:\t2\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++)
		fuzz_add_seed(seeds[i], strlen(seeds[i]));
}
