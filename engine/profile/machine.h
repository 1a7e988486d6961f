#pragma once

#include <string>

namespace ty {

struct Machine {
    std::string cpu;
    std::string isa;
    std::string onednn;
};

/// Describes the machine that this process runs on.
Machine describeMachine();

} // namespace ty
