// Switch, Merge and Loop. A Switch only says which test stands for each of its conditions; every statement
// has the tests of its node's guard, and those become Ifs later.

#include "engine/analysis/body_analysis.h"
#include "engine/analysis/control_flow.h"
#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/ir/bodies.h"
#include "engine/ir/routing.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

void writeIdentity(NodeWriter& writer) {
    Translation& translation = writer.translation();
    const Value own{writer.node().id, 0};
    if (translation.originOf(own) != Source(own))
        return;
    const auto port = translation.model.trainingPorts.find(own.node);
    if (port == translation.model.trainingPorts.end()) {
        writer.give(py("$0.detach()", writer.tensor()));
        return;
    }
    const Expr predicate = writer.temporary(writer.tensor());
    const Expr result = writer.declare(0);
    translation.listing.variables[result.id].hint = translation.listing.variables[predicate.id].hint;
    writer.add({.target = result,
                .value = py(port->second == 0 ? "torch.zeros_like($0) if self.training else $0"
                                              : "torch.ones_like($0) if self.training else $0",
                            predicate)});
}

Exprs testsAt(const NodeWriter& writer, int port) {
    const Translation& translation = writer.translation();
    return translation.testsOf(guardOfSource(translation.analysis, writer.node().source(port)));
}

void writeSwitch(NodeWriter& writer) {
    const Node& node = writer.node();
    const Tensor* fixed = writer.fixed(predicatePort);
    if (node.hasInput(switchWeightsPort))
        fail("a Switch with weights can be written only where its index divides rows");
    const Expr predicate = writer.numberOrTensor(predicatePort);
    for (int port = 0; port < node.outputCount(); ++port) {
        const std::string_view test = choosesByIndex(node) ? "$0 == $1" : port == 0 ? "not $0" : "$0";
        writer.translation().setTest(switchCondition(node, port),
                                     fixed ? toExpr(fixed->at(0) == port) : py(test, predicate, port));
    }
}

/// The tests of a Merge's guard, apart from the one of whether it has a live input.
Guard guardBefore(const NodeWriter& writer) {
    Guard guard = writer.translation().analysis.of(writer.node().id).guard;
    guard.erase(Condition::isLive(writer.node().id));
    return guard;
}

void addPart(NodeWriter& writer, Statement statement, Guard guard) {
    guard.merge(guardBefore(writer));
    statement.isPart = true;
    writer.add(std::move(statement)).guard = writer.translation().testsOf(guard);
}

/// Where the wiring does not tell whether a Merge has a live input, a flag does.
void addLivenessFlag(NodeWriter& writer, const std::vector<Guard>& inputs) {
    Translation& translation = writer.translation();
    const Condition condition = Condition::isLive(writer.node().id);
    if (!translation.analysis.guardOf({writer.node().id, 0}).contains(condition))
        return;
    const Expr flag = translation.listing.addVariable({"is_live", true, {}, "bool", translation.loopGuard});
    writer.add({.target = flag, .value = toExpr(false)}).guard = translation.loopGuard;
    for (const Guard& guard : inputs)
        addPart(writer, {.target = flag, .value = toExpr(true)}, guard);
    translation.setTest(condition, flag);
}

void writeMerge(NodeWriter& writer) {
    Translation& translation = writer.translation();
    std::map<int, Guard> inputs;
    std::map<int, Expr> values;
    for (int port = 0; port < writer.node().inputCount(); ++port) {
        if (writer.has(port)) {
            inputs[port] = guardOfSource(translation.analysis, writer.node().source(port));
            values[port] = writer.tensor(port);
        }
    }
    const auto guards = inputs | std::views::values;
    addLivenessFlag(writer, {guards.begin(), guards.end()});
    const Expr result = writer.declare(0);
    for (const auto& [port, guard] : inputs)
        addPart(writer, {.target = result, .value = values[port]}, guard);
    if (writer.node().outputCount() < 2)
        return;
    const Expr index = writer.declare(1);
    translation.listing.variables[index.id].type.reset();
    translation.listing.variables[index.id].annotation = "int";
    translation.values[{writer.node().id, 1}].isNumber = true;
    for (const auto& [port, guard] : inputs)
        addPart(writer, {.target = index, .value = toExpr(port)}, guard);
}

