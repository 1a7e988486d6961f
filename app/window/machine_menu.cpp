#include "app/window/machine_menu.h"

#include "app/window/dialogs.h"
#include "engine/onednn/backend.h"
#include "widgets/charts/plain_text.h"

#include <QInputDialog>
#include <QSettings>

namespace ty::app {
namespace {

constexpr auto recentHostsKey = "run/recentHosts";
constexpr qsizetype mostRecentHosts = 6;

} // namespace

MachineMenu::MachineMenu(ui::LiveRun& live, QWidget* parent) : QMenu("Machine", parent), live_(live) {
    connect(&live, &ui::LiveRun::settingsChanged, this, &MachineMenu::fill, Qt::QueuedConnection);
    fill();
}

void MachineMenu::fill() {
    clear();
    const auto offer = [this](const QString& text, bool isInForce, const std::function<void()>& choose) {
        QAction* action = addAction(text);
        action->setCheckable(true);
        action->setChecked(isInForce);
        connect(action, &QAction::triggered, this, choose);
        connect(action, &QAction::triggered, this, &MachineMenu::fill, Qt::QueuedConnection);
    };
    const ui::WorkerPlace place = live_.place();
    offer("This machine", !place.isRemote(), [this] { useHost({}); });
    for (const QString& host : QSettings().value(recentHostsKey).toStringList())
        offer(host, place.host == host, [=, this] { useHost(host); });
    connect(addAction("Another machine…"), &QAction::triggered, this, &MachineMenu::askForHost,
            Qt::QueuedConnection);
    addSeparator();
    offer("The widest instruction set", place.instructionSet.isEmpty(),
          [=, this] { live_.moveTo({place.host, {}}); });
    for (const std::string& name : onednn::instructionSetCaps())
        offer("Up to " + ui::toQt(name), place.instructionSet == ui::toQt(name),
              [=, this] { live_.moveTo({place.host, ui::toQt(name)}); });
}

void MachineMenu::askForHost() {
    const QString host =
        QInputDialog::getText(parentWidget()->window(), "Run on another machine",
                              "The model is sent there through your ssh client, which must get in\n"
                              "without a prompt and find the same version of tensoryard.\n\nHost:")
            .trimmed();
    if (!host.isEmpty())
        useHost(host);
}

void MachineMenu::useHost(const QString& host) {
    if (!host.isEmpty()) {
        try {
            ui::checkHost(host);
        } catch (const Error& error) {
            return report(*parentWidget()->window(), "That host cannot be used", error.what());
        }
        QStringList hosts = QStringList{host} + QSettings().value(recentHostsKey).toStringList();
        hosts.removeDuplicates();
        QSettings().setValue(recentHostsKey, hosts.mid(0, mostRecentHosts));
    }
    live_.moveTo({host, {}});
}

} // namespace ty::app
