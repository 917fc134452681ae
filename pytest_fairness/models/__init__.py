"""The model interface, its back ends and the result cache. Importing it imports no torch."""

from pytest_fairness.models._backend import (
    MASK,
    Answer,
    Backend,
    Chat,
    Classification,
    Continuation,
    Embedding,
    Feature,
    Fill,
    Generation,
    Masking,
    Operation,
    Question,
    Stream,
    Tokens,
    Turn,
    Vector,
    plain_text,
)
from pytest_fairness.models._calls import LoopObserver, current_case
from pytest_fairness.models._fingerprint import fingerprint
from pytest_fairness.models._functions import UserCode, name_of
from pytest_fairness.models._generation import as_chat, functions_in, read_schema, read_tools
from pytest_fairness.models._hf._checkpoint import Checkpoint
from pytest_fairness.models._hf._local import LocalBackend
from pytest_fairness.models._load import (
    LOCAL_OPTIONS,
    import_object,
    load_model,
    read_options,
    split_spec,
)
from pytest_fairness.models._memo import close_caches, warn_uncached
from pytest_fairness.models._model import (
    Model,
    ModelLike,
    as_model,
    checked_texts,
    new_model,
    runner_of,
)
from pytest_fairness.models._prompted import Prompted, with_prompt
from pytest_fairness.models._reply import Reply, finish, returned, revised
from pytest_fairness.models._runner import ABILITIES, Call, CallObserver, RequestPlanner, Runner
from pytest_fairness.models._spending import FAULTS, NO_ANSWERS, Meter
from pytest_fairness.models._stand_ins import stand_in
