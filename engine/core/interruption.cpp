#include "engine/core/interruption.h"

#include <ctime>
#include <utility>

namespace ty {
namespace {

constexpr std::int64_t checkIntervalMs = 100;

thread_local InterruptionScope* innermostScope = nullptr;

/// This clock is several times quicker to read than the one that times steps.
std::int64_t coarseNowMs() {
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

} // namespace

InterruptionScope::InterruptionScope(const std::function<void()>& check)
    : check_(check),
      outer_(std::exchange(innermostScope, check ? this : nullptr)),
      dueMs_(coarseNowMs() + checkIntervalMs) {}

InterruptionScope::~InterruptionScope() { innermostScope = outer_; }

InterruptionScope* InterruptionScope::current() { return innermostScope; }

void InterruptionScope::poll() {
    if (const std::int64_t nowMs = coarseNowMs(); nowMs >= dueMs_) {
        dueMs_ = nowMs + checkIntervalMs;
        check_();
    }
}

void pollInterruption() {
    if (innermostScope)
        innermostScope->poll();
}

} // namespace ty
