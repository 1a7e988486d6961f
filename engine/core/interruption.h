#pragma once

#include <cstdint>
#include <functional>

namespace ty {

/// While one lives, long work on its thread calls `check` about ten times a second, at points where it can
/// stop. `check` stops the work by throwing anything but an Error.
class InterruptionScope {
public:
    /// `check` must outlive the scope. An empty one shields the work from the scopes around this one.
    explicit InterruptionScope(const std::function<void()>& check);
    InterruptionScope(const InterruptionScope&) = delete;
    InterruptionScope& operator=(const InterruptionScope&) = delete;
    ~InterruptionScope();

    /// Null if nothing can interrupt this thread.
    static InterruptionScope* current();

    /// Costs a few nanoseconds unless a check is due.
    void poll();

private:
    const std::function<void()>& check_;
    InterruptionScope* outer_;
    std::int64_t dueMs_;
};

void pollInterruption();

} // namespace ty
