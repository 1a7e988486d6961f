#include "app/commands/terminal.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>
#include <unistd.h>
#include <utility>

namespace ty::app {
namespace {

/// In code points, which UTF-8's continuation bytes do not start.
std::size_t displayWidth(const std::string& text) {
    return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
}

} // namespace

std::string printable(std::string_view text) {
    return join(text, "", [](char letter) {
        const auto byte = static_cast<unsigned char>(letter);
        return byte < ' ' || byte == 0x7f ? std::format("\\x{:02x}", byte) : std::string(1, letter);
    });
}

void printLine(std::string_view text) { std::cout << printable(text) << '\n'; }

void printNotice(std::string_view label, std::string_view text) {
    for (const std::string& line : split(text, '\n'))
        std::cerr << label << ": " << printable(line) << '\n';
}

void showProgress(const std::string& text) {
    static std::string shown;
    std::cout.flush();
    if (::isatty(STDERR_FILENO) != 0 && std::exchange(shown, text) != text)
        std::cerr << "\r\x1b[K" << printable(text) << std::flush;
}

void writeReport(const Path& path, const Json& report) {
    blaming(path.string(),
            [&] { replaceFile(path, {report.dump(2, ' ', false, Json::error_handler_t::replace), "\n"}); });
}

void printTable(std::string_view alignment, std::vector<Texts> rows) {
    std::vector<std::size_t> widths(alignment.size());
    for (Texts& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            row[column] = printable(row[column]);
            widths[column] = std::max(widths[column], displayWidth(row[column]));
        }
    }
    for (const Texts& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - displayWidth(row[column]), ' ');
            line += (alignment[column] == 'r' ? padding + row[column] : row[column] + padding) + "  ";
        }
        printLine(line.substr(0, line.find_last_not_of(' ') + 1));
    }
}

} // namespace ty::app
