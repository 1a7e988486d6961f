#pragma once

#include "engine/io/pytorch/code/listing.h"

/// The steps from a module's flat statements to its forward method, in the order in which they apply.
namespace ty::pytorch {

/// The hint of a Call whose callee is a module.
inline constexpr std::string_view moduleCallMark = "module";

/// Orders the statements so that those of a branch follow each other, writes values that only the next line
/// reads into that line, and turns guards into Ifs.
Statements arranged(Statements statements, std::vector<Variable>& variables);

/// Replaces each variable by a name, which a later one may take over. Returns the names of `inputs`.
Texts nameVariables(Statements& statements, const std::vector<int>& inputs,
                    const std::vector<Variable>& variables, bool keepsInputNames);

/// Turns lines that repeat for each item of a list of modules into a For.
void rollLoops(Statements& statements, const Texts& parameters);

/// Whether the expression calls an item of a list of modules.
inline bool callsListItem(const Expr& expr) {
    return expr.is(Expr::Kind::Call) && expr.parts[0].is(Expr::Kind::Subscript) && expr.parts[0].id > 0;
}

/// Every name in the statements.
std::set<std::string> namesIn(const Statements& statements);

} // namespace ty::pytorch
