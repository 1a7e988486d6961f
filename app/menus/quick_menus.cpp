#include "app/menus/quick_menus.h"

#include "widgets/common/dock.h"
#include "widgets/common/name_match.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/quick_list.h"
#include "widgets/common/theme.h"

#include <QMainWindow>
#include <QMenuBar>
#include <QPointer>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>

namespace ty::app {
namespace {

QPoint topMiddleOf(const QMainWindow& window) {
    const QWidget& middle = *window.centralWidget();
    return middle.mapToGlobal(QPoint(middle.width() / 2 - 200, 40));
}

QString withoutMnemonic(const QAction& action) {
    return action.text().section('\t', 0, 0).replace("&&", "\n").remove('&').replace('\n', '&');
}

void collectCommands(QMenu& menu, const QString& prefix, const QString& section,
                     std::vector<ui::QuickChoice>& choices) {
    emit menu.aboutToShow(); // The recent files menu is filled only on this signal.
    for (QAction* action : menu.actions()) {
        if (action->isSeparator() || !action->isEnabled())
            continue;
        const QString title = prefix + withoutMnemonic(*action);
        if (action->menu()) {
            collectCommands(*action->menu(), title + ": ", section, choices);
            continue;
        }
        const QString keys =
            action->shortcut().toString(QKeySequence::NativeText) + action->text().section('\t', 1);
        choices.push_back({.title = title + (action->isChecked() ? "  ✓" : ""),
                           .detail = keys.isEmpty() ? section : keys,
                           .names = {title, section + " " + title},
                           .take = [action = QPointer(action)] {
                               if (action)
                                   action->trigger();
                           }});
    }
}

void collectPanels(ui::Dock& dock, const std::function<void(QDockWidget*)>& reveal,
                   std::vector<ui::QuickChoice>& choices) {
    const auto* pages = qobject_cast<QStackedWidget*>(dock.widget());
    for (int tab = 0; tab < dock.tabs().count(); ++tab) {
        const QString title = dock.tabs().tabText(tab);
        const auto show = [&dock, reveal, tab] {
            reveal(&dock);
            dock.tabs().setCurrentIndex(tab);
        };
        choices.push_back({.title = "Show " + title, .detail = "Panel", .isFallback = true, .take = show});
        for (QPushButton* button :
             pages ? pages->widget(tab)->findChildren<QPushButton*>() : QList<QPushButton*>()) {
            if (!button->isEnabled() || !button->isVisibleTo(pages->widget(tab)))
                continue;
            choices.push_back({.title = title + ": " + button->text(),
                               .detail = "Panel",
                               .isFallback = true,
                               .take = [show, button = QPointer(button)] {
                                   show();
                                   if (button)
                                       button->click();
                               }});
        }
    }
}

} // namespace

void offerCommands(QMainWindow& window, const std::function<void(QDockWidget*)>& reveal) {
    std::vector<ui::QuickChoice> choices;
    for (const QAction* title : window.menuBar()->actions())
        collectCommands(*title->menu(), {}, withoutMnemonic(*title), choices);
    for (QDockWidget* each : window.findChildren<QDockWidget*>()) {
        if (auto* dock = dynamic_cast<ui::Dock*>(each))
            collectPanels(*dock, reveal, choices);
    }
    ui::QuickList::open(window, topMiddleOf(window), "Type a command", std::move(choices));
}

void offerNodesToFind(QMainWindow& window, const ui::Document& document, const ui::LiveRun& live,
                      const std::function<void(NodeId)>& goTo) {
    std::vector<ui::QuickChoice> choices;
    for (const NodeId id : document.analysis().order) {
        const Node& node = document.graph().node(id);
        const Operator* definition = document.operatorOf(id);
        const ValueFacts* facts = node.outputs.empty() ? nullptr : live.store().factsOf({id, 0});
        const QString shape = facts ? ui::toQt(toString(facts->type.shape)) : QString();
        choices.push_back(
            {.title = ui::toQt(node.name),
             .detail = (ui::toQt(node.op) + "  " + shape).trimmed(),
             .mark = ui::theme().of(definition ? definition->category : Category::Data),
             .names = (definition ? ui::namesOf(*definition) : QStringList{ui::toQt(node.op)}) << shape,
             .take = [goTo, id] { goTo(id); }});
    }
    ui::QuickList::open(window, topMiddleOf(window), "Find by name, operator or shape", std::move(choices));
}

} // namespace ty::app
