#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ty::jinja {

enum class TokenKind { Data, Name, String, Number, Symbol, End };

/// The marks `{{`, `}}`, `{%` and `%}` are symbols. A string's escapes are already decoded.
struct Token {
    TokenKind kind;
    std::string text;
    int line;
};

/// Drops comments, and the white space that `-`, trim_blocks and lstrip_blocks remove. The last token is End.
/// Throws Error, with the line.
std::vector<Token> tokenize(std::string_view source);

} // namespace ty::jinja
