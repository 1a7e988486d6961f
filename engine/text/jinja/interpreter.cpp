#include "engine/text/jinja/interpreter.h"

#include "engine/text/jinja/builtins.h"
#include "engine/text/jinja/operators.h"
#include "engine/text/jinja/printing.h"

#include <algorithm>
#include <span>

namespace ty::jinja {
namespace {

/// Each iteration, macro call and captured block has its own, so what it sets does not outlast it.
struct Scope {
    const Scope* outer = nullptr;
    Variables variables;
};

enum class Flow { Next, Break, Continue };

class Interpreter {
public:
    Interpreter(const SyntaxTree& tree, Heap& heap, Variables variables)
        : tree_(tree), heap_(heap), globals_{nullptr, std::move(variables)} {}

    std::string run() {
        try {
            execute(*tree_.root, globals_);
        } catch (const Error& error) {
            fail("line {}: {}", line_, error.what());
        }
        return std::move(output_);
    }

private:
    Flow execute(const SyntaxNode& node, Scope& scope) {
        const Descent descent = heap_.descend();
        const auto& parts = node.children;
        switch (node.kind) {
        case Syntax::Block:
            hideNames(node, scope);
            for (const SyntaxNode* statement : parts) {
                if (const Flow flow = execute(*statement, scope); flow != Flow::Next)
                    return flow;
            }
            break;
        case Syntax::If:
            for (std::size_t i = 0; i < parts.size(); i += 2) {
                if (!parts[i] || evaluate(*parts[i], scope).isTrue())
                    return execute(*parts[i + 1], scope);
            }
            break;
        case Syntax::Print: print(toText(heap_, evaluate(*parts[0], scope))); break;
        case Syntax::Set: assign(*parts[0], evaluate(*parts[1], scope), scope); break;
        case Syntax::Macro:
            scope.variables[node.text] = {Kind::Macro, std::ssize(macros_)};
            macros_.push_back(&node);
            break;
        case Syntax::For: return runLoop(node, scope);
        case Syntax::Break: return Flow::Break;
        case Syntax::Continue: return Flow::Continue;
        default: throw std::logic_error("not a statement");
        }
        return Flow::Next;
    }

    void hideNames(const SyntaxNode& block, Scope& scope) {
        const auto hidden = tree_.hiddenNames.find(&block);
        if (hidden == tree_.hiddenNames.end())
            return;
        heap_.countSteps(hidden->second.size());
        for (const std::string_view name : hidden->second)
            scope.variables[name] = Value::undefined(name);
    }

    void print(std::string_view text) {
        heap_.countBytes(text.size());
        appendText(output_, text);
    }

    void assign(const SyntaxNode& target, const Value& value, Scope& scope) {
        const Descent descent = heap_.descend();
        if (target.kind == Syntax::Variable) {
            scope.variables[target.text] = value;
        } else if (target.kind == Syntax::Attribute) {
            const Value owner = evaluate(*target.children[0], scope);
            if (owner.kind != Kind::Namespace)
                fail("only a namespace's attributes can be set, and this is {}", owner.typeName());
            setItem(heap_, owner, Value::ofText(target.text), value);
        } else {
            const Values items = itemsOf(heap_, value);
            if (items.size() != target.children.size())
                fail("expected {} values to unpack, got {}", target.children.size(), items.size());
            for (std::size_t i = 0; i < items.size(); ++i)
                assign(*target.children[i], items[i], scope);
        }
    }

    Flow runLoop(const SyntaxNode& node, Scope& scope) {
        const SyntaxNode& target = *node.children[0];
        const SyntaxNode* condition = node.children[2];
        const Values candidates = itemsOf(heap_, evaluate(*node.children[1], scope));
        heap_.countBytes(candidates.size() * sizeof(Value));
        const Value loop = heap_.make(Kind::Loop);
        Object& state = *loop.object;
        // The condition runs as late as it can, because it may read what earlier iterations set.
        std::size_t next = 0;
        state.fetchItem = [&] {
            while (next < candidates.size()) {
                const Value& item = candidates[next++];
                Scope trial{&scope};
                if (condition)
                    assign(target, item, trial);
                if (!condition || evaluate(*condition, trial).isTrue()) {
                    state.items.push_back(item);
                    return true;
                }
            }
            return false;
        };
        // Jinja runs `else` unless some iteration reached the end of the body.
        bool hasCompletedOne = false;
        Flow flow = Flow::Next;
        for (std::size_t i = 0; flow != Flow::Break && (i < state.items.size() || state.fetchItem()); ++i) {
            state.position = i;
            Scope iteration{&scope, {{"loop", loop}}};
            assign(target, state.items[i], iteration);
            flow = execute(*node.children[3], iteration);
            hasCompletedOne = hasCompletedOne || flow == Flow::Next;
        }
        state.fetchItem = nullptr;
        Scope otherwise{&scope};
        return hasCompletedOne || !node.children[4] ? Flow::Next : execute(*node.children[4], otherwise);
    }

    Value capture(const SyntaxNode& block, Scope scope) {
        std::string outer = std::exchange(output_, {});
        execute(block, scope);
        return heap_.text(std::exchange(output_, std::move(outer)));
    }

    Value lookUp(std::string_view name, const Scope& innermost) {
        for (const Scope* scope = &innermost; scope; scope = scope->outer) {
            heap_.countSteps();
            if (const auto found = scope->variables.find(name); found != scope->variables.end())
                return found->second;
        }
        return isFunction(name) ? Value{Kind::Function, 0, name} : Value::undefined(name);
    }

