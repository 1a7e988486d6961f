#pragma once

#include "engine/core/text.h"

#include <map>
#include <set>

/// Makes Python's identifiers from any bytes. They hold only ASCII letters, digits and underscores, start
/// with a letter, and are no keyword.
namespace ty::pytorch {

/// For an attribute of a module. It keeps its case, and hides nothing that nn.Module has.
std::string identifierFor(std::string_view text, std::string_view fallback = "layer");

/// In snake case, and hiding no name that the code uses.
std::string variableNameFor(std::string_view text, std::string_view fallback = "x");

/// In camel case, and hiding no name that the code uses.
std::string classNameFor(std::string_view text);

/// The position in a list of modules that a part of a path stands for.
std::optional<int> positionNamedBy(std::string_view name);

inline Texts parentOf(const Texts& path) { return {path.begin(), path.end() - (path.empty() ? 0 : 1)}; }

inline Texts childOf(Texts path, std::string name) {
    path.push_back(std::move(name));
    return path;
}

bool isWithin(const Texts& path, const Texts& scope);
Texts commonScope(const Texts& a, const Texts& b);

/// Hands out the paths of modules, each part of which is an identifier or a position.
class ModulePaths {
public:
    /// Equal paths get the same result, and others never do, however alike they are once they are cleaned.
    Texts cleaned(const Texts& path);

    /// A new path in a cleaned scope.
    Texts unused(const Texts& scope, std::string_view wanted);

private:
    std::map<std::pair<Texts, std::string>, Texts> known_;
    std::set<Texts> taken_;
};

} // namespace ty::pytorch
