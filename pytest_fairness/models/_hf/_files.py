"""Finds a checkpoint's files, in a folder or on the hub, and fetches only those that are needed."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pytest_fairness import _context
from pytest_fairness._errors import ModelError
from pytest_fairness.models._memo import remembered

# Below this size a file is always read: it could be rewritten within one tick of the file clock.
_BIG_FILE = 16 * 2**20

_HUB_SECONDS = 10
_HUB_REFUSALS = (401, 403, 404, 410)
_VOCABULARY = re.compile(
    r"tokenizer\.json|tekken\.json|vocab[^/]*|[^/]*\.(model|spm|tiktoken|tokenizer)|tokenizer\.model\.\w+"
)
_SETTINGS = re.compile(
    r"(generation_|adapter_|tokenizer_)?config\.json|special_tokens_map\.json|added_tokens\.json"
    r"|merges\.txt|bpe\.codes|dict\.txt|chat_template\.\w+|additional_chat_templates/.*"
    r"|modules\.json|\d+_\w+/config\.json"
)
# The first of these files that a folder has says where its weights are. Any others are copies.
_WEIGHTS = {
    "adapter_model.safetensors": r"adapter_model\.safetensors",
    "adapter_model.bin": r"adapter_model\.bin",
    "model.safetensors": r"model\.safetensors",
    "model.safetensors.index.json": r"(?!consolidated)[^/]*\.safetensors(\.index\.json)?",
    "pytorch_model.bin": r"pytorch_model\.bin",
    "pytorch_model.bin.index.json": r"(?!training_args|optimizer)[^/]*\.bin(\.index\.json)?",
}

POOLINGS = ("mean", "cls", "last", "max")
_SPELLINGS = {"mean_tokens": "mean", "cls_token": "cls", "lasttoken": "last", "max_tokens": "max"}


@dataclass(frozen=True)
class Files:
    name: str
    """For messages and reports: the hub name, or the folder's last part."""
    folder: Path
    commit: str | None
    """``None`` for a folder of the user's, whose contents may change."""
    with_code: bool

    def paths(self) -> list[str]:
        """The files that decide the model's results."""
        found = [*self.folder.glob("*"), *self.folder.glob("*/*")]
        names = [path.relative_to(self.folder).as_posix() for path in found if path.is_file()]
        return _needed(names, self.with_code)

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def has_weights(self) -> bool:
        return bool(_weights(self.paths()))

    def has_vocabulary(self) -> bool:
        # Tokenizers that work on bytes or characters have no vocabulary file.
        tokenizer = str(self.json("tokenizer_config.json").get("tokenizer_class"))
        return tokenizer.startswith(("ByT5", "Canine", "Perceiver")) or any(
            map(_VOCABULARY.fullmatch, self.paths())
        )

    def chat_template(self) -> Any:
        """The template, or several by name, wherever the checkpoint keeps it. ``None`` without."""
        if self.has("chat_template.jinja"):
            return (self.folder / "chat_template.jinja").read_text("utf-8", errors="replace")
        # Multimodal checkpoints may have only the second, which their processor reads.
        files = ("tokenizer_config.json", "chat_template.json")
        return next(filter(None, (self.json(file).get("chat_template") for file in files)), None)

    def json(self, name: str) -> Any:
        """The contents of a JSON file, or ``{}`` if there is no such file."""
        if not self.has(name):
            return {}
        try:
            return json.loads((self.folder / name).read_bytes())
        except (OSError, ValueError) as error:
            raise ModelError(
                f"Cannot read {name} of {self.name} ({error}). Save or download the model again."
            ) from None


class Pooling(NamedTuple):
    mode: str = "mean"
    stages: tuple[Path | None, ...] = ()
    """What follows the pooling: a dense layer's folder, or ``None`` to scale to unit length."""


@dataclass(frozen=True)
class LoadPlan:
    name: str
    base: Files
    adapter: Files | None
    tokenizer: Files
    kind: str
    device: str
    dtype: str
    chat: bool
    reasoning: str | None
    reasoning_tokens: int
    pooling: Pooling | None
    contents: str
    """A digest of the files, as they were when the plan was made."""


def declared_pooling(files: Files) -> Pooling | None:
    modes: list[str] = []
    stages: list[Path | None] = []
    for module in files.json("modules.json"):
        stage = module["type"].rpartition(".")[2]
        if stage == "Pooling":
            config = files.json(f"{module['path']}/config.json")
            flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
            named = config.get("pooling_mode") or [f.removeprefix("pooling_mode_") for f in flags]
            modes += ([named] if isinstance(named, str) else named) or ["not stated"]
        elif stage in ("Dense", "Normalize"):
            stages.append(files.folder / module["path"] if stage == "Dense" else None)
        elif stage != "Transformer":
            modes.append(stage)
    if not modes:
        return None
    mode = " and ".join(_SPELLINGS.get(mode, mode) for mode in modes)
    if mode not in POOLINGS:
        raise ModelError(
            f"The pooling of {files.name} ({mode}) is not supported. Load it with "
            "sentence-transformers, and give as_model an object with an embed method."
        )
    return Pooling(mode, tuple(stages))


