// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Uses <perfloom.hpp>. */
#include <perfloom.hpp>

int main()
{
	perfloom::region phase("load");

	phase.start();
	phase.start();
	try {
		perfloom::scope file(std::string("file ") + "7");
		throw 1;
	} catch (int) {
		phase.stop();
	}
	phase.stop();
	phase.set_name("run");
	phase.start();
	perfloom::scope draw("gpu", "draw");
	return !phase.running();
}
