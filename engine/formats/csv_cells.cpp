#include "engine/formats/csv_cells.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <utility>

namespace ty {
namespace {

class CsvScanner {
public:
    CsvScanner(std::string_view text, char separator, bool isCutShort, std::int64_t line)
        : rest_(text), size_(text.size()), separator_(separator), isCutShort_(isCutShort), line_(line) {}

    CsvPlace place() const { return {line_, size_ - rest_.size()}; }

    bool atEnd() const { return rest_.empty(); }

    /// Returns no cells for a blank row. A row that holds only "" is not blank: it has one empty cell.
    CsvRow takeRow() {
        CsvRow row{line_};
        bool isBlank = true;
        do {
            skipBlanks();
            const bool isQuoted = accept('"');
            row.cells.push_back(isQuoted ? takeQuotedPart() : "");
            std::string_view plain = takePlainPart();
            // A sentence may start with a quotation, and the space after that is part of it.
            const std::string_view core = trimmed(plain);
            plain = isQuoted && !core.empty() ? std::string_view(plain.begin(), core.end()) : core;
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
            if (quote == std::string_view::npos && isCutShort_)
                return part += std::exchange(rest_, {});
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
    std::size_t size_;
    char separator_;
    bool isCutShort_;
    std::int64_t line_;
};

} // namespace

std::int64_t CsvRow::filledCount() const { return std::ssize(cells) - std::ranges::count(cells, ""); }

CsvPlace forEachCsvRow(std::string_view text, char separator, const std::function<bool(CsvRow&)>& visit,
                       bool isCutShort, std::int64_t firstLine) {
    CsvScanner scanner(text, separator, isCutShort, firstLine);
    while (!scanner.atEnd()) {
        const CsvPlace start = scanner.place();
        CsvRow row = scanner.takeRow();
        if (isCutShort && scanner.atEnd())
            return start;
        if (!row.cells.empty() && !visit(row))
            break;
    }
    return scanner.place();
}

} // namespace ty
