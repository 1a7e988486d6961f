// Prints the modules as classes.

#include "engine/io/pytorch/code/forward_method.h"
#include "engine/io/pytorch/code/modules.h"

#include <algorithm>
#include <format>

namespace ty::pytorch {
namespace {

/// What the instances of a class differ in.
struct Argument {
    std::string name;
    Texts hints;
    Exprs values; ///< For each instance.
    bool isUsedInForward = false;
};

std::vector<Expr*> literalsIn(Statements& statements) {
    std::vector<Expr*> literals;
    forEachPartIn(statements, [&](Expr& part) {
        if (part.is(Expr::Kind::Literal))
            literals.push_back(&part);
    });
    return literals;
}

std::string annotationOf(const Exprs& literals) {
    std::set<std::string> types;
    for (const Expr& literal : literals) {
        const std::string& text = literal.text;
        types.insert(text[0] == '"'                                  ? "str"
                     : text[0] == '('                                ? "tuple"
                     : text == "True" || text == "False"             ? "bool"
                     : text.find_first_of(".e") != std::string::npos ? "float"
                                                                     : "int");
    }
    return join(types, " | ");
}

/// A size that layers both take and give is named for the first that takes it and the last that gives it.
void nameArguments(std::vector<Argument>& arguments, std::set<std::string> taken) {
    const auto lastOf = [&](const std::string& hint) {
        const auto found = std::find_if(arguments.rbegin(), arguments.rend(), [&](const Argument& argument) {
            return std::ranges::count(argument.hints, hint) > 0;
        });
        return found == arguments.rend() ? nullptr : &*found;
    };
    for (Argument& argument : arguments) {
        std::string name = argument.hints[0].empty() ? "value" : argument.hints[0];
        if (name.starts_with("in_") && lastOf("out_" + name.substr(3)) == &argument)
            name = name.substr(3);
        else if (name.starts_with("out_") && lastOf(name) != &argument)
            name = "hidden_" + name.substr(4);
        argument.name = unusedName(variableNameFor(identifierFor(name)),
                                   [&](const auto& other) { return taken.contains(other); });
        taken.insert(argument.name);
    }
}

std::set<std::string> attributesOf(const Instance& instance) {
    std::set<std::string> names;
    for (const Statement& statement : instance.construction) {
        const Exprs& call = statement.value.parts;
        if (statement.target.is(Expr::Kind::Attribute))
            names.insert(statement.target.text);
        else if (call.size() > 1 && call[0].text == "register_buffer")
            names.insert(call[1].text.substr(1, call[1].text.size() - 2));
    }
    return names;
}

/// A list of equal modules becomes a comprehension.
void shortenRepeats(Expr& list) {
    constexpr std::size_t longestItem = 48;
    if (list.is(Expr::Kind::List) && list.parts.size() > 1 && list.parts[0].is(Expr::Kind::Call) &&
        toText(list.parts[0]).size() <= longestItem && std::ranges::all_of(list.parts, [&](const Expr& item) {
            return toText(item) == toText(list.parts[0]);
        }))
        list = {Expr::Kind::Repeated, {}, {list.parts[0]}, static_cast<int>(list.parts.size())};
}

class ClassPrinter {
public:
    ClassPrinter(Modules modules, const Listing& listing)
        : instances_(std::move(modules.instances)), listing_(listing), constructors_(instances_.size()) {
        std::map<std::string, std::size_t> known;
        for (std::size_t at = 0; at < instances_.size(); ++at) {
            const auto [entry, isNew] = known.try_emplace(outlineOfClass(instances_[at]), classes_.size());
            classes_.resize(known.size());
            classes_[entry->second].push_back(at);
            classOf_.push_back(entry->second);
        }
    }

    std::string run() && {
        for (const std::vector<std::size_t>& members : classes_)
            printClass(members);
        return std::move(text_);
    }

private:
    std::string statedNameOf(const Instance& instance) const {
        const auto stated = listing_.classNames.find(instance.path);
        return instance.path.empty()                 ? "Model"
               : stated == listing_.classNames.end() ? ""
                                                     : classNameFor(stated->second);
    }

