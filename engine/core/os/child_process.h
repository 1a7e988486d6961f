#pragma once

#include "engine/core/text.h"

#include <sys/types.h>

namespace ty {

/// Another program, with whose standard input and output this one talks. It is killed when this object goes.
class ChildProcess {
public:
    struct Exit {
        bool wasKilled = false;
        int code = 0;            ///< The signal's number, or else the exit status.
        std::string errorOutput; ///< Its last few thousand bytes.
    };

    /// The first word is looked for on the PATH. Throws Error if it cannot be started.
    explicit ChildProcess(Texts words);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    /// What a child that has gone cannot take is dropped, and read() then shows that it has.
    void write(std::string_view bytes) const;
    /// Waits for some output. Empty at its end.
    std::string read() const;
    Exit wait();

private:
    pid_t id_ = 0;
    int channel_ = -1;
    int errors_ = -1;
};

} // namespace ty
