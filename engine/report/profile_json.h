#pragma once

#include "engine/profile/profile_report.h"

namespace ty {

/// The form that docs/commands.md promises to scripts.
std::string toJson(const ProfileReport& report);

} // namespace ty