    std::string outlineOfClass(const Instance& instance) const {
        Statements all = instance.construction;
        for (const int id : instance.inputs)
            all.push_back({.target = reference(Expr::Kind::Variable, id),
                           .value = nameExpr(listing_.variables[id].annotation)});
        all.insert(all.end(), instance.forward.begin(), instance.forward.end());
        std::vector<int> variables;
        return statedNameOf(instance) + "\n" + outlineOf(std::move(all), variables, [&](Expr& part) {
                   if (part.is(Expr::Kind::Literal))
                       part.text = "#";
                   if (part.is(Expr::Kind::Instance))
                       part.id = static_cast<int>(classOf_[part.id]);
               });
    }

    std::string nameOfClass(const std::vector<std::size_t>& members) {
        const Instance& instance = instances_[members[0]];
        std::string name = statedNameOf(instance);
        if (name.empty() || name == "Sequential" || name == "ModuleList") {
            std::string stem;
            for (const std::size_t member : members)
                stem = stem.empty() ? withoutNumber(instances_[member].path.back()) : stem;
            name = classNameFor(stem);
        }
        const std::set<std::string> attributes = attributesOf(instance);
        // A variant is named for the member that it adds, as a block with a downsample is.
        if (const auto base = attributesByClass_.find(name); base != attributesByClass_.end()) {
            Texts added;
            std::ranges::set_difference(attributes, base->second, std::back_inserter(added));
            name = added.size() == 1 ? classNameFor(name + "_With_" + added[0]) : name;
        }
        const auto isTaken = [&](const std::string& one) {
            return attributesByClass_.contains(one) || listing_.helpers.contains(one);
        };
        if (isTaken(name))
            name += std::to_string(
                unusedNumber(2, [&](std::int64_t number) { return isTaken(name + std::to_string(number)); }));
        attributesByClass_[name] = attributes;
        return name;
    }

    /// Replaces the first instance's literals by arguments, where the others' differ.
    std::vector<Argument> extractArguments(const std::vector<std::size_t>& members) {
        Instance& first = instances_[members[0]];
        std::vector<Argument> arguments;
        std::vector<std::tuple<Expr*, std::size_t, bool>> uses;
        for (const auto body : {&Instance::construction, &Instance::forward}) {
            std::vector<std::vector<Expr*>> literals;
            literals.reserve(members.size());
            for (const std::size_t member : members)
                literals.push_back(literalsIn(instances_[member].*body));
            for (std::size_t at = 0; at < literals[0].size(); ++at) {
                Exprs values;
                for (const std::vector<Expr*>& own : literals)
                    values.push_back({Expr::Kind::Literal, own.at(at)->text});
                if (std::ranges::count(values, values[0]) == std::ssize(values))
                    continue;
                const auto same = std::ranges::find(arguments, values, &Argument::values);
                uses.emplace_back(literals[0][at], same - arguments.begin(), body == &Instance::forward);
                Argument& argument =
                    same == arguments.end() ? arguments.emplace_back(Argument{.values = values}) : *same;
                argument.hints.push_back(literals[0][at]->hint);
                argument.isUsedInForward = argument.isUsedInForward || body == &Instance::forward;
            }
        }
        nameArguments(arguments, attributesOf(first));
        for (const auto& [literal, number, isInForward] : uses) {
            const std::string& name = arguments[number].name;
            *literal = isInForward ? attributeExpr(nameExpr("self"), name) : nameExpr(name);
        }
        for (const Argument& argument : arguments) {
            if (argument.isUsedInForward)
                first.construction.push_back({.target = attributeExpr(nameExpr("self"), argument.name),
                                              .value = nameExpr(argument.name)});
        }
        return arguments;
    }

    static Expr constructorCall(const std::string& name, const std::vector<Argument>& arguments,
                                std::size_t instance) {
        Expr call = py("$0()", nameExpr(name));
        bool isPositional = true;
        for (const Argument& argument : arguments) {
            isPositional =
                isPositional && (argument.name.ends_with("channels") || argument.name.ends_with("features"));
            const Expr value = hinted(argument.name.starts_with("hidden_") ? "out_" + argument.name.substr(7)
                                                                           : argument.name,
                                      argument.values[instance]);
            call.parts.push_back(isPositional ? value : Expr{Expr::Kind::Keyword, argument.name, {value}});
        }
        return call;
    }

