# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh disable=SC2154 # variables are shared with the script that sources this
#
# Assembles a guest's root file system in $root, with libraries from $sysroot.

add_library() (
	[ ! -e "$root/lib/$1" ] && [ ! -e "$root/build/lib/$1" ] || exit 0
	for folder in "lib/$triplet" "usr/lib/$triplet"; do
		if [ -e "$sysroot/$folder/$1" ]; then
			cp -L "$sysroot/$folder/$1" "$root/lib/"
			add_libraries_of "$root/lib/$1"
			exit
		fi
	done
	die "the guest needs $1, which is not in ${sysroot:-/}"
)

# Files other than dynamic ELF need none.
add_libraries_of() {
	for library in $(readelf -d "$@" 2>/dev/null | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u)
	do
		add_library "$library"
	done
}

add_base_system() {
	for folder in bin build/module dev etc lib proc selftests sys tmp usr; do
		mkdir -p "$root/$folder"
	done
	ln -s lib "$root/lib64"
	ln -s bin "$root/sbin"
	ln -s ../bin ../lib "$root/usr/"
	cp "$sysroot/bin/busybox" "$root/bin/"
	ln -s busybox "$root/bin/sh"
	cp "$source_root/selftests/vm/init" "$root/"
	(cd "$source_root/selftests" && cp run run-cases.awk run-summary "$root/selftests/")

	printf '%s:x:%s:%s::/tmp:/bin/sh\n' root 0 0 user1 1000 1000 user2 1001 1001 \
		nobody 65534 65534 >"$root/etc/passwd"
	printf '%s\n' root:x:0: perfloom:x:900:user1,user2 user1:x:1000: user2:x:1001: \
		nogroup:x:65534: >"$root/etc/group"

	# glibc opens this by itself to unwind a thread that exits or is cancelled.
	add_library libgcc_s.so.1
}

# add_build_files BUILD-DIR LIST: the listed files, at the same place under /build.
add_build_files() {
	tar -C "$1" -cf - -T "$2" | tar -C "$root/build" -xf -
	find "$root/build" -name '*_test' -exec "$triplet-strip" --strip-debug {} +
}

# add_debian_module MODULE-TREE NAME: with the modules that it depends on.
add_debian_module() (
	[ ! -e "$modules/$2.ko" ] || exit 0
	file=$(find "$1" -name "$(echo "$2" | tr _- '??').ko*" -print -quit)
	[ -n "$file" ] || die "the kernel of $guest has no module named $2"
	xz -dcf "$file" >"$modules/$2.ko"
	for name in $(tr '\0' '\n' <"$modules/$2.ko" | LC_ALL=C sed -n 's/^depends=//p' | tr , ' ')
	do
		add_debian_module "$1" "$name"
	done
)

# add_modules KERNEL-DIR TEST-MODULE-DIR NAME...: for modprobe, beside perfloom.ko.
add_modules() (
	tree=$(echo "$1"/lib/modules/*)
	modules=$root/lib/modules/${tree##*/}
	mkdir -p "$modules"
	ln "$root/build/module/perfloom.ko" "$modules/"
	find "$2" -name '*.ko' -exec cp -t "$modules" {} +
	shift 2
	for name; do
		add_debian_module "$tree" "$name"
	done
	busybox depmod -b "$root" "${tree##*/}"
)

# pack_initramfs FILE
pack_initramfs() {
	# shellcheck disable=SC2046 # the names hold no spaces
	(cd "$root" && add_libraries_of $(find bin build -type f))
	chmod -R a+rX "$root"
	(cd "$root" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$1"
}
