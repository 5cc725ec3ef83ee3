# SPDX-License-Identifier: GPL-2.0-only OR MIT
LIBRARIES += yajl:libyajl-dev
