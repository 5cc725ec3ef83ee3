// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An exception through two functions. */
namespace game
{
__attribute__((noinline)) static void load(int level)
{
	throw level;
}

__attribute__((noinline)) static void start()
{
	load(1);
}

__attribute__((noinline)) static void recover()
{
}
} /* namespace game */

extern "C" int play()
{
	try {
		game::start();
	} catch (int) {
		game::recover();
	}
	return 0;
}
