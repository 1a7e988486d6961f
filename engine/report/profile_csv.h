#pragma once

#include "engine/profile/profile_report.h"

namespace ty {

/// Text that a spreadsheet shows as it is: an apostrophe goes before what would start a formula, and a space
/// in place of each control character.
std::string spreadsheetText(std::string_view text);

/// That as a cell. It is always quoted, since a spreadsheet may take a semicolon for the separator.
std::string textCell(std::string_view text);

/// A row for each step, under a header, as docs/commands.md lists them.
std::string toCsv(const ProfileReport& report);

} // namespace ty
