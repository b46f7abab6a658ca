#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <oneapi/dnnl/dnnl.hpp>
#include <string_view>

// Whether `action` throws a dnnl::error with this status, whose text has `cause` in it.
inline testing::AssertionResult fails_with(dnnl_status_t status, std::string_view cause,
                                           const std::function<void()>& action) {
    try {
        action();
    } catch (const dnnl::error& failure) {
        if (failure.status == status &&
            std::string_view(failure.what()).find(cause) != std::string_view::npos)
            return testing::AssertionSuccess();
        return testing::AssertionFailure() << "failed with "
                                           << "status " << failure.status << ": " << failure.what();
    }
    return testing::AssertionFailure() << "did not fail";
}
