#pragma once

#include "engine/core/text.h"

#include <chrono>
#include <sys/types.h>

namespace ty {

/// Runs another program and talks to it through its standard input and output. The destructor kills it. It
/// neither forks this process nor touches its signals, so it is safe inside somebody else's program.
class ChildProcess {
public:
    struct Exit {
        bool wasKilled = false;
        int code = 0;            ///< The signal's number if the child was killed, or else its exit status.
        std::string errorOutput; ///< The last few thousand bytes of its standard error.
    };

    enum class Ties : std::uint8_t {
        Usual, ///< The child shares the terminal's signals, and the descriptors that are left open for it.
        None,  ///< It has a process group of its own, and only its three standard descriptors.
    };

    /// `words` is the command line. The program is looked up on the PATH. Throws Error if it cannot start.
    explicit ChildProcess(Texts words, Ties ties = Ties::Usual);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    /// Writes to the child's input. If the child has exited, the bytes are dropped and read() reports the
    /// end.
    void write(std::string_view bytes) const;
    /// Blocks until the child writes something. Returns an empty string at the end of its output.
    std::string read() const;
    /// Returns whether read() would not block, as soon as that is so or the time is up.
    bool awaitOutput(std::chrono::milliseconds timeout) const;
    /// The code is 0 if this process ignores SIGCHLD, because the system then keeps no status.
    Exit wait();

private:
    pid_t id_ = 0;
    int channel_ = -1;
    int errors_ = -1;
};

} // namespace ty