RowChoice chooseRows(NodeWriter& writer, int port) {
    Listing& listing = writer.translation().listing;
    const int rank = writer.rank(predicatePort);
    const Exprs guard = testsAt(writer, predicatePort);
    const Expr mask = py(choosesByIndex(writer.node()) ? "$0 == $1"
                         : port == 0                   ? "~$0"
                                                       : "$0",
                         writer.tensor(predicatePort), port);
    RowChoice choice{.isMask = rank == 1};
    for (int axis = 0; axis < rank && !(choice.isMask && mask.is(Expr::Kind::Variable)); ++axis) {
        const bool isChoice = axis == rank - 1 && writer.has(switchWeightsPort);
        choice.indices.push_back(listing.addVariable({.hint = axis == 0  ? "rows"
                                                              : isChoice ? "slots"
                                                                         : "columns",
                                                      .isNamed = true,
                                                      .guard = guard}));
    }
    if (choice.indices.empty()) {
        choice.indices = {mask};
    } else {
        writer
            .add({.target = choice.isMask ? choice.indices[0] : tupleOf(choice.indices),
                  .value = choice.isMask ? mask : py("torch.where($0)", mask),
                  .isLazy = true})
            .guard = guard;
    }
    choice.test = py(choice.isMask ? "$0.any()" : "len($0) > 0", choice.indices[0]);
    return choice;
}

void writeRoute(NodeWriter& writer) {
    Translation& translation = writer.translation();
    const Node& node = writer.node();
    for (int port = 0; port < node.outputCount(); ++port) {
        const auto [entry, isNew] = translation.rowChoices.try_emplace({node.source(predicatePort), port});
        if (isNew)
            entry->second = chooseRows(writer, port);
        translation.setTest(switchCondition(node, port), entry->second.test);
        translation.values[{node.id, port}] = {};
    }
}

const RowChoice& rowsAt(const NodeWriter& writer, int port) {
    const Translation& translation = writer.translation();
    const Value list = *writer.node().wire(port);
    return translation.rowChoices.at({translation.graph.node(list.node).source(predicatePort), list.port});
}

void writeTake(NodeWriter& writer) {
    const RowChoice& rows = rowsAt(writer, rowListPort);
    const std::int64_t first = writer.context().integer("first");
    const std::int64_t count = writer.context().integer("axes");
    Exprs indices;
    for (std::int64_t axis = 0; axis < count; ++axis) {
        const Expr& positions = rows.indices.at(first + axis);
        const bool isBroadcast = writer.context().has(0) && writer.type().shape[axis] == Dim(1) &&
                                 writer.type(rowSpacePort).shape[first + axis] != Dim(1);
        indices.push_back(isBroadcast ? py("torch.zeros_like($0)",
                                           rows.isMask ? py("$0.nonzero()[:, 0]", positions) : positions)
                                      : positions);
    }
    // The other axes of the rows stay, with a size of 1.
    indices.resize(indices.size() + first + count - 1, nameExpr("None"));
    writer.give(py("$0[*$1]", writer.tensor(), indices));
}

