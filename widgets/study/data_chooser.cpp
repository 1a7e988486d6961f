#include "widgets/study/data_chooser.h"

#include "widgets/common/small_controls.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

DataChooser::DataChooser(const QString& name, QString withoutData, const QString& samplePath)
    : withoutData_(std::move(withoutData)), label_(makeSmallLabel(name + "Data")) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(label_, 1);
    const auto add = [&](const QString& text, const QString& purpose, const std::function<void()>& choose) {
        QToolButton* button = makeSmallButton(text, purpose);
        button->setObjectName(name + "On" + text);
        connect(button, &QToolButton::clicked, this, choose, Qt::QueuedConnection);
        row->addWidget(button);
        return button;
    };
    none_ = add("None", "Use the samples that the model's inputs hold", [this] { setPath({}); });
    add("Sample", "Use the Fashion-MNIST images that come with the program",
        [=, this] { setPath(samplePath); });
    add("File…", "Use a CSV table, or arrays", [this] { emit dialogWanted(false); });
    add("Folder…", "Use a folder of IDX files, arrays or images", [this] { emit dialogWanted(true); });
    setPath({});
}

void DataChooser::setPath(const QString& path) {
    path_ = path;
    none_->setEnabled(!path.isEmpty());
    label_->setText(path.isEmpty() ? withoutData_ : "Data: " + QFileInfo(path).fileName());
}

} // namespace ty::ui
