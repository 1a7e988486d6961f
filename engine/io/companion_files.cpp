#include "engine/io/companion_files.h"

#include "engine/core/text.h"
#include "engine/formats/json.h"

#include <algorithm>
#include <format>

namespace ty {
namespace {

constexpr std::size_t contentHashDigits = 16;

bool isContentName(const Path& name, std::string_view suffix) {
    const std::string hash = name.stem().extension().string();
    return !name.has_parent_path() && name.extension() == suffix && hash.size() == contentHashDigits + 1 &&
           hash.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
}

/// Whether a model in the folder refers to the file. Models are searched as bytes, not parsed, so that a
/// document with a merge conflict keeps its tensors too.
bool isNamedInFolder(const Path& folder, const std::string& name, const CompanionKind& kind) {
    const std::string hashAndSuffix = name.substr(name.size() - kind.suffix.size() - contentHashDigits);
    try {
        return std::ranges::any_of(std::filesystem::directory_iterator(folder), [&](const auto& entry) {
            const bool isModel =
                lowerCase(entry.path().filename().string()).find(kind.modelExtension) != std::string::npos;
            return isModel && entry.is_regular_file() && entry.file_size() > 0 &&
                   extensionOf(entry.path()) != kind.suffix &&
                   readFile(entry.path()).find(hashAndSuffix) != std::string::npos;
        });
    } catch (const std::runtime_error&) {
        return true; // An unreadable model might refer to the file.
    }
}

} // namespace

std::string companionName(const Path& model, const std::vector<std::pair<std::string, Tensor>>& tensors,
                          std::string_view suffix) {
    const std::string listing =
        join(tensors, "\n", [](const auto& entry) { return entry.second.contentHash() + entry.first; });
    return std::format("{}.{}{}", validUtf8(model.stem().string()),
                       hashOf(asBytes(listing)).substr(0, contentHashDigits), suffix);
}

void removeUnlessNamed(const Path& folder, const std::string& name, const CompanionKind& kind) {
    if (std::error_code ignored; isContentName(name, kind.suffix) && !isNamedInFolder(folder, name, kind))
        std::filesystem::remove(folder / name, ignored);
}

} // namespace ty
