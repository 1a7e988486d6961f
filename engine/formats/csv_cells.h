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
    std::int64_t index = 0;         ///< In a CsvSheet, its place among the rows of data, from 0.

    std::int64_t filledCount() const;
};

/// Where a row starts in a text.
struct CsvPlace {
    std::int64_t line = 1;
    std::size_t offset = 0;
};

/// Calls `visit` for each row that is not blank, until it returns false. Lines may end in any way. As a
/// separator, a space stands for any run of blanks. If the text `isCutShort`, a row that may go on after it
/// is left out. Returns where the first row starts that was not visited.
CsvPlace forEachCsvRow(std::string_view text, char separator, const std::function<bool(CsvRow&)>& visit,
                       bool isCutShort = false, std::int64_t firstLine = 1);

} // namespace ty
