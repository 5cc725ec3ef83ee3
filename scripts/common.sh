# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh
#
# Shared by the scripts that build, download and test.

# A script in another folder sets this first.
: "${source_root:=$(realpath "$(dirname "$0")/..")}"
cache=${PERFLOOM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfloom}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# cached NAME COMMAND...: makes sure that $cache/NAME exists. COMMAND fills an empty folder, its
# working directory, which gets its name only once it is whole.
cached() (
	entry=$cache/$1
	shift
	[ ! -d "$entry" ] || exit 0
	mkdir -p "$cache"
	exec 9>"$entry.lock"
	flock 9
	[ ! -d "$entry" ] || exit 0

	rm -rf "$entry.partial"
	mkdir "$entry.partial"
	cd "$entry.partial" || exit
	"$@" >&2
	mv "$entry.partial" "$entry"
)

# private_apt ARCH PROGRAM ARGUMENT...: apt with the machine's sources but a state of its own, in
# which nothing is installed. It needs no privileges and changes nothing outside the cache.
private_apt() (
	arch=$1 program=$2 state=$cache/apt-$1
	shift 2
	"$program" -o APT::Architecture="$arch" \
		-o APT::Architectures="$arch" -o Dir::State::Lists="$state/lists" \
		-o Dir::Cache="$state" -o Dir::Cache::pkgcache=pkgcache.bin \
		-o Dir::State::status=/dev/null -o APT::Sandbox::User="$(id -un)" "$@"
)

# update_package_lists ARCH: at most once an hour, as lists go stale when the archive moves on.
update_package_lists() (
	state=$cache/apt-$1
	command -v apt-get >/dev/null || die "needs apt-get to download Debian packages"
	mkdir -p "$state/lists/partial"
	exec 8>"$state.lock"
	flock 8
	[ -z "$(find "$state" -maxdepth 1 -name updated -mmin -60)" ] || exit 0

	echo '#clear APT::Update::Post-Invoke-Success;' >"$state/update.conf"
	private_apt "$1" apt-get -c "$state/update.conf" -qq update
	touch "$state/updated"
)

# unpack_packages ARCH PACKAGE...: into the working directory.
unpack_packages() (
	arch=$1
	shift
	private_apt "$arch" apt-get -qq download "$@"
	for package in ./*.deb; do
		dpkg-deb -x "$package" .
		rm "$package"
	done
)

# Uses every CPU, unless a make above has been told how many to use.
parallel_make() {
	case " ${MAKEFLAGS:-}" in
	*" -j"*) make "$@" ;;
	*) make -j"$(nproc)" "$@" ;;
	esac
}

# kbuild KERNEL-BUILD-DIR MODULE-DIR [ARGUMENT...]
#
# O= and the flags for user space mean other things to kbuild. Only the job server is passed on.
kbuild() (
	kernel=$1 folder=$2
	shift 2
	MAKEFLAGS=$(printf '%s' "${MAKEFLAGS:-}" | sed 's/\(^\| \)-- .*//')
	export MAKEFLAGS
	unset O CFLAGS LDFLAGS EXTRA_CFLAGS WERROR
	parallel_make --no-print-directory -C "$kernel" M="$folder" "$@" modules
)