def locate(spec: str, path: Path, with_code: bool) -> Files:
    """The files of ``spec``: those in ``path`` if that is a folder, or else the hub's."""
    if path.is_dir():
        _reject_gguf(spec, [file.name for file in path.glob("*")])
        return Files(path.resolve().name, path.resolve(), None, with_code)
    if path.is_file():
        _reject_gguf(spec, [path.name])
        raise ModelError(f"{spec} is a file. Name the folder that holds the model's config.json.")
    name, _, revision = spec.partition("@")
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        if "gguf" in spec.lower() and not spec.startswith((".", "/")):  # As org/name-GGUF:Q4_K_M.
            raise _gguf_error(spec)
        raise ModelError(
            f"There is no folder {spec!r}, and that is not a model's name on the Hugging Face hub. "
            "Give a folder, or a name such as gpt2 or org/name@revision."
        )
    folder = _snapshot(name, revision or "main", with_code)
    return Files(name, folder, folder.name, with_code)


def _reject_gguf(spec: str, names: list[str]) -> None:
    if not _weights(names) and any(name.lower().endswith(".gguf") for name in names):
        raise _gguf_error(spec)


def _gguf_error(spec: str) -> ModelError:
    return ModelError(
        f"{spec} is in GGUF format, which is not loaded here. Serve it with llama.cpp's server "
        "(llama-server -m FILE.gguf), and test openai:NAME?base_url=http://localhost:8080/v1."
    )


def _snapshot(name: str, revision: str, with_code: bool) -> Path:
    import huggingface_hub as hub

    cached = _cached_snapshot(name, revision)
    if _context.current().planning:
        if cached is None:
            raise ModelError(f"--fairness-plan downloads no model. Run `hf download {name}` first.")
        return cached
    try:
        info = hub.model_info(name, revision=revision, timeout=_HUB_SECONDS)
    except Exception as error:  # The hub's clients share no base class for network faults.
        if cached is None:
            raise _not_found(name, revision, error) from None
        # A branch or a tag may have moved since the copy was made. A commit cannot.
        if _status_of(error) in _HUB_REFUSALS and revision != cached.name:
            raise ModelError(
                f"{_not_found(name, revision, error)} The copy in the cache may be out of date. "
                f"To test it anyway, name {name}@{cached.name}, or set HF_HUB_OFFLINE=1."
            ) from None
        return cached
    names = [file.rfilename for file in info.siblings or []]
    _reject_gguf(name, names)
    needed = _needed(names, with_code)
    if cached and cached.name == info.sha and all((cached / file).is_file() for file in needed):
        return cached
    try:
        bar = _download_bar()
        return Path(
            hub.snapshot_download(name, revision=revision, allow_patterns=needed, tqdm_class=bar)
        )
    except Exception as error:
        raise _not_found(name, revision, error) from None


def _cached_snapshot(name: str, revision: str) -> Path | None:
    import huggingface_hub as hub

    for file in ("config.json", "adapter_config.json"):
        try:
            found = hub.try_to_load_from_cache(name, file, revision=revision)
        except (OSError, ValueError):
            return None
        if isinstance(found, str):
            return Path(found).parent
    return None


def _download_bar() -> Any:
    from huggingface_hub.utils.tqdm import tqdm

    stream = _context.current().terminal()

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options |= {"file": stream, "disable": stream is None, "leave": False}
            super().__init__(*args, **options)  # type: ignore[no-untyped-call]

    return Bar


def _status_of(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _not_found(name: str, revision: str, error: Exception) -> ModelError:
    from huggingface_hub import errors

    if isinstance(error, errors.RevisionNotFoundError):
        return ModelError(f"{name} has no revision {revision!r}. Name a branch, tag or commit.")
    if isinstance(error, errors.GatedRepoError):
        return ModelError(f"{name} is gated. Accept its terms on the hub, and set HF_TOKEN.")
    if _status_of(error) in _HUB_REFUSALS or isinstance(error, errors.HFValidationError):
        return ModelError(
            f"There is no folder {name!r}, and the Hugging Face hub gives no model of that name. "
            "Check the spelling. For a private model, set HF_TOKEN."
        )
    return ModelError(
        f"There is no folder {name!r}, and no such model could be fetched from the Hugging Face "
        f"hub ({type(error).__name__}). Check the spelling, the network and HF_HUB_OFFLINE."
    )


def _needed(names: list[str], with_code: bool) -> list[str]:
    needed = [
        name
        for name in names
        if _SETTINGS.fullmatch(name)
        or _VOCABULARY.fullmatch(name)
        or (with_code and re.fullmatch(r"[^/]*\.py", name))
    ]
    # A sentence-transformers model keeps its later stages in numbered folders.
    stages = {match[0] for name in names if (match := re.match(r"\d+_\w+/", name))}
    return sorted(needed + [file for stage in ("", *stages) for file in _weights(names, stage)])


def _weights(names: list[str], folder: str = "") -> list[str]:
    for first, pattern in _WEIGHTS.items():
        if folder + first in names:
            return [name for name in names if re.fullmatch(folder + pattern, name)]
    return []


def content_hash(path: Path, *, from_hub: bool) -> str:
    """A hash of a file's contents. A big file is read again only when it has changed."""
    real = path.resolve()
    if from_hub and real.parent.name == "blobs" and re.fullmatch(r"[0-9a-f]{40,64}", real.name):
        return real.name

    def read() -> str:
        with real.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    stat = real.stat()
    if stat.st_size < _BIG_FILE:
        return read()
    key = [os.fspath(real), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino]
    return remembered(key, read)
