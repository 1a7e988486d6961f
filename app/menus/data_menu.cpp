#include "app/menus/data_menu.h"

#include "widgets/common/plain_text.h"

#include <QToolButton>

namespace ty::app {

DataMenu::DataMenu(ui::LiveRun& live, DataFiles& files, QWidget* parent)
    : QMenu("Data", parent), live_(live) {
    addAction("Run on a folder…", this, [&files] { files.chooseForLiveRun(true); });
    addAction("Run on a file…", this, [&files] { files.chooseForLiveRun(false); });
    addSeparator();
    QAction* reload = addAction("Read the data again", this, [&live] { live.setData(live.settings().data); });
    QAction* clear = addAction("Clear the data", this, [&live] { live.setData({}); });
    const auto refresh = [this, reload, clear] {
        for (QAction* action : actions()) {
            const bool needsData = action == reload || action == clear;
            action->setEnabled(!live_.followsTraining() && (!needsData || !live_.settings().data.empty()));
        }
    };
    connect(&live, &ui::LiveRun::settingsChanged, this, refresh);
    refresh();
}

QToolButton* DataMenu::makeButton() {
    constexpr int maxNamePixels = 130;
    auto* button = new QToolButton;
    button->setObjectName("liveData");
    button->setAccessibleName("Data");
    button->setMenu(this);
    button->setPopupMode(QToolButton::InstantPopup);
    const auto refresh = [this, button] {
        const Path& path = live_.settings().data;
        QString name = button->fontMetrics().elidedText(ui::toQt(path.filename().string()), Qt::ElideMiddle,
                                                        maxNamePixels);
        button->setText(path.empty() ? "Data" : "Data: " + name.replace('&', "&&"));
        button->setToolTip(ui::plainToolTip(path.empty()
                                                ? "Chooses samples for the live run to go through"
                                                : ui::toQt("The live run goes through " + path.string())));
    };
    connect(&live_, &ui::LiveRun::settingsChanged, button, refresh);
    refresh();
    return button;
}

} // namespace ty::app
