#pragma once

#include "engine/profile/profile_report.h"

namespace ty {

/// Makes text safe for a spreadsheet: an apostrophe goes before anything that would start a formula, and a
/// space replaces each control character.
std::string spreadsheetText(std::string_view text);

/// Returns spreadsheetText() as a CSV cell. The cell is always quoted, because a spreadsheet may treat a
/// semicolon as the separator.
std::string textCell(std::string_view text);

/// Returns a header and one row for each step. docs/recordings.md lists the columns.
std::string toCsv(const ProfileReport& report);

} // namespace ty
