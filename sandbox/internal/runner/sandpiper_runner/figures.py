"""Makes `plt.show()` save its figures where the runner collects them, whichever backend the code chose."""

import os
import time

from .hooks import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = "/tmp/.sandpiper-figures"


def install() -> None:
    after_import("matplotlib.pyplot", _patch)


def _patch(pyplot: "Any") -> None:
    def save(figure: "Any", *args: object, **kwargs: object) -> None:
        os.makedirs(FOLDER, exist_ok=True)
        figure.savefig(f"{FOLDER}/{time.time_ns()}.png", format="png", bbox_inches="tight")

    def show(*args: object, **kwargs: object) -> None:
        for number in pyplot.get_fignums():
            save(pyplot.figure(number))
        # As after a window was closed: the next plot starts a new figure.
        pyplot.close("all")

    pyplot.show = show
    pyplot.Figure.show = save
