// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <perfloom/builtin.h>

#include "common/text.h"
#include "formats/table/open_regions.h"

/* Of all stacks together. Regions that begin beyond it end with no name. */
#define MAX_BYTES (32u << 20)
/* Past this, a stack that is left empty is freed. */
#define ROOMY_BYTES (1u << 20)
#define BYTES_PER_STACK 96

/* In a stack's bytes, this follows the name of each open region. */
struct frame {
	uint64_t start_ns;
	size_t name_length;
};

struct stack {
	GString *bytes;
	uint64_t unkept; /* regions open above those in @bytes */
};

struct pl_open_regions {
	GHashTable *stacks;
	uint32_t last_thread;
	struct stack *last_stack;
	size_t bytes;
};

static void free_stack(void *data)
{
	struct stack *stack = data;

	g_string_free(stack->bytes, true);
	g_free(stack);
}

struct pl_open_regions *pl_open_regions_new(void)
{
	struct pl_open_regions *regions = g_new0(struct pl_open_regions, 1);

	regions->stacks = g_hash_table_new_full(NULL, NULL, NULL, free_stack);
	return regions;
}

void pl_open_regions_free(struct pl_open_regions *regions)
{
	if (regions)
		g_hash_table_unref(regions->stacks);
	g_free(regions);
}

static size_t memory_of(const struct stack *stack)
{
	return BYTES_PER_STACK + stack->bytes->allocated_len;
}

/* NULL if the thread has none, and there is no room for one. */
static struct stack *find_stack(struct pl_open_regions *regions, uint32_t thread)
{
	struct stack *stack = regions->last_stack;

	if (stack && regions->last_thread == thread)
		return stack;
	if (stack && regions->bytes > ROOMY_BYTES && !stack->bytes->len && !stack->unkept) {
		regions->bytes -= memory_of(stack);
		g_hash_table_remove(regions->stacks, GUINT_TO_POINTER(regions->last_thread));
	}
	stack = g_hash_table_lookup(regions->stacks, GUINT_TO_POINTER(thread));
	if (!stack && regions->bytes < MAX_BYTES) {
		stack = g_new0(struct stack, 1);
		stack->bytes = g_string_new(NULL);
		regions->bytes += memory_of(stack);
		g_hash_table_insert(regions->stacks, GUINT_TO_POINTER(thread), stack);
	}
	regions->last_thread = thread;
	regions->last_stack = stack;
	return stack;
}

static void push(struct pl_open_regions *regions, struct stack *stack,
		 const struct perfloom_string *name, uint64_t time_ns)
{
	struct frame frame = { .start_ns = time_ns, .name_length = name->length };
	size_t room = stack->bytes->allocated_len;
	bool grows = stack->bytes->len + name->length + sizeof(frame) >= room;

	if (stack->unkept || (grows && regions->bytes + room + name->length > MAX_BYTES)) {
		stack->unkept++;
		return;
	}
	pl_text_append(stack->bytes, name->text, name->length);
	pl_text_append(stack->bytes, (const char *)&frame, sizeof(frame));
	regions->bytes += stack->bytes->allocated_len - room;
}

static struct pl_ended_region pop(struct stack *stack, uint64_t time_ns)
{
	GString *bytes = stack->bytes;
	struct frame frame;

	if (stack->unkept || !bytes->len) {
		stack->unkept -= !!stack->unkept;
		return (struct pl_ended_region){};
	}
	memcpy(&frame, bytes->str + bytes->len - sizeof(frame), sizeof(frame));
	/* Not g_string_truncate(), whose NUL would land on the name. */
	bytes->len -= frame.name_length + sizeof(frame);
	return (struct pl_ended_region){ bytes->str + bytes->len, frame.name_length,
					 time_ns - frame.start_ns };
}

struct pl_ended_region pl_open_regions_apply(struct pl_open_regions *regions,
					     const struct perfloom_batch *batch, size_t index)
{
	const struct perfloom_region_entry *entry =
		(const struct perfloom_region_entry *)batch->entries + index;
	uint64_t time_ns = batch->times[index];
	struct stack *stack;

	if (!index && (batch->flags & PERFLOOM_BATCH_AFTER_GAP)) {
		g_hash_table_remove_all(regions->stacks);
		*regions = (struct pl_open_regions){ .stacks = regions->stacks };
	}
	stack = find_stack(regions, entry->thread);
	if (!stack)
		return (struct pl_ended_region){};
	for (unsigned int i = 0; i < entry->abandoned && (stack->unkept || stack->bytes->len); i++)
		pop(stack, time_ns);

	if (entry->kind == PERFLOOM_REGION_END)
		return pop(stack, time_ns);
	if (entry->kind == PERFLOOM_REGION_BEGIN)
		push(regions, stack, &batch->strings[entry->name], time_ns);
	return (struct pl_ended_region){};
}
