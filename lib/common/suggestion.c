// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <glib.h>
#include <stdint.h>
#include <string.h>

#include "common/suggestion.h"

#define MAX_SUGGESTED_LENGTH 64

/* Swapping two neighbours counts as one edit. */
static size_t edit_distance(const char *left, size_t rows, const char *right, size_t columns)
{
	uint8_t edits[MAX_SUGGESTED_LENGTH + 1][MAX_SUGGESTED_LENGTH + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			int best = MAX(i, j);

			if (i && j) {
				best = edits[i - 1][j - 1] + (left[i - 1] != right[j - 1]);
				best = MIN(best, MIN(edits[i - 1][j], edits[i][j - 1]) + 1);
			}
			if (i > 1 && j > 1 && left[i - 1] == right[j - 2] &&
			    left[i - 2] == right[j - 1])
				best = MIN(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = best;
		}
	}
	return edits[rows][columns];
}

void pl_suggestion_offer(struct pl_suggestion *suggestion, const char *word)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(word), distance;

	if (!typed_length || MAX(typed_length, length) > MAX_SUGGESTED_LENGTH)
		return;
	if (g_ascii_strncasecmp(word, suggestion->typed, typed_length))
		distance = edit_distance(suggestion->typed, typed_length, word, length);
	else
		distance = 1;
	if (distance > MAX(1, length / 3))
		return;
	if (!suggestion->nearest || distance < suggestion->distance) {
		suggestion->nearest = word;
		suggestion->distance = distance;
	}
}
