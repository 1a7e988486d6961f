#pragma once

#include <charconv>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ty {

using Texts = std::vector<std::string>;

/// Joins what `toText` gives for each item.
template <class Range, class ToText = std::identity>
std::string join(const Range& items, std::string_view separator, const ToText& toText = {}) {
    std::string text;
    std::string_view gap;
    for (const auto& item : items) {
        text.append(gap).append(std::invoke(toText, item));
        gap = separator;
    }
    return text;
}

/// Whether the byte is inside a character of UTF-8, and not its first.
inline bool isContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

std::string_view trimmed(std::string_view text);
std::string lowerCase(std::string_view text);

/// "conv" for "conv12".
std::string withoutNumber(std::string name);

/// Splits at `separator` and trims each part. Blank text has no parts.
std::vector<std::string> split(std::string_view text, char separator);

/// The number that is the whole of `text`, in any locale.
template <class T>
std::optional<T> parseNumber(std::string_view text) {
    T value{};
    const char* end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
    return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// The smallest number from `first` on that is not taken. When many are taken it uses a binary search, which
/// may miss a gap and return a larger free number.
std::int64_t unusedNumber(std::int64_t first, const std::function<bool(std::int64_t)>& isTaken);

/// `wanted`, or else one of wanted_2, wanted_3, … that is not taken.
std::string unusedName(const std::string& wanted, const std::function<bool(const std::string&)>& isTaken);

std::string formatCount(std::int64_t count);                        ///< "18,240"
std::string formatCount(std::int64_t count, std::string_view noun); ///< "1 run", "18,240 runs"
std::string formatDuration(double durationNs);                      ///< "21.0 µs"
std::string formatQuantity(double amount, std::string_view unit);   ///< "3.63 GFLOP"

} // namespace ty
