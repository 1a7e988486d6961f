#include "engine/formats/csv_cells.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <filesystem>

namespace ty {
namespace {

class CsvScanner {
public:
    CsvScanner(std::string_view text, char separator) : rest_(text), separator_(separator) {}

    bool atEnd() const { return rest_.empty(); }

    /// Returns no cells for a blank row. A row that holds only "" is not blank: it has one empty cell.
    CsvRow takeRow() {
        CsvRow row{line_};
        bool isBlank = true;
        do {
            skipBlanks();
            const bool isQuoted = accept('"');
            row.cells.push_back(isQuoted ? takeQuotedPart() : "");
            const std::string_view plain = trimmed(takePlainPart());
            row.hasTextAfterQuote = row.hasTextAfterQuote || (isQuoted && !plain.empty());
            row.cells.back() += plain;
            isBlank = isBlank && !isQuoted && row.cells.back().empty();
        } while (accept(separator_));
        accept('\r');
        accept('\n');
        ++line_;
        return isBlank ? CsvRow() : row;
    }

private:
    bool accept(char mark) {
        const bool found = rest_.starts_with(mark);
        rest_.remove_prefix(found ? 1 : 0);
        return found;
    }

    void skipBlanks() {
        while (accept(' ') || (separator_ != '\t' && accept('\t'))) {}
    }

    std::string_view takePlainPart() {
        const std::string_view part(rest_.begin(), std::ranges::find_if(rest_, [this](char letter) {
                                        return letter == separator_ || letter == '\r' || letter == '\n';
                                    }));
        rest_.remove_prefix(part.size());
        return part;
    }

    std::string takeQuotedPart() {
        std::string part;
        while (true) {
            const std::size_t quote = rest_.find('"');
            if (quote == std::string_view::npos)
                fail("line {}: a quote is opened and never closed", line_);
            part += rest_.substr(0, quote);
            rest_.remove_prefix(quote + 1);
            if (!accept('"'))
                break;
            part += '"';
        }
        line_ += std::ranges::count(part, '\n');
        return part;
    }

    std::string_view rest_;
    char separator_;
    std::int64_t line_ = 1;
};

} // namespace

void forEachCsvRow(std::string_view text, char separator, const std::function<bool(CsvRow&)>& visit) {
    for (CsvScanner scanner(text, separator); !scanner.atEnd();) {
        if (CsvRow row = scanner.takeRow(); !row.cells.empty() && !visit(row))
            return;
    }
}

} // namespace ty