    std::string annotationOfResults(const std::vector<int>& results) const {
        constexpr std::size_t mostListed = 3;
        const auto annotationFor = [&](int id) {
            return id < 0 ? "Tensor" : listing_.variables[id].annotation;
        };
        const bool areTensors =
            std::ranges::all_of(results, [&](int id) { return annotationFor(id) == "Tensor"; });
        return results.size() == 1            ? annotationFor(results[0])
               : results.size() <= mostListed ? "tuple[" + join(results, ", ", annotationFor) + "]"
               : areTensors                   ? "tuple[Tensor, ...]"
                                              : "tuple";
    }

    void printInputs(const Instance& model, const Texts& names) {
        constexpr std::size_t longestShape = 44;
        Texts lines;
        for (std::size_t at = 0; at < names.size(); ++at) {
            const std::optional<TensorType>& type = listing_.variables[model.inputs[at]].type;
            const std::string shape =
                type ? join(type->shape, ", ", [](const Dim& size) { return toString(size); }) : "";
            if (type && !type->isTable() && shape.size() <= longestShape)
                lines.push_back(std::format("    {}: {} ({})\n", names[at], nameOf(type->element), shape));
        }
        if (!lines.empty())
            text_ +=
                "    \"\"\"Its inputs, in which a name is any size:\n\n" + join(lines, "") + "    \"\"\"\n\n";
    }

    void printMethod(const std::string& name, const Texts& parameters, const std::string& result,
                     const Statements& body) {
        std::set<std::string> names = namesIn(body);
        printMethodHead(text_, name, parameters, result);
        printStatements(text_, body, 2, [&](const std::string& other) { return names.contains(other); });
    }

    void printClass(const std::vector<std::size_t>& members) {
        for (const std::size_t member : members) {
            forEachPartIn(instances_[member].construction, [&](Expr& part) {
                if (part.is(Expr::Kind::Instance))
                    part = constructors_[part.id];
            });
        }
        Instance& first = instances_[members[0]];
        const std::string name = nameOfClass(members);
        const std::vector<Argument> arguments = extractArguments(members);
        for (std::size_t at = 0; at < members.size(); ++at)
            constructors_[members[at]] = constructorCall(name, arguments, at);
        Texts parameters;
        for (const Argument& argument : arguments)
            parameters.push_back(argument.name + ": " + annotationOf(argument.values));
        forEachPartIn(first.construction, shortenRepeats);
        Texts inputs = nameVariables(first.forward, first.inputs, listing_.variables, first.path.empty());
        rollLoops(first.forward, inputs);

        text_ += std::format("\n\nclass {}(nn.{}):\n", name, first.forward.empty() ? "Sequential" : "Module");
        if (first.path.empty())
            printInputs(first, inputs);
        if (first.construction.size() > 1 || first.forward.empty()) {
            printMethod("__init__", parameters, "None", first.construction);
            text_ += first.forward.empty() ? "" : "\n";
        }
        for (std::size_t at = 0; at < inputs.size(); ++at)
            inputs[at] += ": " + listing_.variables[first.inputs[at]].annotation;
        if (!first.forward.empty())
            printMethod("forward", inputs, annotationOfResults(first.results), first.forward);
    }

    std::vector<Instance> instances_;
    const Listing& listing_;
    Exprs constructors_;                            ///< The call that makes each instance.
    std::vector<std::vector<std::size_t>> classes_; ///< The instances of each, inner classes first.
    std::vector<std::size_t> classOf_;
    std::map<std::string, std::set<std::string>> attributesByClass_;
    std::string text_;
};

} // namespace

std::string sourceOf(Modules modules, const Listing& listing, const Texts& notes) {
    std::set<std::string> words;
    for (const Instance& instance : modules.instances) {
        for (const Statements* body : {&instance.construction, &instance.forward}) {
            for (const std::string& name : namesIn(*body))
                words.insert(name.substr(0, name.find('.')));
        }
    }
    std::string classes = ClassPrinter(std::move(modules), listing).run();
    for (const auto& [name, source] : listing.helpers) {
        if (words.contains(name))
            classes.insert(0, "\n\n" + source);
    }
    const bool namesTensor = classes.find(": Tensor") != std::string::npos ||
                             classes.find("> Tensor") != std::string::npos ||
                             classes.find("[Tensor") != std::string::npos;
    return std::format("\"\"\"{}\n\"\"\"\n\n{}{}from torch import {}nn\n{}", join(notes, "\n"),
                       words.contains("itertools") ? "import itertools\n\n" : "",
                       words.contains("torch") ? "import torch\n" : "", namesTensor ? "Tensor, " : "",
                       classes);
}

} // namespace ty::pytorch
