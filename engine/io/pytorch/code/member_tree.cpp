#include "engine/io/pytorch/code/member_tree.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

/// More gaps than this for each item, and the numbers are taken for names.
constexpr int mostGapsPerItem = 4;

int positionOf(const Texts& path) { return positionNamedBy(path.back()).value_or(-1); }

} // namespace

MemberTree::MemberTree(Listing& listing) : listing_(listing) {
    parts_[{}] = {};
    forEachStatement(listing.statements, [&](const Statement& statement) {
        enter(statement.scope);
        forEachOwnPart(statement, [&](const Expr& part) {
            if (!part.is(Expr::Kind::Member))
                return;
            enter(listing.members[part.id].path);
            parts_[listing.members[part.id].path].member = part.id;
        });
    });
}

void MemberTree::enter(const Texts& path) {
    if (!parts_.try_emplace(path).second)
        return;
    enter(parentOf(path));
    parts_[parentOf(path)].children.push_back(path.back());
}

Expr MemberTree::close(const Texts& scope, Expr constructor) {
    const int id = static_cast<int>(listing_.members.size());
    listing_.members.push_back({scope, std::move(constructor)});
    parts_[scope].member = id;
    return reference(Expr::Kind::Member, id);
}

std::vector<Texts> MemberTree::childrenOf(const Texts& scope) const {
    std::vector<Texts> children;
    for (const std::string& name : parts_.at(scope).children) {
        if (Texts child = childOf(scope, name); parts_.at(child).member || holdsMembers(child))
            children.push_back(std::move(child));
    }
    return children;
}

int MemberTree::lengthOf(const Texts& scope) const {
    const Part& part = parts_.at(scope);
    if (part.isClass || part.children.empty())
        return 0;
    const std::vector<Texts> children = childrenOf(scope);
    int length = 0;
    for (const Texts& child : children) {
        const std::optional<int>& member = parts_.at(child).member;
        if (positionOf(child) < 0 || (member && listing_.members[*member].isTensor()))
            return 0;
        length = std::max(length, positionOf(child) + 1);
    }
    return length <= std::ssize(children) * (mostGapsPerItem + 1) ? length : 0;
}

std::string MemberTree::attributeFor(const Texts& path) {
    if (positionOf(path) < 0 || isList(parentOf(path)))
        return path.back();
    const auto [entry, isNew] = numberedAttributes_.try_emplace(path);
    if (isNew)
        entry->second = listing_.paths.unused(parentOf(path), "item" + path.back()).back();
    return entry->second;
}

Expr MemberTree::accessOf(const Texts& scope, const Texts& path) {
    if (path == scope)
        return nameExpr("self");
    Expr owner = accessOf(scope, parentOf(path));
    if (const int length = positionOf(path) < 0 ? 0 : lengthOf(parentOf(path)); length > 0)
        return {Expr::Kind::Subscript, {}, {std::move(owner), nameExpr(path.back())}, length};
    return attributeExpr(std::move(owner), attributeFor(path));
}

Exprs MemberTree::itemsOf(const Texts& scope) {
    Exprs items(lengthOf(scope), py("nn.Identity()"));
    for (const Texts& child : childrenOf(scope))
        items.at(positionOf(child)) = constructorOf(child);
    return items;
}

Expr MemberTree::constructorOf(const Texts& path) {
    if (const std::optional<int>& member = parts_.at(path).member)
        return listing_.members[*member].constructor;
    return isList(path) ? py("nn.ModuleList($0)", listOf(itemsOf(path))) : py("nn.Module()");
}

void MemberTree::construct(const Texts& scope, const Texts& owner, Statements& statements) {
    const bool isBuilt = isList(owner);
    const auto call = [&](const Expr& value) {
        statements.push_back({.kind = Statement::Kind::Evaluate, .value = value});
    };
    for (const Texts& path : childrenOf(owner)) {
        const Part& part = parts_.at(path);
        const Member member = part.member ? listing_.members[*part.member] : Member();
        const Expr access = accessOf(scope, path);
        if (member.isTensor() && member.tensors[0].isBuffer)
            call(py("$0.register_buffer($1, $2)", access.parts[0], nameExpr(stringLiteral(access.text).text),
                    member.constructor));
        else if (!isBuilt)
            statements.push_back({.target = access, .value = constructorOf(path)});
        std::vector<StoredTensor> parameters =
            member.isTensor() ? std::vector<StoredTensor>() : member.tensors;
        std::erase_if(parameters, [](const StoredTensor& tensor) { return tensor.isBuffer; });
        const bool isAllFrozen =
            !parameters.empty() && std::ranges::all_of(parameters, &StoredTensor::isFrozen);
        if (isAllFrozen)
            call(py("$0.requires_grad_(False)", access));
        for (const StoredTensor& tensor : parameters) {
            if (tensor.isFrozen && !isAllFrozen)
                call(py("$0.requires_grad_(False)", attributeExpr(access, tensor.name)));
        }
        if (!part.isClass)
            construct(scope, path, statements);
    }
}

Statements MemberTree::construction(const Texts& scope) {
    Statements statements;
    construct(scope, scope, statements);
    return statements;
}

std::map<int, std::string> MemberTree::keys() {
    std::map<int, std::string> keys;
    std::vector<std::pair<Texts, std::string>> pending{{}};
    while (!pending.empty()) {
        const auto [scope, prefix] = std::move(pending.back());
        pending.pop_back();
        for (const Texts& child : childrenOf(scope)) {
            const std::string key = prefix + attributeFor(child);
            if (const std::optional<int>& member = parts_.at(child).member)
                keys[*member] = key;
            pending.emplace_back(child, key + ".");
        }
    }
    return keys;
}

} // namespace ty::pytorch
