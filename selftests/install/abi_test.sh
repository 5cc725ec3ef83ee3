#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The libraries and headers keep to their records in abi/, and the check tells breaks from additions.
set -u
. "$(dirname "$0")/common.sh"

abi=$source_root/scripts/abi

the_records_hold() {
	cd "$source_root"
	"$abi" check abi include "$build/lib/libperfloom.so" "$build/lib/libperfloom-control.so"
}

# build_toy SED-SCRIPT: a small library, with that edit to its header and its source.
build_toy() {
	mkdir -p include/perfloom lib
	sed "$1" >include/perfloom/toy.h <<-'END'
		#include <linux/ioctl.h>
		#include <stddef.h>
		struct perfloom_handle;
		struct perfloom_options { size_t size; long depth; };
		struct perfloom_point { long x; };
		struct perfloom_request { int id; int flags; long reserved[2]; };
		enum perfloom_mode { PERFLOOM_DROP, PERFLOOM_WAIT };
		#define PERFLOOM_IOC_ASK _IOW(0xbf, 1, struct perfloom_request)
	END
	sed "$1" >lib/toy.h <<-'END'
		struct perfloom_handle { int secret; };
	END
	sed "$1" >lib/toy.c <<-'END'
		#include <perfloom/toy.h>
		#include "toy.h"
		void perfloom_open(struct perfloom_options *options, struct perfloom_point *point) {}
		void perfloom_close(struct perfloom_handle *handle, int how) {}
	END
	cc -g -shared -fPIC -Iinclude -o libtoy.so lib/toy.c
}

a_toy_is_recorded() {
	build_toy ''
	mkdir records
	"$abi" update records include libtoy.so
}

# passes WHAT SED-SCRIPT
passes() {
	build_toy "$2"
	"$abi" check records include libtoy.so
}

# fails WHAT SED-SCRIPT NAME-IN-THE-REPORT
fails() {
	build_toy "$2"
	if "$abi" check records include libtoy.so >report 2>&1; then
		false
	fi
	grep "$3" report
}

check the_records_hold
check a_toy_is_recorded
check passes 'a new function' 's/^void perfloom_close/void perfloom_new(void) {} &/'
check passes 'a new option' 's/long depth;/& long width;/'
check passes 'a new enumerator' 's/PERFLOOM_WAIT/&, PERFLOOM_SPILL/'
check passes 'reserved room put to use' 's/long reserved.2./long time; long reserved[1]/'
check passes 'a private change' 's/int secret;/long more; &/'
check fails 'a removed function' '/perfloom_close/d' perfloom_close
check fails 'a changed parameter' 's/int how/long how/' perfloom_close
check fails 'an option in the middle' 's/long depth;/long width; &/' depth
check fails 'a changed option and a new one' 's/long depth;/double depth; long width;/' depth
check fails 'an option before padding' 's/long depth;/& int width;/' padding
check fails 'growth without a size' 's/long x;/& long y;/' perfloom_point
check fails 'a moved enumerator' 's/PERFLOOM_WAIT/PERFLOOM_SPILL, &/' PERFLOOM_WAIT
check fails 'swapped members' 's/int id; int flags;/int flags; int id;/' perfloom_request.id
check fails 'a larger request' 's/reserved.2./reserved[3]/' PERFLOOM_IOC_ASK
check fails 'another ioctl number' 's/0xbf, 1/0xbf, 2/' PERFLOOM_IOC_ASK
finish