/// The result starts as zeros, before any of its branches, so that each of them is one If.
void startJoinedRows(NodeWriter& writer, const Expr& result) {
    Translation& translation = writer.translation();
    const TensorType& type = writer.resultType();
    Exprs sizes;
    for (int axis = 0; axis < type.rank(); ++axis) {
        const bool isOfRows = axis < writer.context().integer("axes");
        if (!isOfRows && !translation.canExpress(type.shape[axis]))
            fail("PyTorch code needs the size of its rows, which only a run tells");
        sizes.push_back(isOfRows ? writer.sizeOf(rowSpacePort, axis) : writer.size(type.shape[axis]));
    }
    writer.add({.target = result, .value = writer.made(py("torch.zeros($0)", sizes), type.element)}).guard =
        testsAt(writer, rowSpacePort);
    Statements& statements = *translation.statements;
    const auto choosesRows = [&](const Statement& statement) {
        return statement.isLazy && std::ranges::count(accessesOf(statement).writes,
                                                      rowsAt(writer, rowListPort).indices[0].id) > 0;
    };
    const auto place = std::find_if(statements.begin(), statements.end() - 1, choosesRows);
    std::rotate(place, statements.end() - 1, statements.end());
}

void writeJoin(NodeWriter& writer) {
    const Analysis& analysis = writer.translation().analysis;
    const std::int64_t axes = writer.context().integer("axes");
    std::vector<Guard> guards;
    for (int port = 0; port < writer.node().inputCount(); port += portsOfRowPart) {
        guards.push_back(guardOfSource(analysis, writer.node().source(port)));
        guards.back().merge(guardOfSource(analysis, writer.node().source(port + rowListPort)));
    }
    addLivenessFlag(writer, guards);
    const Expr result = writer.declare(0);
    startJoinedRows(writer, result);
    for (int port = 0; port < writer.node().inputCount(); port += portsOfRowPart) {
        const RowChoice& rows = rowsAt(writer, port + rowListPort);
        const Exprs indices(rows.indices.begin(), rows.indices.begin() + axes);
        const int rowAxes = writer.rank(port) - (writer.resultType().rank() - static_cast<int>(axes));
        const Expr part = py(rowAxes > 1 ? "$0.flatten(0, $1)" : "$0", writer.tensor(port), rowAxes - 1);
        // A row may choose one port twice, and then += would count it once.
        addPart(writer,
                writer.context().flag("sums")
                    ? Statement{Statement::Kind::Evaluate, result,
                                py("$0.index_put_($1, $2, accumulate=True)", result, indices, part)}
                    : Statement{.target = py("$0[*$1]", result, indices), .value = part},
                guards[port / portsOfRowPart]);
    }
}

class LoopWriter {
public:
    explicit LoopWriter(NodeWriter& loop)
        : loop_(loop),
          translation_(loop.translation()),
          body_(bodyOf(translation_.graph, loop.node().id)),
          carriedCount_(carriedCount(loop.node())) {}

    void write() {
        Statement loop = head();
        Statements* const outer = std::exchange(translation_.statements, &loop.body);
        const Exprs outerGuard = std::exchange(
            translation_.loopGuard, translation_.testsOf(translation_.analysis.of(loop_.node().id).guard));
        if (running_ != Expr())
            breakUnless(running_);
        translation_.writeNodesIn(loop_.node().id);
        endIteration();
        translation_.statements = outer;
        translation_.loopGuard = outerGuard;
        loop_.add(std::move(loop));
        for (int output = 0; output < std::ssize(results_); ++output)
            loop_.give(output < carriedCount_ ? results_[output] : py("torch.stack($0)", results_[output]),
                       output);
    }

private:
    NodeWriter writerOf(NodeId port) const { return {translation_, translation_.graph.node(port)}; }

    Expr startVariable(Variable variable, const Expr& value) {
        variable.isNamed = true;
        Expr started = translation_.listing.addVariable(std::move(variable));
        translation_.listing.variables[started.id].guard =
            loop_.add({.target = started, .value = value}).guard;
        return started;
    }

