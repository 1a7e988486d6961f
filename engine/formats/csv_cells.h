#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// Splits CSV text into cells, without interpreting them. Throws Error.
namespace ty {

struct CsvRow {
    std::int64_t line = 0;          ///< The line on which the row starts, counted from 1.
    std::vector<std::string> cells; ///< Unquoted, and without blanks outside the quotes.
    bool hasTextAfterQuote = false; ///< Text after a closing quote suggests that the separator is wrong.
};

/// Calls `visit` for each row that is not blank, until it returns false. Lines may end in any way. As a
/// separator, a space stands for any run of blanks.
void forEachCsvRow(std::string_view text, char separator, const std::function<bool(CsvRow&)>& visit);

} // namespace ty
