// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pipeline statistics, on Mesa's llvmpipe. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <errno.h>
#include <kselftest_harness.h>

#include "counting.h"

#define SIDE 64

static bool make_context(void)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_BIT, EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE };
	EGLDisplay display;
	EGLSurface surface;
	EGLConfig config;
	EGLint count;

	setenv("LIBGL_ALWAYS_SOFTWARE", "1", 1);
	setenv("GALLIUM_DRIVER", "llvmpipe", 1);
	setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
	display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
	if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API) ||
	    !eglChooseConfig(display, wanted, &config, 1, &count) || !count)
		return false;
	surface = eglCreatePbufferSurface(display, config, size);
	return eglMakeCurrent(display, surface, surface,
			      eglCreateContext(display, config, EGL_NO_CONTEXT, NULL));
}

static void cover_the_surface(void)
{
	static const float corners[] = { -1, -1, 1, -1, 1, 1, -1, -1, 1, 1, -1, 1 };

	glEnableClientState(GL_VERTEX_ARRAY);
	glVertexPointer(2, GL_FLOAT, 0, corners);
	glDrawArrays(GL_TRIANGLES, 0, 6);
}

static struct counting begin(const char *names)
{
	return counting_begin(open_source(NULL, NULL), PERFLOOM_MONITOR_THREAD, names);
}

TEST(draws_are_counted_exactly)
{
	struct counting counting, nested;
	struct perfloom_source *source;

	EXPECT_EQ(-ENODEV, perfloom_source_open("opengl", NULL, &source));
	ASSERT_TRUE(make_context());
	cover_the_surface();
	counting = begin("gl.vertices,gl.primitives,gl.samples-passed,gl.time,task-clock");
	for (int i = 0; i < 10; i++)
		cover_the_surface();

	nested = begin("gl.vertices,gl.clipper-input");
	cover_the_surface();
	counting_end(&nested);
	EXPECT_UNKNOWN(NOT_COUNTED, nested.values[0]);
	EXPECT_VALUE(2, nested.values[1]);

	counting_end(&counting);
	EXPECT_VALUE(11 * 6, counting.values[0]);
	EXPECT_VALUE(11 * 2, counting.values[1]);
	EXPECT_VALUE(11 * SIDE * SIDE, counting.values[2]);
	EXPECT_TRUE(counting.values[3].value > 0 && counting.values[3].value < 60e9);
	EXPECT_GT(counting.values[4].count, 0);
	EXPECT_EQ(GL_NO_ERROR, glGetError());
}

TEST_HARNESS_MAIN
