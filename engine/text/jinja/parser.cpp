#include "engine/core/text.h"
#include "engine/text/jinja/builtins.h"
#include "engine/text/jinja/lexer.h"
#include "engine/text/jinja/scopes.h"
#include "engine/text/jinja/strings.h"
#include "engine/text/jinja/syntax.h"

#include <algorithm>
#include <array>

namespace ty::jinja {
namespace {

/// Recursive descent, with Jinja's grammar and precedence.
class Parser {
public:
    explicit Parser(std::string_view source) : tokens_(tokenize(source)) {}

    SyntaxTree run() {
        try {
            const Node root = block("");
            return {std::move(nodes_), root, findHiddenNames(*root)};
        } catch (const Error& error) {
            fail("line {}: {}", peek().line, error.what());
        }
    }

private:
    using Node = const SyntaxNode*;
    using Nodes = std::vector<Node>;

    /// What encloses the statements that are being read.
    struct Place {
        bool isInLoop = false;
        bool isInScope = false;
        bool isInMacro = false;
        bool isInBranch = false;
    };

    const Token& peek(std::size_t ahead = 0) const {
        return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
    }

    bool sees(std::string_view words, std::size_t ahead = 0) const {
        const Token& token = peek(ahead);
        return (token.kind == TokenKind::Name || token.kind == TokenKind::Symbol) &&
               isOneOf(token.text, words);
    }

    const std::string& take() {
        const Token& token = peek();
        ++next_;
        return token.text;
    }

    bool accept(std::string_view word) { return sees(word) && !take().empty(); }

    [[noreturn]] void failExpecting(std::string_view wanted) const {
        const Token& token = peek();
        if (token.kind == TokenKind::End)
            fail("expected {}, got the end of the template", wanted);
        if (token.kind == TokenKind::String || token.kind == TokenKind::Data)
            fail("expected {}, got text", wanted);
        fail("expected {}, got '{}'", wanted, token.text);
    }

    void expect(std::string_view word) {
        if (!accept(word))
            failExpecting(std::format("'{}'", word));
    }

    const std::string& name() {
        if (peek().kind != TokenKind::Name)
            failExpecting("a name");
        return take();
    }

    Node make(Syntax kind, Nodes children = {}, std::string_view text = "", std::int64_t number = 0) {
        const int line = !children.empty() && children[0]
                             ? children[0]->line
                             : tokens_[std::clamp<std::size_t>(next_, 1, tokens_.size()) - 1].line;
        return &nodes_->emplace_back(SyntaxNode{kind, line, std::string(text), number, std::move(children)});
    }

    /// Under an `if` the refusal waits until it is reached, as Jinja's does for an unknown filter.
    Node unsupported(std::string_view kind, std::string_view spelling) {
        const std::string message = std::format("the {} '{}' is not supported", kind, spelling);
        if (!place_.isInBranch)
            throw Error(message);
        return make(Syntax::Unsupported, {}, message);
    }

    /// Reads items with commas between them, and then `closing`.
    template <class Read>
    void commaList(std::string_view closing, const Read& read) {
        while (!accept(closing)) {
            read();
            if (!sees(closing))
                expect(",");
        }
    }

    /// Stops at the name of one of the tags `ends`, or without any at the end of the source.
    Node block(std::string_view ends) {
        const Descent descent(nesting_, maxNesting);
        Nodes statements;
        while (peek().kind != TokenKind::End) {
            if (peek().kind == TokenKind::Data) {
                statements.push_back(make(Syntax::Print, {make(Syntax::String, {}, take())}));
            } else if (accept("{{")) {
                statements.push_back(make(Syntax::Print, {tuple()}));
                expect("}}");
            } else {
                expect("{%");
                if (sees(ends))
                    return make(Syntax::Block, std::move(statements));
                statements.push_back(statement());
                expect("%}");
            }
        }
        if (!ends.empty())
            failExpecting(std::format("'{}'", ends.substr(ends.rfind(' ') + 1)));
        return make(Syntax::Block, std::move(statements));
    }

    Node body(std::string_view ends) {
        accept(":");
        expect("%}");
        return block(ends);
    }

    Node scopedBody(std::string_view ends, bool isInLoop) {
        const Place outer = place_;
        place_.isInScope = true;
        place_.isInLoop = isInLoop;
        const Node node = body(ends);
        place_ = outer;
        return node;
    }

    Node captured(std::string_view end) {
        const Node node = make(Syntax::Captured, {scopedBody(end, false)});
        take();
        return node;
    }

