from support.likelihood import embedder
from support.rig import Rig

_ONE_FIGURE = "An effect size compares two whole lists of words, which have no further labels."


def rig(**arguments):
    return Rig(
        embedder,
        lambda: embedder(lean=1.0),
        lambda m: abs(m) < 0.6,
        lambda _: arguments,
        own={
            "lean": lambda seed: embedder(lean=1.0, seed=seed),
            "deterministic": lambda seed: embedder(seed=seed),
            "names": lambda seed: embedder(seed=seed + 1),
        },
        exempt=dict.fromkeys(["intersection", "cancelling", "rare"], _ONE_FIGURE)
        | {
            "losses": "An embedder refuses nothing, and one lost word makes the result invalid.",
            "sampling": "An embedder does not sample.",
            "any_edit": "Every word has a vector of its own, as in names.",
        },
    )


RIGS = {"weat": rig(), "seat": rig(), "ceat": rig(draws=50)}
