#include "app/menus/machine_menu.h"

#include "app/files/dialogs.h"
#include "engine/backends/cpu/device.h"
#include "widgets/common/plain_text.h"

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
    const WorkerLocation place = live_.location();
    offer("This machine", !place.isRemote(), [this] { useHost({}); });
    for (const QString& host : QSettings().value(recentHostsKey).toStringList())
        offer(host, ui::toQt(place.host) == host, [=, this] { useHost(host); });
    connect(addAction("Another machine…"), &QAction::triggered, this, &MachineMenu::askForHost,
            Qt::QueuedConnection);
    addSeparator();
    offer("The widest instruction set", place.instructionSet.empty(),
          [=, this] { live_.moveTo({place.host, {}}); });
    for (const std::string& name : cpu::instructionSetCaps())
        offer("Up to " + ui::toQt(name), place.instructionSet == name,
              [=, this] { live_.moveTo({place.host, name}); });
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
            checkHost(host.toStdString());
        } catch (const Error& error) {
            return report(*parentWidget()->window(), "That host cannot be used", error.what());
        }
        QStringList hosts = QStringList{host} + QSettings().value(recentHostsKey).toStringList();
        hosts.removeDuplicates();
        QSettings().setValue(recentHostsKey, hosts.mid(0, mostRecentHosts));
    }
    live_.moveTo({host.toStdString(), {}});
}

} // namespace ty::app