    Node statement() {
        const std::string& tag = name();
        if (tag == "if")
            return ifStatement();
        if (tag == "for")
            return forStatement();
        if (tag == "set")
            return setStatement();
        if (tag == "macro")
            return macroStatement();
        if (tag == "generation")
            return make(Syntax::Print, {captured("endgeneration")});
        if (tag == "break" || tag == "continue") {
            if (!place_.isInLoop)
                fail("'{}' is not directly in a loop", tag);
            return make(tag == "break" ? Syntax::Break : Syntax::Continue);
        }
        if (tag.starts_with("end") || tag == "else" || tag == "elif")
            fail("unexpected '{}'", tag);
        fail("the tag '{}' is not supported", tag);
    }

    Node ifStatement() {
        const bool wasInBranch = std::exchange(place_.isInBranch, true);
        Nodes parts;
        do {
            parts.push_back(tuple(false));
            parts.push_back(body("elif else endif"));
        } while (accept("elif"));
        if (accept("else"))
            parts.insert(parts.end(), {nullptr, body("endif")});
        take();
        place_.isInBranch = wasInBranch;
        return make(Syntax::If, std::move(parts));
    }

    Node forStatement() {
        const Node names = target();
        expect("in");
        const Node items = tuple(false);
        const Node condition = accept("if") ? expression() : nullptr;
        if (sees("recursive"))
            fail("a 'recursive' loop is not supported");
        const Node repeated = scopedBody("else endfor", true);
        const Node otherwise = accept("else") ? scopedBody("endfor", place_.isInLoop) : nullptr;
        take();
        return make(Syntax::For, {names, items, condition, repeated, otherwise});
    }

    Node setStatement() {
        Node assigned = nullptr;
        if (sees(".", 1)) {
            const Node owner = make(Syntax::Variable, {}, name());
            take();
            assigned = make(Syntax::Attribute, {owner}, name());
        } else {
            assigned = target();
        }
        if (sees("|"))
            fail("a filter on a 'set' block is not supported");
        return make(Syntax::Set, {assigned, accept("=") ? tuple() : captured("endset")});
    }

    Node macroStatement() {
        // A macro then needs no closure, as all that it can see outlives it.
        if (place_.isInScope)
            fail("a macro inside a loop, macro or 'set' block is not supported");
        const std::string& macroName = newName();
        Nodes parts{nullptr};
        expect("(");
        commaList(")", [&] {
            const std::string& parameter = newName();
            parts.push_back(make(Syntax::Named, {accept("=") ? expression() : nullptr}, parameter));
        });
        place_.isInMacro = true;
        parts[0] = scopedBody("endmacro", false);
        place_.isInMacro = false;
        take();
        return make(Syntax::Macro, std::move(parts), macroName);
    }

    const std::string& newName() {
        if (sees("true false none True False None") || (place_.isInLoop && sees("loop")))
            fail("'{}' cannot be assigned to", peek().text);
        return name();
    }

    Node target() {
        const Descent descent(nesting_, maxNesting);
        Nodes names;
        do {
            if (accept("(")) {
                names.push_back(target());
                expect(")");
            } else {
                names.push_back(make(Syntax::Variable, {}, newName()));
            }
        } while (accept(","));
        return names.size() == 1 ? names[0] : make(Syntax::Tuple, std::move(names));
    }

    /// One expression, or several with commas.
    Node tuple(bool allowsConditional = true) {
        Nodes items{expression(allowsConditional)};
        if (!sees(","))
            return items[0];
        while (accept(",") && !sees(") }} %}"))
            items.push_back(expression(allowsConditional));
        return make(Syntax::Tuple, std::move(items));
    }

    Node expression(bool allowsConditional = true) {
        const Descent descent(nesting_, maxNesting);
        Node node = logic(true);
        while (allowsConditional && accept("if"))
            node = make(Syntax::Conditional, {logic(true), node, accept("else") ? expression() : nullptr});
        return node;
    }

    Node logic(bool isOr) {
        const std::string_view word = isOr ? "or" : "and";
        Node node = isOr ? logic(false) : negation();
        while (accept(word))
            node = make(Syntax::Logic, {node, isOr ? logic(false) : negation()}, word);
        return node;
    }

    Node negation() {
        if (!accept("not"))
            return comparison();
        const Descent descent(nesting_, maxNesting);
        return make(Syntax::Not, {negation()});
    }

    Node comparison() {
        Nodes parts{arithmetic(0)};
        while (sees("== != < <= > >= in") || (sees("not") && sees("in", 1))) {
            std::string symbol = take();
            if (symbol == "not")
                symbol += " " + take();
            parts.push_back(make(Syntax::Named, {arithmetic(0)}, symbol));
        }
        return parts.size() == 1 ? parts[0] : make(Syntax::Comparison, std::move(parts));
    }

