#pragma once

#include "engine/profile/profile_report.h"

namespace ty {

/// Chrome's trace format, which Perfetto opens. The latest and the slowest timed run are a track each, and
/// both start at zero, so that they can be compared.
std::string toChromeTrace(const ProfileReport& report);

} // namespace ty
