#include "engine/text/jinja/lexer.h"

#include "engine/text/jinja/bounds.h"
#include "engine/text/jinja/strings.h"
#include "engine/text/utf8.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace ty::jinja {
namespace {

constexpr std::string_view decimalDigits = "0123456789";
constexpr std::string_view nameCharacters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Jinja reads every kind of line break as \n, and drops one at the end.
std::string withPlainLineBreaks(std::string_view source) {
    std::string text;
    for (std::size_t i = 0; i < source.size(); ++i) {
        if (source.substr(i, 2) != "\r\n")
            text += source[i] == '\r' ? '\n' : source[i];
    }
    if (text.ends_with('\n'))
        text.pop_back();
    return text;
}

class Lexer {
public:
    explicit Lexer(std::string_view source) : source_(source), rest_(source) {}

    std::vector<Token> run() {
        try {
            while (!rest_.empty())
                readDataAndTag();
        } catch (const Error& error) {
            fail("line {}: {}", line_, error.what());
        }
        add(TokenKind::End, "");
        return std::move(tokens_);
    }

private:
    void add(TokenKind kind, std::string_view text) { tokens_.push_back({kind, std::string(text), line_}); }

    std::string_view take(std::size_t count) {
        const std::string_view taken = rest_.substr(0, count);
        line_ += static_cast<int>(std::ranges::count(taken, '\n'));
        rest_.remove_prefix(taken.size());
        return taken;
    }

    bool accept(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }
    void skipSpace() { take(rest_.size() - stripStart(rest_).size()); }

    void readDataAndTag() {
        const bool startsLine =
            rest_.size() == source_.size() || source_[source_.size() - rest_.size() - 1] == '\n';
        std::size_t tag = rest_.find('{');
        while (tag != std::string_view::npos && !isOneOf(rest_.substr(tag, 2), "{{ {% {#"))
            tag = rest_.find('{', tag + 1);
        std::string_view data = take(tag);
        const std::string_view opening = take(2);
        if (accept("-")) {
            data = stripEnd(data);
        } else if (!accept("+") && !opening.empty() && opening != "{{") {
            const std::size_t lastLine = data.rfind('\n') + 1;
            if ((lastLine > 0 || startsLine) && stripStart(data.substr(lastLine)).empty())
                data = data.substr(0, lastLine);
        }
        if (!data.empty())
            add(TokenKind::Data, data);
        if (opening == "{#")
            skipComment();
        else if (!opening.empty())
            readTag(opening);
    }

    void skipComment() {
        const std::size_t end = rest_.find("#}");
        if (end == std::string_view::npos)
            fail("a comment is not closed");
        const std::string_view comment = take(end + 2);
        if (comment.ends_with("-#}"))
            skipSpace();
        else if (!comment.ends_with("+#}"))
            accept("\n");
    }

    bool acceptClosing(bool isBlock) {
        if (accept(isBlock ? "-%}" : "-}}")) {
            skipSpace();
            return true;
        }
        if (isBlock && accept("%}")) {
            accept("\n");
            return true;
        }
        return accept(isBlock ? "+%}" : "}}");
    }

    void readTag(std::string_view opening) {
        const bool isBlock = opening == "{%";
        add(TokenKind::Symbol, opening);
        int openBraces = 0;
        for (skipSpace(); openBraces > 0 || !acceptClosing(isBlock); skipSpace()) {
            if (rest_.empty())
                fail("'{}' is not closed", opening);
            openBraces += int{rest_[0] == '{'} - int{rest_[0] == '}'};
            readToken();
        }
        add(TokenKind::Symbol, isBlock ? "%}" : "}}");
    }

    void readToken() {
        const char first = rest_[0];
        if (first == '"' || first == '\'') {
            readString();
        } else if (decimalDigits.find(first) != std::string_view::npos) {
            std::size_t end = rest_.find_first_not_of(nameCharacters);
            // In `a.0.1` both numbers are indices.
            if (tokens_.back().text != "." && end < rest_.size() - 1 && rest_[end] == '.' &&
                decimalDigits.find(rest_[end + 1]) != std::string_view::npos)
                end = rest_.find_first_not_of(nameCharacters, end + 1);
            addWord(TokenKind::Number, take(end));
        } else if (nameCharacters.find(first) != std::string_view::npos) {
            addWord(TokenKind::Name, take(rest_.find_first_not_of(nameCharacters)));
        } else if (isOneOf(rest_.substr(0, 2), "== != <= >= // **")) {
            add(TokenKind::Symbol, take(2));
        } else if (isOneOf(rest_.substr(0, 1), "+ - * / % ~ ( ) [ ] { } < > = . : | ,")) {
            add(TokenKind::Symbol, take(1));
        } else {
            fail("unexpected character '{}'", rest_.substr(0, tokenizing::nextBoundary(rest_, 0)));
        }
    }

    void addWord(TokenKind kind, std::string_view word) {
        if (word.size() > maxNameBytes)
            fail("a name or number is longer than {} bytes", maxNameBytes);
        add(kind, word);
    }

    void readString() {
        const std::string_view quote = take(1);
        std::string text;
        while (!accept(quote)) {
            if (rest_.empty())
                fail("a string is not closed");
            if (accept("\\") && !rest_.empty())
                readEscape(text);
            else
                text += take(1);
        }
        add(TokenKind::String, text);
    }

    void readEscape(std::string& text) {
        constexpr std::string_view letters = "abfnrtv\\'\"";
        constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\'\"";
        const char letter = rest_[0];
        if (const std::size_t index = letters.find(letter); index != std::string_view::npos) {
            take(1);
            text += meanings[index];
        } else if (letter >= '0' && letter <= '7') {
            readCode(
                text,
                std::min<std::size_t>({3, rest_.size(), rest_.substr(0, 3).find_first_not_of("01234567")}),
                8);
        } else if (letter == 'x' || letter == 'u' || letter == 'U') {
            take(1);
            readCode(text, letter == 'x' ? 2 : letter == 'u' ? 4 : 8, 16);
        } else if (letter == 'N' || static_cast<unsigned char>(letter) >= 0x80) {
            fail("the escape '\\{}' is not supported", rest_.substr(0, tokenizing::nextBoundary(rest_, 0)));
        } else if (!accept("\n")) {
            text += '\\';
        }
    }

    void readCode(std::string& text, std::size_t digitCount, int base) {
        const std::string_view digits = take(digitCount);
        const char* end = std::to_address(digits.end());
        std::uint32_t code = 0;
        if (digits.size() < digitCount ||
            std::from_chars(std::to_address(digits.begin()), end, code, base).ptr != end || code > 0x10FFFF ||
            (code >= 0xD800 && code <= 0xDFFF))
            fail("an escape names no character");
        tokenizing::appendCode(text, code);
    }

    std::string_view source_;
    std::string_view rest_;
    int line_ = 1;
    std::vector<Token> tokens_;
};

} // namespace

std::vector<Token> tokenize(std::string_view source) {
    if (source.size() > maxSourceBytes)
        fail("the template is longer than {} bytes", maxSourceBytes);
    if (tokenizing::findInvalidUtf8(source))
        fail("the template is not valid UTF-8");
    const std::string text = withPlainLineBreaks(source);
    return Lexer(text).run();
}

} // namespace ty::jinja
