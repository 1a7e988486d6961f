#pragma once

#include <format>
#include <stdexcept>
#include <utility>

namespace ty {

/// The user's model, data or request is at fault. The message names the cause and is shown as it is.
/// Our own bugs are std::logic_error instead.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(std::format_string<Args...> pattern, Args&&... args) {
    throw Error(std::format(pattern, std::forward<Args>(args)...));
}

/// Calls `action`, and puts `subject` (a file, node or input) in front of any Error that it throws.
template <class Action>
decltype(auto) withErrorContext(std::string_view subject, Action&& action) {
    try {
        return std::forward<Action>(action)();
    } catch (const Error& error) {
        fail("{}: {}", subject, error.what());
    }
}

} // namespace ty
