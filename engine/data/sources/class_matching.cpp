// The part of the data's readers that matches its classes to the model's, by name.

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/data/sources/data_sources.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// For each of the data's classes, the model's number for it.
using ClassNumbers = std::vector<std::optional<std::int64_t>>;

std::string listOfClasses(const Texts& classes) {
    constexpr std::size_t mostListed = 12;
    return join(classes | std::views::take(mostListed), ", ") + (classes.size() > mostListed ? "…" : "");
}

/// Ignores case and separators, because a class such as "T-shirt/top" may have the folder "t-shirt_top".
std::string looseName(const std::string& name) {
    std::string loose = lowerCase(name);
    std::erase_if(
        loose, [](char letter) { return std::string_view(" _-/").find(letter) != std::string_view::npos; });
    return loose;
}

ClassNumbers numbersByName(const Texts& own, const Texts& model) {
    std::multimap<std::string, std::int64_t> exact;
    std::multimap<std::string, std::int64_t> loose;
    for (std::int64_t number = 0; number < std::ssize(model); ++number) {
        exact.emplace(model[number], number);
        loose.emplace(looseName(model[number]), number);
    }
    ClassNumbers numbers;
    for (const std::string& name : own) {
        const auto [first, end] =
            exact.contains(name) ? exact.equal_range(name) : loose.equal_range(looseName(name));
        if (first != end && std::next(first) != end)
            fail("the class '{}' could be the model's class {} or {}", name, first->second,
                 std::next(first)->second);
        numbers.push_back(first == end ? std::nullopt : std::optional(first->second));
    }
    return numbers;
}

/// Empty unless every name is a number below `limit`.
ClassNumbers numbersAsNamed(const Texts& own, std::int64_t limit) {
    ClassNumbers numbers;
    for (const std::string& name : own) {
        const std::int64_t number = parseNumber<std::int64_t>(name).value_or(-1);
        if (number < 0 || number >= limit)
            return {};
        numbers.emplace_back(number);
    }
    return numbers;
}

bool keepsOrder(const ClassNumbers& numbers) {
    return std::ranges::equal(numbers, std::views::iota(std::int64_t{0}, std::ssize(numbers)));
}

void renumber(Column& labels, const ClassNumbers& numbers) {
    const Column old = labels;
    if (!old.extents.empty() && old.extents.back() == std::ssize(numbers) && isFloat(old.element))
        fail("its labels are probabilities of classes that are not in the model's order");
    labels.element = ElementType::F64;
    labels.read = [old, numbers](std::int64_t sample, std::byte* target) {
        const Tensor values = old.gather({&sample, 1});
        for (std::int64_t at = 0; at < values.size(); ++at) {
            const double label = values.at(at);
            if (!(label >= 0 && label < static_cast<double>(numbers.size())) || label != std::floor(label))
                fail("{}: its label is {}, which names no class", old.placeOf(sample), label);
            storeElement(ElementType::F64, target, at,
                         static_cast<double>(numbers[static_cast<std::size_t>(label)].value_or(0)));
        }
    };
}

/// Gives each new class an output index: first those that have no name, and then those of classes that the
/// data lacks.
Texts withNewClasses(Texts classes, const Texts& own, ClassNumbers& numbers,
                     std::optional<std::int64_t> scores) {
    const std::set<std::optional<std::int64_t>> taken(numbers.begin(), numbers.end());
    std::int64_t reused = 0;
    for (std::size_t at = 0; at < own.size(); ++at) {
        if (numbers[at])
            continue;
        while (taken.contains(reused))
            ++reused;
        const bool appends = std::ssize(classes) < scores.value_or(0) || reused >= std::ssize(classes);
        const std::int64_t number = appends ? std::ssize(classes) : reused++;
        classes.resize(std::max(std::ssize(classes), number + 1));
        classes[number] = own[at];
        numbers[at] = number;
    }
    return classes;
}

/// A model without class names is assumed to have its classes in alphabetical order of the folders. Throws
/// Error where that assumption is unsafe.
void requireKnownOrder(const Texts& own, const ModelNeeds& model) {
    constexpr auto remedy =
        "list the model's classes in order in classes.txt in the data's folder, or in its "
        "Output's Classes";
    if (model.classCount && std::ssize(own) < *model.classCount)
        fail("it has {} of the model's {} classes, and the model does not name them; {}", own.size(),
             *model.classCount, remedy);
    if (const ClassNumbers numbers = numbersAsNamed(own, std::ssize(own));
        !numbers.empty() && !keepsOrder(numbers))
        fail("its classes could be in the order of their numbers or of the alphabet, where 10 comes before "
             "2; {}",
             remedy);
}

} // namespace

void matchClasses(DataSet& data, const DataRequest& request, bool isOrderStated) {
    const Texts own = data.names.classes;
    const ModelNeeds& model = request.model;
    const bool trains = request.purpose == DataPurpose::Training;
    if (own.empty() || own == model.classes)
        return;
    ClassNumbers numbers = numbersByName(own, model.classes);
    const auto isMatched = [](const std::optional<std::int64_t>& number) { return number.has_value(); };
    if (std::ranges::none_of(numbers, isMatched)) {
        if (model.classes.empty() && !trains && !isOrderStated && model.classifies)
            requireKnownOrder(own, model);
        if (model.classes.empty() || trains)
            return;
        if (ClassNumbers named = numbersAsNamed(own, std::ssize(model.classes)); !named.empty())
            numbers = std::move(named);
    }
    if (const auto stranger = std::ranges::find_if_not(numbers, isMatched);
        stranger != numbers.end() && !trains)
        fail("the class '{}' is none of the model's: {}", own[stranger - numbers.begin()],
             listOfClasses(model.classes));
    data.names.classes = withNewClasses(model.classes, own, numbers, model.classCount);
    for (DataPart* part : {&data.training, &data.test}) {
        if (part->labels && !keepsOrder(numbers))
            renumber(*part->labels, numbers);
    }
}

} // namespace ty
