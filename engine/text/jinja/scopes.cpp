#include "engine/text/jinja/scopes.h"

#include <set>
#include <span>

namespace ty::jinja {
namespace {

/// The names that one scope mentions. It recurses only into statements, whose nesting the parser limits.
class Mentions {
public:
    Mentions(const Mentions* outer, HiddenNames& hidden) : outer_(outer), hidden_(hidden) {}

    void analyse(const SyntaxNode& block, std::span<const SyntaxNode* const> parameters) {
        for (const SyntaxNode* parameter : parameters) {
            names_.insert(parameter->text);
            noteAll(*parameter, nullptr);
        }
        visit(block, &block);
        for (const auto& [body, bodyParameters] : nested_)
            Mentions(this, hidden_).analyse(*body, bodyParameters);
    }

private:
    bool has(std::string_view name) const { return names_.contains(name) || (outer_ && outer_->has(name)); }

    /// `setter` is the scope's block if the name is set for certain, and otherwise null.
    void note(std::string_view name, const SyntaxNode* setter) {
        if (setter && !has(name))
            hidden_[setter].push_back(name);
        names_.insert(name);
    }

    void noteAll(const SyntaxNode& expression, const SyntaxNode* setter) {
        for (std::vector pending{&expression}; !pending.empty();) {
            const SyntaxNode* node = pending.back();
            pending.pop_back();
            if (!node)
                continue;
            if (node->kind == Syntax::Variable)
                note(node->text, setter);
            else if (node->kind == Syntax::Captured)
                nested_.push_back({node->children[0], {}});
            else
                pending.insert(pending.end(), node->children.begin(), node->children.end());
        }
    }

    void visit(const SyntaxNode& node, const SyntaxNode* setter) {
        const std::span parts(node.children);
        switch (node.kind) {
        case Syntax::Block:
        case Syntax::If:
            for (const SyntaxNode* part : parts) {
                if (part)
                    visit(*part, node.kind == Syntax::If ? nullptr : setter);
            }
            break;
        case Syntax::Set:
            noteAll(*parts[1], nullptr);
            noteAll(*parts[0], parts[0]->kind == Syntax::Attribute ? nullptr : setter);
            break;
        case Syntax::For:
            noteAll(*parts[1], nullptr);
            nested_.push_back({parts[3], parts.first(1)});
            if (parts[4])
                nested_.push_back({parts[4], {}});
            break;
        case Syntax::Macro:
            note(node.text, setter);
            nested_.push_back({parts[0], parts.subspan(1)});
            break;
        default: noteAll(node, nullptr);
        }
    }

    struct NestedScope {
        const SyntaxNode* block;
        std::span<const SyntaxNode* const> parameters;
    };

    const Mentions* outer_;
    HiddenNames& hidden_;
    std::set<std::string_view> names_;
    std::vector<NestedScope> nested_;
};

} // namespace

HiddenNames findHiddenNames(const SyntaxNode& root) {
    HiddenNames hidden;
    Mentions(nullptr, hidden).analyse(root, {});
    return hidden;
}

} // namespace ty::jinja
