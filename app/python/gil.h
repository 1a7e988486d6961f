#pragma once

#include <nanobind/nanobind.h>
#include <tensoryard.h>
#include <unistd.h>

namespace tensoryard::python {

namespace nb = nanobind;

class GilRelease {
public:
    GilRelease() = default;
    GilRelease(const GilRelease&) = delete;
    GilRelease& operator=(const GilRelease&) = delete;

    ~GilRelease() {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            // Before 3.14, Python ends a daemon thread here if it is shutting down. Unwinding further would
            // abort the process, so the thread waits for the exit, as it does in later versions.
            for (;;)
                ::pause();
        }
    }

private:
    PyThreadState* state_ = PyEval_SaveThread();
};

/// Calls the engine while other Python threads run. Signal handlers run meanwhile too, and so does `check` if
/// it is given. An exception from either stops the call.
template <class Action>
auto withoutGil(const Action& action, nb::handle check = nb::none()) {
    const Interruption interruption([check] {
        const bool getsSignals = ::gettid() == ::getpid();
        if (!getsSignals && check.is_none())
            return;
        const nb::gil_scoped_acquire gil;
        if (PyErr_CheckSignals() != 0)
            throw nb::python_error();
        if (!check.is_none())
            check();
    });
    const GilRelease release;
    return action();
}

/// Wraps a function or method of the library, for nanobind, so that it runs withoutGil().
template <class Result, class... Arguments>
auto released(Result (*function)(Arguments...)) {
    return [function](Arguments... arguments) { return withoutGil([&] { return function(arguments...); }); };
}

template <class Result, class Self, class... Arguments>
auto released(Result (Self::*method)(Arguments...) const) {
    return [method](const Self& self, Arguments... arguments) {
        return withoutGil([&] { return (self.*method)(arguments...); });
    };
}

} // namespace tensoryard::python