    Statement head() {
        for (int port = firstCarriedPort; port < loop_.node().inputCount(); ++port) {
            // What is computed from weights is written before the Loop, since later nodes may read it too.
            const Value* wire = loop_.node().wire(port);
            if (wire && translation_.rearrangesWeights(wire->node) && !loop_.weight(port))
                loop_.tensor(port);
        }
        for (int output = 0; output < loop_.node().outputCount(); ++output) {
            if (output >= carriedCount_) {
                const std::string name = writerOf(body_.outputs[output + 1]).place().name;
                results_.push_back(startVariable(
                    {.hint = name.empty() ? "steps" : name, .annotation = "list[Tensor]"}, py("[]")));
                continue;
            }
            NodeWriter port = writerOf(body_.inputs[firstCarriedPort + output]);
            Variable carried = translation_.listing.variables[port.declare(0).id];
            carried.hint = carried.hint.empty() ? "state" : carried.hint;
            results_.push_back(startVariable(carried, loop_.tensor(firstCarriedPort + output)));
            port.give(results_.back());
        }
        if (loop_.has(loopConditionPort) && !loop_.isFilledWith(loopConditionPort, 1))
            running_ = startVariable({.hint = "running"}, loop_.numberOrTensor(loopConditionPort));
        const Expr iteration = translation_.listing.addVariable({"iteration", true, {}, "int"});
        writerOf(body_.inputs[tripLimitPort]).giveNumber(iteration);
        writerOf(body_.inputs[loopConditionPort]).giveNumber(toExpr(true));
        return {Statement::Kind::For, iteration,
                loop_.has(tripLimitPort)
                    ? py("range($0)", hinted("iterations", loop_.integers(tripLimitPort).at(0)))
                    : py("itertools.count()")};
    }

    void breakUnless(const Expr& goesOn) {
        Statement& exit = loop_.add({.kind = Statement::Kind::Break});
        if (goesOn != toExpr(false))
            exit.guard.push_back(py("not $0", goesOn));
    }

    void endIteration() {
        Exprs targets;
        Exprs values;
        for (int output = 0; output < std::ssize(results_); ++output) {
            const Expr value = writerOf(body_.outputs[output + 1]).tensor();
            if (output >= carriedCount_) {
                loop_.add({Statement::Kind::Evaluate, results_[output],
                           py("$0.append($1)", results_[output], value)});
            } else if (value != results_[output]) {
                targets.push_back(results_[output]);
                values.push_back(value);
            }
        }
        const Expr goesOn = writerOf(body_.outputs[0]).numberOrTensor(0);
        // A condition that is itself carried must be read before it is replaced.
        if (running_ == Expr() && std::ranges::count(targets, goesOn) > 0)
            running_ = translation_.listing.addVariable({"running", true});
        const bool testsAtStart =
            running_ != Expr() && loop_.has(loopConditionPort) && !loop_.isFilledWith(loopConditionPort, 1);
        if (running_ != Expr() && goesOn != toExpr(true)) {
            targets.push_back(running_);
            values.push_back(goesOn);
        }
        if (targets.size() == 1)
            loop_.add({.target = targets[0], .value = values[0]});
        else if (!targets.empty())
            loop_.add({.target = tupleOf(targets), .value = tupleOf(values)});
        if (!testsAtStart && goesOn != toExpr(true))
            breakUnless(running_ == Expr() ? goesOn : running_);
    }

    NodeWriter& loop_;
    Translation& translation_;
    const Body body_;
    const int carriedCount_;
    Exprs results_; ///< The carried variables, and then the lists that collect the others.
    Expr running_;
};

} // namespace

void addControlRules(Rules& rules) {
    rules.insert({
        {"Identity", writeIdentity},
        {own::switchNode, writeSwitch},
        {own::merge, writeMerge},
        {own::routeRows, writeRoute},
        {own::takeRows, writeTake},
        {own::joinRows, writeJoin},
    });
    rules[own::loop] = [](NodeWriter& writer) { LoopWriter(writer).write(); };
    rules[own::isTraining] = [](NodeWriter& writer) { writer.giveNumber(py("self.training")); };
}

} // namespace ty::pytorch
