#pragma once

#include <map>
#include <string>

namespace ty {

/// Where a model's constants can follow a new size in several ways, and only a run can tell which is right.
/// Places that look alike have one key, and so take the same way.
struct Alternatives {
    std::map<std::string, std::size_t> chosen; ///< Any other takes its first way, the likeliest.
    std::map<std::string, std::size_t> met;    ///< How many ways each has.

    std::size_t choose(const std::string& key, std::size_t count) {
        met[key] = count;
        const auto found = chosen.find(key);
        return found != chosen.end() && found->second < count ? found->second : 0;
    }
};

} // namespace ty
