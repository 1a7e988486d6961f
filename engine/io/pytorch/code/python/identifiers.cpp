#include "engine/io/pytorch/code/python/identifiers.h"

#include <algorithm>
#include <format>

namespace ty::pytorch {
namespace {

// These keep every line within the formatter's width.
constexpr std::size_t longestAttribute = 36;
constexpr std::size_t longestVariable = 22;
constexpr std::size_t longestClass = 36;

/// A list is filled up to its last position, so a larger number is taken for a name.
constexpr int lastPosition = 999;

constexpr std::string_view pythonKeywords =
    " False None True and as assert async await break class continue def del elif else except finally for "
    "from global if import in is lambda nonlocal not or pass raise return try while with yield ";

constexpr std::string_view moduleAttributes =
    " T_destination add_module apply bfloat16 buffers call_super_init children compile cpu cuda double "
    "dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter get_submodule half "
    "ipu load_state_dict modules mtia named_buffers named_children named_modules named_parameters parameters "
    "requires_grad_ set_extra_state set_submodule share_memory smart_apply state_dict to to_empty train "
    "training type xpu zero_grad ";

/// What the code itself refers to, and the letters that linters take for digits.
constexpr std::string_view namesInCode = " Model Tensor bool enumerate float int itertools l len list max "
                                         "min nn range self sum super torch tuple ";

bool isListedIn(std::string_view words, std::string_view word) {
    return words.find(std::format(" {} ", word)) != std::string_view::npos;
}

bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool isUpper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool isLower(char letter) { return letter >= 'a' && letter <= 'z'; }

/// The runs of letters and digits, joined by underscores.
std::string wordsIn(std::string_view text, std::string_view fallback, std::size_t longest) {
    std::string name;
    for (const char letter : text) {
        if (isDigit(letter) || isUpper(letter) || isLower(letter))
            name += letter;
        else if (!name.empty() && name.back() != '_')
            name += '_';
    }
    if (name.empty() || isDigit(name[0]))
        name = std::format("{}_{}", fallback, name);
    name.resize(std::min(name.size(), longest));
    if (name.back() == '_')
        name.pop_back();
    return name;
}

} // namespace

std::string identifierFor(std::string_view text, std::string_view fallback) {
    const std::string name = wordsIn(text, fallback, longestAttribute);
    const bool isTaken = isListedIn(pythonKeywords, name) || isListedIn(moduleAttributes, name);
    return name.starts_with("register_") ? "my_" + name : isTaken ? name + "_" : name;
}

std::string variableNameFor(std::string_view text, std::string_view fallback) {
    std::string spaced;
    for (const char letter : text) {
        if (isUpper(letter) && !spaced.empty() && isLower(spaced.back()))
            spaced += '_';
        spaced += letter;
    }
    const std::string name = lowerCase(wordsIn(spaced, fallback, longestVariable));
    return isListedIn(pythonKeywords, name) || isListedIn(namesInCode, name) ? name + "_" : name;
}

std::string classNameFor(std::string_view text) {
    std::string name;
    for (std::string word : split(wordsIn(text, "Block", longestClass), '_')) {
        word[0] = isLower(word[0]) ? static_cast<char>(word[0] - 'a' + 'A') : word[0];
        name += word;
    }
    const bool isTaken =
        name.size() == 1 || isListedIn(pythonKeywords, name) || isListedIn(namesInCode, name);
    return isTaken ? name + "Block" : name;
}

std::optional<int> positionNamedBy(std::string_view name) {
    const std::optional<int> position = parseNumber<int>(name);
    return position && *position >= 0 && *position <= lastPosition && std::to_string(*position) == name
               ? position
               : std::nullopt;
}

bool isWithin(const Texts& path, const Texts& scope) {
    return path.size() >= scope.size() && std::equal(scope.begin(), scope.end(), path.begin());
}

Texts commonScope(const Texts& a, const Texts& b) { return {a.begin(), std::ranges::mismatch(a, b).in1}; }

Texts ModulePaths::cleaned(const Texts& path) {
    Texts result;
    for (const std::string& name : path) {
        const auto [entry, isNew] = known_.try_emplace({result, name});
        if (isNew)
            entry->second = positionNamedBy(name) ? childOf(result, name) : unused(result, name);
        result = entry->second;
    }
    return result;
}

Texts ModulePaths::unused(const Texts& scope, std::string_view wanted) {
    std::string name = identifierFor(wanted);
    const auto isTaken = [&](const std::string& other) { return taken_.contains(childOf(scope, other)); };
    if (isTaken(name) && name.back() == '_')
        name += "2";
    return *taken_.insert(childOf(scope, unusedName(name, isTaken))).first;
}

} // namespace ty::pytorch
