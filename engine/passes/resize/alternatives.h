#pragma once

#include <map>
#include <string>

namespace ty {

/// Records the choices made where a constant could be adapted to a new size in several ways, and only a run
/// can tell which is right. Choices that look alike share a key, and so are decided alike.
struct Alternatives {
    /// The option to take, by key. The default is option 0, the likeliest.
    std::map<std::string, std::size_t> chosen;
    std::map<std::string, std::size_t> met; ///< The number of options of each key that was encountered.

    std::size_t choose(const std::string& key, std::size_t count) {
        met[key] = count;
        const auto found = chosen.find(key);
        return found != chosen.end() && found->second < count ? found->second : 0;
    }
};

} // namespace ty
