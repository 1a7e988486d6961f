#include "engine/io/pytorch/code/forward_method.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

class VariableNamer {
public:
    VariableNamer(const Statements& statements, const std::vector<Variable>& variables)
        : variables_(variables) {
        measure(statements);
        line_ = 0;
    }

    Texts nameInputs(const std::vector<int>& inputs, bool keepsNames) {
        for (const int id : inputs) {
            const Variable& variable = variables_[id];
            const bool isMain = !keepsNames && id == inputs[0] && plainNameOf(variable) == "x";
            std::string name =
                isMain || variable.hint.empty() ? plainNameOf(variable) : variableNameFor(variable.hint);
            if (!keepsNames && !isMain && lives_[id].isOnlyAdded && variable.hint != "mask")
                name = "residual";
            parameters_.push_back(
                unusedName(name, [&](const std::string& other) { return holders_.contains(other); }));
            holders_[names_[id] = parameters_.back()] = id;
        }
        return parameters_;
    }

    void name(Statements& statements) {
        for (Statement& statement : statements) {
            ++line_;
            for (const int id : ownAccessesOf(statement).writes) {
                if (!names_.contains(id))
                    holders_[names_[id] = choose(id, statement)] = id;
            }
            forEachOwnPart(statement, [&](Expr& part) {
                if (part.is(Expr::Kind::Variable))
                    part = nameExpr(names_.at(part.id));
            });
            for (Expr& part :
                 statement.target.is(Expr::Kind::Tuple) ? statement.target.parts : std::span<Expr>()) {
                if (part == py("(_, _)"))
                    part = nameExpr("_");
            }
            name(statement.body);
            name(statement.otherwise);
        }
        std::erase_if(statements, [](const Statement& statement) {
            return statement.is(Statement::Kind::Assign) && statement.target == statement.value;
        });
    }

private:
    struct Life {
        int first = 0; ///< Zero for an input.
        int last = 0;
        bool isRead = false;
        bool meetsOthers = false; ///< Its last reader takes two other results too, as attention does.
        bool isOnlyAdded = false;
        bool isReturned = false;
    };

    void measure(const Statements& statements) {
        for (const Statement& statement : statements) {
            const int start = ++line_;
            const Accesses own = ownAccessesOf(statement);
            const auto isTensor = [&](int id) { return variables_[id].annotation == "Tensor"; };
            for (const int id : own.reads) {
                Life& life = lives_[id];
                life.isOnlyAdded =
                    !life.isRead && statement.value.text == "+" &&
                    std::ranges::count(statement.value.parts, reference(Expr::Kind::Variable, id)) > 0;
                life.isRead = true;
                life.isReturned = statement.is(Statement::Kind::Return);
                life.last = start;
                life.meetsOthers = std::ranges::count_if(own.reads, isTensor) > 2;
            }
            for (const int id : own.writes)
                lives_.try_emplace(id, start).first->second.last = start;
            measure(statement.body);
            measure(statement.otherwise);
            if (statement.body.empty())
                continue;
            // What a block takes from outside outlives it, since a loop reads it again.
            const Accesses all = accessesOf(statement);
            for (const std::vector<int>* ids : {&all.reads, &all.writes}) {
                for (const int id : *ids)
                    lives_[id].last = lives_[id].first <= start ? line_ + 1 : lives_[id].last;
            }
        }
    }

    static std::string plainNameOf(const Variable& variable) {
        if (!variable.type || isFloat(variable.type->element))
            return "x";
        return variable.type->isTable()                      ? "items"
               : variable.type->element == ElementType::Bool ? "mask"
                                                             : "index";
    }

    bool isFree(const std::string& name, const Statement& statement) {
        const auto holder = holders_.find(name);
        if (holder == holders_.end())
            return true;
        const Life& life = lives_[holder->second];
        if (statement.is(Statement::Kind::For))
            return life.last < line_ && std::ranges::count(parameters_, name) == 0;
        return life.last < line_ || (life.last == line_ && life.first < line_);
    }

    std::string choose(int id, const Statement& statement) {
        const Variable& variable = variables_[id];
        const Life life = lives_[id];
        if (!life.isRead)
            return "_";
        const auto isTaken = [&](const std::string& name) { return !isFree(name, statement); };
        // A value that a run may leave unset must raise an error then, and not be an older one.
        if (statement.isPart || (life.isReturned && !variable.guard.empty()))
            return unusedName(variableNameFor(variable.hint, "result"),
                              [&](const std::string& name) { return holders_.contains(name); });
        const std::vector<int> reads = ownAccessesOf(statement).reads;
        std::string inherited = reads.empty() ? "" : names_.at(reads[0]);
        // A stack of layers passes one name along, and so can become a loop.
        if (callsListItem(statement.value) && !reads.empty() && !isTaken(inherited))
            return inherited;
        const bool isBrief =
            life.last == line_ + 1 && !statement.target.is(Expr::Kind::Tuple) && !life.meetsOthers;
        const std::string plain = plainNameOf(variable);
        if (!variable.hint.empty() && (variable.isNamed || !isBrief || plain != "x"))
            return unusedName(variableNameFor(variable.hint), isTaken);
        if (plain != "x")
            return unusedName(plain, isTaken);
        const Texts usual{"x", "out", "y", "z"};
        if (std::ranges::count(usual, inherited) > 0 && !isTaken(inherited))
            return inherited;
        if (!variable.hint.empty() && isTaken("x") && isTaken("out"))
            return unusedName(variableNameFor(variable.hint), isTaken);
        const auto free = std::ranges::find_if_not(usual, isTaken);
        return free == usual.end() ? unusedName("x", isTaken) : *free;
    }

    const std::vector<Variable>& variables_;
    std::map<int, Life> lives_;
    std::map<int, std::string> names_;
    std::map<std::string, int> holders_; ///< The last variable that got each name.
    Texts parameters_;
    int line_ = 0;
};

} // namespace

Texts nameVariables(Statements& statements, const std::vector<int>& inputs,
                    const std::vector<Variable>& variables, bool keepsInputNames) {
    VariableNamer namer(statements, variables);
    Texts names = namer.nameInputs(inputs, keepsInputNames);
    namer.name(statements);
    return names;
}

std::set<std::string> namesIn(const Statements& statements) {
    std::set<std::string> names;
    forEachPartIn(statements, [&](const Expr& part) {
        if (part.is(Expr::Kind::Name))
            names.insert(part.text);
    });
    return names;
}

} // namespace ty::pytorch
