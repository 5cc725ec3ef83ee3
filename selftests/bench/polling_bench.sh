#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# What polling every device source at 100 Hz adds to a recorder. Plain files stand in for a GPU's
# sysfs and a small library for NVML, so the time that a real driver takes to answer is left out.
. selftests/bench/bench.sh

SECONDS_POLLED=10
device=$TMPDIR/sys/class/drm/card0/device

mkdir -p "$device/hwmon/hwmon0" "$device/power"
echo active >"$device/power/runtime_status"
for file in gpu_busy_percent mem_busy_percent mem_info_vram_used mem_info_vram_total \
	mem_info_gtt_used; do
	echo 42 >"$device/$file"
done
for input in temp1 temp2 temp3 power1 energy1 freq1 freq2 in0 fan1; do
	echo 42000 >"$device/hwmon/hwmon0/${input}_input"
done
export PERFLOOM_SYSFS="$TMPDIR/sys"
export PERFLOOM_NVML="$PERFLOOM_BUILD/selftests/counters/nvml_stand_in.so"

recording_seconds() {
	bench_command 2 tracectl record -q -o "$TMPDIR/polled.loom" "$@" sleep $SECONDS_POLLED
	echo "$cpu_seconds"
}

without=$(recording_seconds)
with=$(recording_seconds -e 'card0.*,gpu.*,nvidia0.*,machine.*')
bench_row 'polling all device sources at 100 Hz' '% of a core' \
	"$(bench_calc "100 * ($with - $without) / $SECONDS_POLLED")" '<=1'
