#include "engine/core/text.h"

#include <array>
#include <format>
#include <numeric>
#include <utility>

namespace ty {
namespace {

/// Three significant digits, with the prefix that keeps the number under 1000.
template <std::size_t Count>
std::string withPrefix(double amount, const std::array<const char*, Count>& prefixes, std::string_view unit) {
    std::size_t step = 0;
    for (; amount >= 999.5 && step + 1 < Count; ++step)
        amount /= 1000;
    const int decimals = step == 0 ? 0 : int{amount < 99.95} + int{amount < 9.995};
    return std::format("{:.{}f} {}{}", amount, decimals, prefixes[step], unit);
}

} // namespace

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    return first == std::string_view::npos ? ""
                                           : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lowerCase(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

std::string withoutNumber(std::string name) {
    name.erase(name.find_last_not_of("0123456789") + 1);
    return name;
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    if (trimmed(text).empty())
        return parts;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        parts.emplace_back(trimmed(text.substr(start, end - start)));
        start = end + 1;
    }
    return parts;
}

std::int64_t unusedNumber(std::int64_t first, const std::function<bool(std::int64_t)>& isTaken) {
    constexpr std::int64_t triedOneByOne = 64;
    std::int64_t taken = first - 1;
    std::int64_t unused = first;
    while (isTaken(unused))
        taken = std::exchange(unused, unused < triedOneByOne ? unused + 1 : 2 * unused);
    while (unused - taken > 1) {
        const std::int64_t middle = std::midpoint(taken, unused);
        (isTaken(middle) ? taken : unused) = middle;
    }
    return unused;
}

std::string unusedName(const std::string& wanted, const std::function<bool(const std::string&)>& isTaken) {
    const auto nameAt = [&](std::int64_t number) {
        return number == 1 ? wanted : std::format("{}_{}", wanted, number);
    };
    return nameAt(unusedNumber(1, [&](std::int64_t number) { return isTaken(nameAt(number)); }));
}

std::string formatCount(std::int64_t count) {
    std::string digits = std::to_string(count);
    for (std::ptrdiff_t at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3)
        digits.insert(static_cast<std::size_t>(at), 1, ',');
    return digits;
}

std::string formatCount(std::int64_t count, std::string_view noun) {
    return std::format("{} {}{}", formatCount(count), noun, count == 1 ? "" : "s");
}

std::string formatDuration(double durationNs) {
    return withPrefix(durationNs, std::array{"n", "µ", "m", ""}, "s");
}

std::string formatQuantity(double amount, std::string_view unit) {
    return withPrefix(amount, std::array{"", "k", "M", "G", "T"}, unit);
}

} // namespace ty
