/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The two character devices. */
#ifndef PL_DEVICES_H
#define PL_DEVICES_H

#include <linux/miscdevice.h>
#include <linux/string.h>
#include <linux/uaccess.h>

extern struct miscdevice pl_control_device;
extern struct miscdevice pl_emit_device;

#define pl_is_zero(member) (!memchr_inv(&(member), 0, sizeof(member)))
#define pl_copy_out(to, answer) (copy_to_user(to, answer, sizeof(*(answer))) ? -EFAULT : 0)

#endif
