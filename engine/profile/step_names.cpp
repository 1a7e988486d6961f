#include "engine/profile/step_names.h"

namespace ty {

std::string keepingLayerNumber(const std::string& title,
                               const std::function<bool(const std::string&)>& fits) {
    constexpr auto none = std::string::npos;
    const std::size_t firstSlash = title.find('/');
    if (firstSlash == none)
        return {};
    const std::size_t start = title.rfind(' ', firstSlash) + 1;
    const std::size_t digit = title.find_first_of("0123456789", start);
    const std::size_t end = title.find_first_of("/ ", digit);
    if (end == none || title[end] != '/' || title.find(' ', start) < end)
        return {};

    // PyTorch repeats a scope's name in the one inside it, as in layer1/layer1.0.
    std::size_t scope = std::max(title.rfind('/', digit) + 1, start);
    const std::string name = title.substr(scope, end - scope);
    if (title.compare(end + 1, name.size() + 1, name + ".") == 0)
        scope = end + 1;
    const std::size_t outer =
        scope > start + 1 && scope <= digit ? std::max(title.rfind('/', scope - 2) + 1, start) : scope;
    const std::size_t number = scope <= digit && digit > scope && title[digit - 1] == '.' ? digit : scope;
    std::string shorter;
    for (const std::size_t from : {start, outer, scope, number}) {
        if (shorter = title.substr(0, start) + title.substr(from); fits(shorter))
            break;
    }
    return shorter;
}

} // namespace ty
