#pragma once

#include "widgets/study/study_controls.h"

namespace ty::ui {

/// Lists what else the model considered in one token's place, and leads to the other views of it.
class TokenDetails : public QWidget {
    Q_OBJECT

public:
    TokenDetails();

    void present(const GeneratedToken& token, std::size_t position);

signals:
    void attentionWanted();
    void tensorsWanted();

private:
    StudyTable* alternatives_;
};

} // namespace ty::ui
