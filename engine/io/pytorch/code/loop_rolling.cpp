// Before: x = self.layers[0](x); x = self.layers[1](x)      After: for layer in self.layers: x = layer(x)
//
// It compares lines whose variables have their names, so the loop runs exactly the lines that it replaces.

#include "engine/io/pytorch/code/forward_method.h"

#include <algorithm>
#include <format>

namespace ty::pytorch {
namespace {

constexpr std::size_t mostLinesInLoop = 12;

bool isListItem(const Expr& expr) { return expr.is(Expr::Kind::Subscript) && expr.id > 0; }

std::vector<const Expr*> partsOf(std::span<const Statement> statements) {
    std::vector<const Expr*> parts;
    forEachPartIn(statements, [&](const Expr& part) { parts.push_back(&part); });
    return parts;
}

std::string structureOf(std::span<const Statement> statements) {
    std::string structure;
    forEachStatement(statements, [&](const Statement& one) {
        structure +=
            std::format("{} {} {};", static_cast<int>(one.kind), one.body.size(), one.otherwise.size());
    });
    return structure;
}

/// The parts of the first group that count the groups. Empty unless the groups agree in all else.
std::set<std::size_t> countingParts(std::span<const Statement> groups, std::size_t length) {
    const std::vector<const Expr*> first = partsOf(groups.first(length));
    std::set<std::size_t> counting;
    for (std::size_t number = 1; number < groups.size() / length; ++number) {
        const std::span<const Statement> group = groups.subspan(number * length, length);
        const std::vector<const Expr*> parts = partsOf(group);
        if (parts.size() != first.size() || structureOf(group) != structureOf(groups.first(length)))
            return {};
        for (std::size_t at = 0; at < parts.size(); ++at) {
            if (number == 1 && first[at]->text == "0" && parts[at]->text == "1")
                counting.insert(at);
            if (parts[at]->kind != first[at]->kind || parts[at]->parts.size() != first[at]->parts.size() ||
                parts[at]->text != (counting.contains(at) ? std::to_string(number) : first[at]->text))
                return {};
        }
    }
    return counting;
}

std::optional<Statement> loopOver(const Expr& item, std::span<const Statement> groups,
                                  const std::set<std::string>& names) {
    const std::size_t length = groups.size() / item.id;
    const std::set<std::size_t> counting = countingParts(groups, length);
    if (counting.empty())
        return std::nullopt;
    const auto isTaken = [&](const std::string& name) { return names.contains(name); };
    const Expr& list = item.parts[0];
    const std::string singular =
        list.text.ends_with('s') ? list.text.substr(0, list.text.size() - 1) : "layer";
    const Expr index = nameExpr(unusedName("i", isTaken));
    const Expr element =
        nameExpr(unusedName(variableNameFor(singular.size() > 1 ? singular : "layer"), isTaken));
    Statement loop{Statement::Kind::For,
                   element,
                   list,
                   {groups.begin(), groups.begin() + static_cast<std::ptrdiff_t>(length)}};
    std::size_t at = 0;
    forEachPartIn(loop.body, [&](Expr& part) { part = counting.contains(at++) ? index : part; });
    forEachPartIn(loop.body, [&](Expr& part) {
        if (isListItem(part) && part.parts == Exprs{list, index})
            part = element;
    });
    if (!namesIn(loop.body).contains(element.text))
        return std::nullopt;
    if (namesIn(loop.body).contains(index.text)) {
        loop.target = tupleOf({index, element});
        loop.value = py("enumerate($0)", list);
    }
    return loop;
}

void rollLoopsIn(Statements& statements, const std::set<std::string>& names) {
    for (std::size_t start = 0; start < statements.size(); ++start) {
        const std::span<const Statement> rest = std::span(statements).subspan(start);
        std::optional<Expr> item;
        for (std::size_t length = 1; length <= std::min(mostLinesInLoop, rest.size() / 2); ++length) {
            for (const Expr* part : partsOf(rest.subspan(length - 1, 1))) {
                if (!item && isListItem(*part) && part->id > 1 && part->parts[1].text == "0")
                    item = *part;
            }
            if (!item || length * item->id > rest.size())
                continue;
            if (std::optional<Statement> loop = loopOver(*item, rest.first(length * item->id), names)) {
                const auto first = statements.begin() + static_cast<std::ptrdiff_t>(start);
                *first = std::move(*loop);
                statements.erase(first + 1, first + static_cast<std::ptrdiff_t>(length) * item->id);
                break;
            }
        }
        std::set<std::string> inner = names;
        forEachPart(statements[start].target, [&](const Expr& part) { inner.insert(part.text); });
        rollLoopsIn(statements[start].body, inner);
        rollLoopsIn(statements[start].otherwise, inner);
    }
}

} // namespace

void rollLoops(Statements& statements, const Texts& parameters) {
    std::set<std::string> names = namesIn(statements);
    names.insert(parameters.begin(), parameters.end());
    rollLoopsIn(statements, names);
    // An item's call was kept on a line of its own, in case it became part of a loop.
    if (statements.size() > 1 && statements.end()[-2].is(Statement::Kind::Assign) &&
        statements.end()[-2].target == statements.back().value &&
        statements.back().value.is(Expr::Kind::Name)) {
        statements.back().value = statements.end()[-2].value;
        statements.erase(statements.end() - 2);
    }
}

} // namespace ty::pytorch
