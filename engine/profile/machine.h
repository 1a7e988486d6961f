#pragma once

#include <string>

namespace ty {

struct Machine {
    std::string cpu;
    std::string isa;
    std::string onednn;
};

/// The one that this process runs on.
Machine describeMachine();

} // namespace ty
