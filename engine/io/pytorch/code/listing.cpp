#include "engine/io/pytorch/code/listing.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

bool writesAnyOf(const Statement& statement, const std::vector<bool>& isRead) {
    return std::ranges::any_of(accessesOf(statement).writes, [&](int id) { return isRead[id]; });
}

bool isNeeded(const Statement& statement, const std::vector<bool>& isRead) {
    return statement.is(Statement::Kind::Return) || statement.is(Statement::Kind::Break) ||
           writesAnyOf(statement, isRead);
}

bool markReads(const Statements& statements, std::vector<bool>& isRead) {
    bool hasMarked = false;
    for (const Statement& statement : statements | std::views::reverse) {
        if (!isNeeded(statement, isRead))
            continue;
        hasMarked = markReads(statement.body, isRead) || hasMarked;
        for (const int id : ownAccessesOf(statement).reads) {
            hasMarked = hasMarked || !isRead[id];
            isRead[id] = true;
        }
    }
    return hasMarked;
}

void keepNeeded(Statements& statements, const std::vector<bool>& isRead) {
    std::erase_if(statements, [&](const Statement& statement) { return !isNeeded(statement, isRead); });
    for (Statement& statement : statements)
        keepNeeded(statement.body, isRead);
}

class SizeResolver {
public:
    explicit SizeResolver(Listing& listing) : listing_(listing), writeCounts_(listing.variables.size()) {
        homes_.resize(writeCounts_.size());
        forEachStatement(listing.statements, [&](const Statement& statement) {
            for (const int id : ownAccessesOf(statement).writes) {
                ++writeCounts_[id];
                homes_[id] = statement.scope;
            }
        });
    }

    /// What a loop's body finds stays within it.
    void resolve(Statements& statements) {
        Statements resolved;
        for (Statement& statement : statements) {
            const Accesses own = ownAccessesOf(statement);
            for (const int id : own.reads)
                offer(id, statement.scope);
            forEachOwnPart(statement, [&](Expr& part) { resolvePart(part, statement, resolved); });
            if (!statement.body.empty()) {
                const std::pair outer(atHand_, sizes_);
                resolve(statement.body);
                std::tie(atHand_, sizes_) = outer;
            }
            for (const int id : own.writes)
                offer(id, statement.scope);
            resolved.push_back(std::move(statement));
        }
        statements = std::move(resolved);
    }

private:
    /// A tensor is at hand in the module that uses it, and in those through which it is passed down.
    void offer(int id, Texts scope) {
        const std::optional<TensorType>& type = listing_.variables[id].type;
        if (!type || type->isTable() || writeCounts_[id] > 1)
            return;
        for (;; scope.pop_back()) {
            if (std::vector<int>& ids = atHand_[scope]; std::ranges::count(ids, id) == 0)
                ids.push_back(id);
            if (isWithin(homes_[id], scope))
                return;
        }
    }

    std::optional<int> findTensor(const std::vector<int>& ids, const Statement& user,
                                  const std::function<bool(const TensorType&)>& fits) const {
        const auto found = std::ranges::find_if(ids, [&](int id) {
            const Variable& variable = listing_.variables[id];
            return variable.type && !variable.type->isTable() && hasTests(user.guard, variable.guard) &&
                   fits(*variable.type);
        });
        return found == ids.end() ? std::nullopt : std::optional(*found);
    }

    std::optional<Expr> axisAmong(const std::vector<int>& ids, const Statement& user, const Dim& size) const {
        const std::optional<int> id = findTensor(
            ids, user, [&](const TensorType& type) { return std::ranges::count(type.shape, size) > 0; });
        if (!id)
            return std::nullopt;
        const Shape shape = listing_.variables[*id].type.value_or(TensorType()).shape;
        return py("$0.shape[$1]", reference(Expr::Kind::Variable, *id),
                  std::int64_t{std::ranges::find(shape, size) - shape.begin()});
    }

    Expr symbolValue(const Dim& symbol, const Statement& user, Statements& before) {
        for (const Expr& known : sizes_[{user.scope, symbol}]) {
            if (hasTests(user.guard, listing_.variables[known.id].guard))
                return known;
        }
        const std::optional<Expr> near = axisAmong(atHand_[user.scope], user, symbol);
        const Expr size = listing_.addVariable({symbol.symbol(), true, {}, "int", user.guard, true});
        before.push_back({.target = size,
                          .value = near ? *near : axisAmong(listing_.inputs, user, symbol).value_or(Expr()),
                          .scope = user.scope,
                          .guard = user.guard});
        return sizes_[{user.scope, symbol}].emplace_back(size);
    }

    Expr sizeValue(const Dim& size, const Statement& user, Statements& before) {
        const std::string text = toString(size);
        const std::set<Dim> symbols = symbolsIn(size);
        const bool isPlain = text.find('(') == std::string::npos && text.find('/') == std::string::npos &&
                             std::ranges::all_of(symbols, [&](const Dim& symbol) {
                                 return axisAmong(atHand_[user.scope], user, symbol).has_value();
                             });
        if (const auto axis = isPlain ? std::nullopt : axisAmong(atHand_[user.scope], user, size))
            return *axis;
        Expr formula = py(text);
        forEachPart(formula, [&](Expr& part) {
            if (part.is(Expr::Kind::Name) && symbols.contains(Dim::named(part.text)))
                part = symbolValue(Dim::named(part.text), user, before);
        });
        return formula;
    }

    /// Turns torch.zeros(…, dtype, device) into x.new_zeros(…), which follows a model that is cast.
    void makeLikeTensorAtHand(Expr& call, const Statement& user) {
        const auto element = static_cast<ElementType>(call.parts.back().parts[0].id);
        const std::string function = call.parts[0].text;
        const std::optional<int> like = findTensor(
            atHand_[user.scope], user, [&](const TensorType& type) { return type.element == element; });
        if (!like ||
            (function != "zeros" && function != "ones" && function != "full" && function != "tensor"))
            return;
        call.parts[0] = attributeExpr(reference(Expr::Kind::Variable, *like), "new_" + function);
        call.parts.resize(call.parts.size() - 2);
    }

    void resolvePart(Expr& part, const Statement& user, Statements& before) {
        if (part.is(Expr::Kind::Call) && part.parts.back().is(Expr::Kind::Keyword) &&
            part.parts.back().parts[0].is(Expr::Kind::Device))
            makeLikeTensorAtHand(part, user);
        if (part.is(Expr::Kind::Size))
            part = sizeValue(listing_.sizes[part.id], user, before);
        if (!part.is(Expr::Kind::Device))
            return;
        const auto isAny = [](const TensorType&) { return true; };
        std::optional<int> id = findTensor(atHand_[user.scope], user, isAny);
        id = id ? id : findTensor(listing_.inputs, user, isAny);
        part = id ? attributeExpr(reference(Expr::Kind::Variable, *id), "device") : Expr();
    }

    Listing& listing_;
    std::vector<int> writeCounts_;
    std::vector<Texts> homes_; ///< The scope that sets each variable.
    std::map<Texts, std::vector<int>> atHand_;
    std::map<std::pair<Texts, Dim>, Exprs> sizes_;
};

} // namespace

void removeUnusedStatements(Listing& listing) {
    std::vector<bool> isRead(listing.variables.size());
    // A loop's body reads what its later statements set, which one sweep backwards misses.
    while (markReads(listing.statements, isRead)) {}
    keepNeeded(listing.statements, isRead);
}

void resolveSizes(Listing& listing) { SizeResolver(listing).resolve(listing.statements); }

} // namespace ty::pytorch
