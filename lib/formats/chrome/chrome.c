// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/chrome/chrome.h"

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

static enum pl_match sniff_chrome(const char *head, size_t size G_GNUC_UNUSED)
{
	const char *first = skip_space(g_str_has_prefix(head, "\xef\xbb\xbf") ? head + 3 : head);
	char second = *first ? *skip_space(first + 1) : 0;

	if (*first == '{' && second == '"')
		return strstr(first, "\"traceEvents\"") ? PL_MATCH_YES : PL_MATCH_MAYBE;
	if (*first == '[' && (second == '{' || second == ']' || !second))
		return strstr(first, "\"ph\"") ? PL_MATCH_YES : PL_MATCH_MAYBE;
	return PL_MATCH_NO;
}

static const struct pl_format chrome_format = {
	.name = "chrome",
	.summary = "Chrome's trace events, as of PyTorch, clang and uftrace",
	.extensions = ".json",
	.sniff = sniff_chrome,
	.import = pl_chrome_import,
	.export = pl_chrome_export,
};

PL_REGISTER_FORMAT(chrome_format)
