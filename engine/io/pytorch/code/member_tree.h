#pragma once

#include "engine/io/pytorch/code/listing.h"

namespace ty::pytorch {

/// The members of a model by their paths. A path that has no member of its own only holds others: it is an
/// nn.ModuleList if those are numbered, and otherwise a bare nn.Module.
class MemberTree {
public:
    explicit MemberTree(Listing& listing);

    /// Makes a scope a member, which builds its own members. Returns the reference to it.
    Expr close(const Texts& scope, Expr constructor);

    /// Forgets the members in a scope.
    void clear(const Texts& scope) { parts_[scope].children.clear(); }

    bool holdsMembers(const Texts& scope) const { return !childrenOf(scope).empty(); }
    bool isList(const Texts& scope) const { return lengthOf(scope) > 0; }
    std::size_t childCount(const Texts& scope) const { return childrenOf(scope).size(); }

    /// The constructors of a list's items. An nn.Identity stands where the export left a position out.
    Exprs itemsOf(const Texts& scope);

    /// Marks the scope as a class of its own, whose members are attributes even if they are numbered.
    void makeClass(const Texts& scope) { parts_[scope].isClass = true; }

    /// How the class at `scope` reaches a member, as in self.layers[0].conv.
    Expr accessOf(const Texts& scope, const Texts& path);

    /// The statements that build the members of the class at `scope`.
    Statements construction(const Texts& scope);

    /// The member at each key of the state dict, without the tensor's own name.
    std::map<int, std::string> keys();

private:
    struct Part {
        std::optional<int> member;
        Texts children; ///< In the order of their first use.
        bool isClass = false;
    };

    void enter(const Texts& path);
    std::vector<Texts> childrenOf(const Texts& scope) const;
    int lengthOf(const Texts& scope) const; ///< Zero unless it is a list.
    std::string attributeFor(const Texts& path);
    Expr constructorOf(const Texts& path);
    void construct(const Texts& scope, const Texts& owner, Statements& statements);

    Listing& listing_;
    std::map<Texts, Part> parts_;
    std::map<Texts, std::string> numberedAttributes_;
};

} // namespace ty::pytorch