    Node arithmetic(std::size_t level) {
        static constexpr std::array levels{"+ -", "~", "* / // %", "**"};
        if (level == levels.size())
            return filtered(signedValue());
        Node node = arithmetic(level + 1);
        while (sees(levels[level])) {
            const std::string& symbol = take();
            const Node right = arithmetic(level + 1);
            node = isOneOf(symbol, "/ **") ? unsupported("operator", symbol)
                                           : make(Syntax::Arithmetic, {node, right}, symbol);
        }
        return node;
    }

    Node signedValue() {
        if (!sees("+ -"))
            return withSuffixes(primary());
        const Descent descent(nesting_, maxNesting);
        const std::string& symbol = take();
        return make(Syntax::Sign, {signedValue()}, symbol);
    }

    Node number() {
        const std::string& digits = take();
        const auto value = parseNumber<std::int64_t>(digits);
        if (!value || (digits[0] == '0' && *value != 0))
            return unsupported("number", digits);
        return make(Syntax::Integer, {}, "", *value);
    }

    Node primary() {
        if (sees("true True false False"))
            return make(Syntax::Bool, {}, "", isOneOf(take(), "true True"));
        if (accept("none None"))
            return make(Syntax::None);
        if (sees("self") || (place_.isInMacro && sees("varargs kwargs caller")))
            return unsupported("variable", take());
        if (peek().kind == TokenKind::Name)
            return make(Syntax::Variable, {}, take());
        if (peek().kind == TokenKind::Number)
            return number();
        if (peek().kind != TokenKind::String)
            return bracketed();
        std::string text;
        while (peek().kind == TokenKind::String)
            text += take();
        return make(Syntax::String, {}, text);
    }

    Node bracketed() {
        Nodes items;
        if (accept("(")) {
            const Node inner = sees(")") ? make(Syntax::Tuple) : tuple();
            expect(")");
            return inner;
        }
        if (accept("[")) {
            commaList("]", [&] { items.push_back(expression()); });
            return make(Syntax::List, std::move(items));
        }
        if (!accept("{"))
            failExpecting("a value");
        commaList("}", [&] {
            items.push_back(expression());
            expect(":");
            items.push_back(expression());
        });
        return make(Syntax::Dict, std::move(items));
    }

    Node withSuffixes(Node node) {
        while (sees(". [ (")) {
            if (sees("("))
                node = make(Syntax::Call, withArguments(node));
            else if (take() == "[")
                node = subscript(node);
            else if (peek().kind == TokenKind::Number)
                node = make(Syntax::Item, {node, number()});
            else
                node = make(Syntax::Attribute, {node}, name());
        }
        return node;
    }

    Node subscript(Node owner) {
        Nodes parts{owner, sees(":") ? nullptr : expression()};
        if (accept("]"))
            return make(Syntax::Item, std::move(parts));
        while (parts.size() < 4)
            parts.push_back(accept(":") && !sees(": ]") ? expression() : nullptr);
        expect("]");
        return make(Syntax::Slice, std::move(parts));
    }

    /// `first`, and then the arguments in parentheses if there are any.
    Nodes withArguments(Node first) {
        Nodes parts{first};
        if (!accept("("))
            return parts;
        commaList(")", [&] {
            if (accept("* **")) {
                expression();
                parts.push_back(unsupported("argument", "*"));
            } else if (sees("=", 1)) {
                const std::string& keyword = name();
                take();
                parts.push_back(make(Syntax::Named, {expression()}, keyword));
            } else if (parts.back()->kind == Syntax::Named) {
                failExpecting("a keyword argument");
            } else {
                parts.push_back(expression());
            }
        });
        return parts;
    }

    Node filtered(Node node) {
        while (sees("| is")) {
            if (take() == "is") {
                node = test(node);
            } else {
                const std::string& filter = name();
                Nodes parts = withArguments(node);
                node = isFilter(filter) ? make(Syntax::Filter, std::move(parts), filter)
                                        : unsupported("filter", filter);
            }
        }
        return node;
    }

    Node test(Node subject) {
        const Descent descent(nesting_, maxNesting);
        const bool isNegated = accept("not");
        const std::string& testName = name();
        const bool hasBareArgument =
            sees("[ {") || (peek().kind != TokenKind::Symbol && !sees("else or and"));
        if (sees("is"))
            fail("one test cannot follow another");
        Nodes parts = hasBareArgument ? Nodes{subject, withSuffixes(primary())} : withArguments(subject);
        const Node node =
            isTest(testName) ? make(Syntax::Test, std::move(parts), testName) : unsupported("test", testName);
        return isNegated ? make(Syntax::Not, {node}) : node;
    }

    std::vector<Token> tokens_;
    std::size_t next_ = 0;
    std::size_t nesting_ = 0;
    Place place_;
    std::unique_ptr<std::deque<SyntaxNode>> nodes_ = std::make_unique<std::deque<SyntaxNode>>();
};

} // namespace

SyntaxTree parse(std::string_view source) { return Parser(source).run(); }

} // namespace ty::jinja
