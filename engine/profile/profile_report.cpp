#include "engine/profile/profile_report.h"

#include "engine/core/text.h"

#include <format>

namespace ty {

std::string RunConditions::describeMachine() const {
    return std::format("{}, {}, {}, oneDNN {}{}{}", machine.cpu, machine.isa, formatCount(threads, "thread"),
                       machine.onednn, precision == "f32" ? "" : ", in " + precision,
                       without.empty() ? "" : ", without " + join(without, ", "));
}

std::string RunConditions::precisionWarning() const {
    return isPrecisionEmulated
               ? std::format("{} is emulated on {}: the answers show what it does, but the times do not",
                             precision, machine.isa)
               : "";
}

} // namespace ty