    Value evaluate(const SyntaxNode& node, const Scope& scope) {
        const Descent descent = heap_.descend();
        line_ = node.line;
        switch (node.kind) {
        case Syntax::None: return Value::none();
        case Syntax::Bool: return Value::ofBool(node.number != 0);
        case Syntax::Integer: return Value::ofInteger(node.number);
        case Syntax::String: return Value::ofText(node.text);
        case Syntax::Variable: return lookUp(node.text, scope);
        case Syntax::Call:
        case Syntax::Filter:
        case Syntax::Test: return call(node, scope);
        case Syntax::Comparison: return Value::ofBool(holds(node, scope));
        case Syntax::Logic: {
            const Value left = evaluate(*node.children[0], scope);
            return left.isTrue() == (node.text == "or") ? left : evaluate(*node.children[1], scope);
        }
        case Syntax::Conditional: {
            const SyntaxNode* chosen = node.children[evaluate(*node.children[0], scope).isTrue() ? 1 : 2];
            return chosen ? evaluate(*chosen, scope) : Value();
        }
        case Syntax::Captured: return capture(*node.children[0], {&scope});
        case Syntax::Unsupported: throw Error(node.text);
        default: break;
        }
        Values operands;
        heap_.countSteps(node.children.size());
        operands.reserve(node.children.size());
        for (const SyntaxNode* child : node.children)
            operands.push_back(child ? evaluate(*child, scope) : Value::none());
        return combine(node, std::move(operands));
    }

    /// For the nodes that need the values of all their children.
    Value combine(const SyntaxNode& node, Values operands) {
        switch (node.kind) {
        case Syntax::List: return heap_.make(Kind::List, std::move(operands));
        case Syntax::Tuple: return heap_.make(Kind::Tuple, std::move(operands));
        case Syntax::Dict: {
            const Value dict = heap_.make(Kind::Dict);
            for (std::size_t i = 0; i < operands.size(); i += 2)
                setItem(heap_, dict, operands[i], operands[i + 1]);
            return dict;
        }
        case Syntax::Attribute: return attributeOf(heap_, operands[0], node.text);
        case Syntax::Item: return itemOf(heap_, operands[0], operands[1]);
        case Syntax::Slice: return sliceOf(heap_, operands[0], operands[1], operands[2], operands[3]);
        case Syntax::Not: return Value::ofBool(!operands[0].isTrue());
        case Syntax::Sign: return calculate(heap_, node.text, Value::ofInteger(0), operands[0]);
        case Syntax::Arithmetic: return calculate(heap_, node.text, operands[0], operands[1]);
        default: throw std::logic_error("not an expression");
        }
    }

    bool holds(const SyntaxNode& comparison, const Scope& scope) {
        Value left = evaluate(*comparison.children[0], scope);
        for (const SyntaxNode* link : std::span(comparison.children).subspan(1)) {
            const Value right = evaluate(*link->children[0], scope);
            if (!compare(heap_, link->text, left, right))
                return false;
            left = right;
        }
        return true;
    }

    Value call(const SyntaxNode& node, const Scope& scope) {
        const Value first = evaluate(*node.children[0], scope);
        Arguments arguments{node.kind == Syntax::Call ? first.text : node.text};
        for (const SyntaxNode* argument : std::span(node.children).subspan(1)) {
            if (argument->kind == Syntax::Named)
                arguments.named.emplace_back(argument->text, evaluate(*argument->children[0], scope));
            else
                arguments.positional.push_back(evaluate(*argument, scope));
        }
        if (node.kind == Syntax::Filter)
            return applyFilter(heap_, first, arguments);
        if (node.kind == Syntax::Test)
            return Value::ofBool(applyTest(heap_, first, arguments));
        first.requireDefined();
        switch (first.kind) {
        case Kind::Function: return callFunction(heap_, arguments);
        case Kind::Method: return callMethod(heap_, first.object->items[0], arguments);
        case Kind::Macro: return callMacro(*macros_[first.number], arguments);
        default: fail("{} cannot be called", first.typeName());
        }
    }

    Value callMacro(const SyntaxNode& macro, const Arguments& arguments) {
        const auto parameters = std::span(macro.children).subspan(1);
        if (arguments.positional.size() > parameters.size())
            fail("'{}' has too many arguments", macro.text);
        heap_.countSteps(parameters.size());
        Variables named(arguments.named.begin(), arguments.named.end());
        Scope scope{&globals_};
        std::vector<const SyntaxNode*> missing;
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            const std::string& name = parameters[i]->text;
            Value& value = scope.variables[name] = Value::undefined(name);
            if (i < arguments.positional.size())
                value = arguments.positional[i];
            else if (const auto given = named.extract(name))
                value = given.mapped();
            else if (parameters[i]->children[0])
                missing.push_back(parameters[i]);
        }
        if (!named.empty())
            fail("'{}' does not take the argument '{}'", macro.text, named.begin()->first);
        for (const SyntaxNode* parameter : missing)
            scope.variables[parameter->text] = evaluate(*parameter->children[0], scope);
        return capture(*macro.children[0], std::move(scope));
    }

    const SyntaxTree& tree_;
    Heap& heap_;
    Scope globals_;
    std::vector<const SyntaxNode*> macros_;
    std::string output_;
    int line_ = 1;
};

} // namespace

std::string render(const SyntaxTree& tree, Heap& heap, Variables variables) {
    return Interpreter(tree, heap, std::move(variables)).run();
}

} // namespace ty::jinja
