#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ty::jinja {

/// Each comment lists the node's children. One in brackets may be null.
enum class Syntax {
    None,
    Bool,
    Integer,
    String,
    Variable,
    List,        ///< items
    Tuple,       ///< items
    Dict,        ///< key, value, key, value, …
    Attribute,   ///< owner
    Item,        ///< owner, key
    Slice,       ///< owner, [start], [stop], [step]
    Call,        ///< function, arguments
    Filter,      ///< subject, arguments
    Test,        ///< subject, arguments
    Named,       ///< [value], as a keyword argument, a parameter's default, or a link of a Comparison
    Not,         ///< operand
    Sign,        ///< operand
    Arithmetic,  ///< left, right
    Comparison,  ///< left, and a Named for each operator with its right side
    Logic,       ///< left, right
    Conditional, ///< condition, value, [other value]
    Captured,    ///< block, whose output is the value
    Unsupported, ///< The text is the message.

    Block, ///< statements
    Print, ///< value
    If,    ///< condition, block, condition, block, …, where the condition of `else` is null
    For,   ///< target, items, [condition], block, [else block]
    Set,   ///< target, value
    Macro, ///< block, and a Named for each parameter
    Break,
    Continue,
};

struct SyntaxNode {
    Syntax kind;
    int line;
    std::string text; ///< A name, an operator or a string's content
    std::int64_t number;
    std::vector<const SyntaxNode*> children;
};

/// For the block of a scope, the names that start out undefined in it.
using HiddenNames = std::map<const SyntaxNode*, std::vector<std::string_view>>;

/// The nodes lie side by side, so that destroying a deep tree needs no recursion.
struct SyntaxTree {
    std::unique_ptr<std::deque<SyntaxNode>> nodes;
    const SyntaxNode* root;
    HiddenNames hiddenNames;
};

/// Throws Error, with the line.
SyntaxTree parse(std::string_view source);

} // namespace ty::jinja
