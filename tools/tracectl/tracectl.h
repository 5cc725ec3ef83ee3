/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that a command's file needs. info.c is a short example. */
#ifndef TRACECTL_H
#define TRACECTL_H

#include "command.h"
#include "common/suggestion.h"
#include "json_output.h"
#include "message.h"
#include "output_file.h"
#include "table.h"
#include "trace.h"
#include "units.h"

#endif
