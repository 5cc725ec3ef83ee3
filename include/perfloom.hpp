/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Regions for C++17. PERFLOOM_SCOPE() works too, and is the fastest form for a literal name. */
#ifndef PERFLOOM_HPP
#define PERFLOOM_HPP

#include <string>
#include <string_view>
#include <utility>

#include <perfloom.h>

namespace perfloom
{

/* A region from here to the end of the block, however that is left. */
class [[nodiscard]] scope
{
      public:
	explicit scope(const char *name) noexcept
	{
		perfloom_push(name);
	}

	explicit scope(const std::string &name) noexcept : scope(name.c_str())
	{
	}

	scope(const char *category, const char *name) noexcept
	{
		perfloom_push_in(category, name);
	}

	scope(const scope &) = delete;
	scope &operator=(const scope &) = delete;

	~scope()
	{
		perfloom_pop();
	}
};

/* A region that is started and stopped by hand, in one thread, and nests like any other. */
class region
{
      public:
	region() = default;

	explicit region(std::string name) : name_(std::move(name))
	{
	}

	region(const region &) = delete;
	region &operator=(const region &) = delete;

	~region()
	{
		stop();
	}

	/* For the next start. */
	void set_name(std::string_view name)
	{
		name_ = name;
	}

	const std::string &name() const noexcept
	{
		return name_;
	}

	bool running() const noexcept
	{
		return running_;
	}

	/* Starting one that runs, and stopping one that does not, do nothing. */
	void start() noexcept
	{
		if (!std::exchange(running_, true))
			perfloom_push(name_.c_str());
	}

	void stop() noexcept
	{
		if (std::exchange(running_, false))
			perfloom_pop();
	}

      private:
	std::string name_;
	bool running_ = false;
};

} /* namespace perfloom */

#endif
