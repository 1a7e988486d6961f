#include "widgets/common/name_match.h"

#include "widgets/common/plain_text.h"

#include <algorithm>

namespace ty::ui {
namespace {

QString normalisedForSearch(const QString& text) {
    return text.toLower().remove(' ').remove('_').replace(u'×', u'x');
}

} // namespace

std::optional<int> matchRank(const QStringList& names, const QString& query) {
    const QString wanted = normalisedForSearch(query);
    std::optional<int> best;
    for (const QString& raw : names) {
        if (const QString name = normalisedForSearch(raw); name.contains(wanted))
            best = std::min(best.value_or(2), int{name != wanted} + int{!name.startsWith(wanted)});
    }
    if (best || !query.contains(' '))
        return best;
    const QString all = normalisedForSearch(names.join('\n'));
    return std::ranges::all_of(query.split(' '),
                               [&](const QString& word) { return all.contains(normalisedForSearch(word)); })
               ? std::optional(3)
               : std::nullopt;
}

QStringList namesOf(const Operator& definition) {
    QStringList names{toQt(definition.title), toQt(definition.type)};
    std::ranges::transform(definition.aliases, std::back_inserter(names), toQt);
    return names;
}

} // namespace ty::ui
