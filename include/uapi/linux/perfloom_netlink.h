/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The generic netlink family of perfloom.ko, which lists sessions and tells of changes. */
#ifndef _UAPI_LINUX_PERFLOOM_NETLINK_H
#define _UAPI_LINUX_PERFLOOM_NETLINK_H

#define PERFLOOM_GENL_NAME "perfloom"
#define PERFLOOM_GENL_VERSION 1
#define PERFLOOM_GENL_GROUP "changes"

enum {
	PERFLOOM_CMD_UNSPEC,
	PERFLOOM_CMD_GET_SESSION, /* a dump of those that the caller may see; takes no attribute */
	PERFLOOM_CMD_CHANGED, /* to the group; has no attribute, since anyone can listen */
};

enum {
	PERFLOOM_ATTR_UNSPEC,
	PERFLOOM_ATTR_PAD,
	PERFLOOM_ATTR_NAME, /* string; absent if the session is anonymous */
	/* The rest are unsigned, of 32 bits unless they say otherwise. */
	PERFLOOM_ATTR_ID, /* 64 */
	PERFLOOM_ATTR_OWNER, /* a user id */
	PERFLOOM_ATTR_FLAGS, /* PERFLOOM_SESSION_* */
	PERFLOOM_ATTR_MODE, /* PERFLOOM_MODE_* */
	PERFLOOM_ATTR_AGE_NS, /* 64 */
	PERFLOOM_ATTR_CONSUMERS, /* 0 or 1 */
	PERFLOOM_ATTR_WATCHERS, /* descriptors that have asked for a held capture */
	PERFLOOM_ATTR_PROCESSES, /* that have mapped a domain */
	PERFLOOM_ATTR_DOMAINS,
	PERFLOOM_ATTR_MEMORY, /* 64: bytes, with those of held captures */
	PERFLOOM_ATTR_USER_RING_SIZE,
	PERFLOOM_ATTR_USER_FILL, /* the unread bytes of the fullest ring */
	PERFLOOM_ATTR_KERNEL_RING_SIZE,
	PERFLOOM_ATTR_KERNEL_FILL,
	PERFLOOM_ATTR_WRITTEN, /* 64: bytes, in all rings */
	PERFLOOM_ATTR_LOST, /* 64: records; those that were overwritten are not among them */
	PERFLOOM_ATTR_TRIGGER_KINDS, /* as in struct perfloom_arm */
	PERFLOOM_ATTR_CAPTURES, /* held now */
	PERFLOOM_ATTR_TRIGGERED, /* 64: captures that triggers have made */
	PERFLOOM_ATTR_HELD_BACK, /* 64: triggers that came too soon after another */
	PERFLOOM_ATTR_CAPTURES_LOST, /* 64: pushed out by later ones, or never made for want of room */

	__PERFLOOM_ATTR_END,
	PERFLOOM_ATTR_MAX = __PERFLOOM_ATTR_END - 1
};

#endif
