// C++20 helpers for writing a plugin. They are header-only and sit on the C ABI of <plugdnn/plugin.h>.
#pragma once

#include <plugdnn/sdk/kernel.hpp>
#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/planner.hpp>
#include <plugdnn/sdk/plugin.hpp>
