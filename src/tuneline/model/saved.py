"""The saved model: a JSON description and plain arrays, so that it outlives library versions."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tuneline.data.schema import Schema
from tuneline.errors import TunelineError
from tuneline.io.files import check_format, replacing
from tuneline.model import archive, migration, skops_files
from tuneline.model.adjustments import ADJUSTMENTS
from tuneline.model.blend_spec import BlendSpec, MemberSpec
from tuneline.model.decoders import ClassDecoder, NumberDecoder
from tuneline.model.encoder import Encoder
from tuneline.model.intervals import Band, Factor, Intervals
from tuneline.model.learners import LEARNERS
from tuneline.model.learners.forest_trees import Shares, Votes
from tuneline.model.learners.linear import LinearStart
from tuneline.model.learners.networks import Waves
from tuneline.model.model import Background, Member, Model
from tuneline.model.terms import Vocabulary
from tuneline.model.text_scores import TextScorer
from tuneline.model.transforms import DERIVED, TRANSFORMS

FORMAT = 3
# All that loading may build. Their names and fields are the format.
PARTS: list[type] = [
    *(BlendSpec, MemberSpec, Member, Encoder, ClassDecoder, NumberDecoder),
    *(LinearStart, Shares, Votes, Waves),
    *(Intervals, Band, Factor, Background),
    *(TextScorer, Vocabulary),
    *DERIVED,
    *TRANSFORMS,
    *LEARNERS,
    *ADJUSTMENTS,
]


def model_bytes(model: Model) -> bytes:
    parts = {one.name: getattr(model, one.name) for one in fields(model)}
    parts["schema"] = json.dumps(asdict(model.schema))
    return archive.dumps({"format": FORMAT, "model": parts})


def save_model(model: Model, path: Path) -> None:
    with replacing(path) as file:
        file.write(model_bytes(model))


def _model(file: BinaryIO, path: Path) -> Model:
    # This reads only the list of members, so a large file of another kind is refused at once.
    is_skops = skops_files.SCHEMA in archive.opened(file).namelist()
    file.seek(0)
    content = file.read()
    stored = skops_files.loads(content) if is_skops else archive.loads(content, PARTS)
    check_format(stored["format"], FORMAT, path)
    if is_skops:
        return migration.from_skops(stored)
    parts = stored["model"]
    return Model(**parts | {"schema": Schema.from_dict(json.loads(parts["schema"]))})


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Whatever goes wrong in here is a fault of that file."""
    try:
        yield
    except skops_files.UntrustedError as error:
        raise TunelineError(f"{path}: {error}") from None
    except archive.UnknownPartError as error:
        raise TunelineError(
            f"{path} holds {error}, which this tuneline does not know. Upgrade tuneline for it."
        ) from None
    except MemoryError:
        raise TunelineError(
            f"{path} needs more memory than there is, or than the {archive.MOST_BYTES:,} bytes "
            "that a model may hold. Check that it is a tuneline model."
        ) from None
    except TunelineError:
        raise
    except Exception:  # The libraries that parse its parts may raise anything.
        raise TunelineError(
            f"{path} is damaged, or is not a tuneline model. "
            "Restore it with `dvc checkout --force`, or make it again with `dvc repro`."
        ) from None


def load_model(path: Path, trusted: Iterable[str] = ()) -> Model:
    if not path.is_file():
        raise TunelineError(f"There is no model at {path}. Run `dvc repro`, or `dvc pull`.")
    with path.open("rb") as file, refusing_damage(path):
        if path.stat().st_size > archive.MOST_BYTES:
            raise MemoryError
        model = _model(file, path).trusting(trusted)
        # One row of gaps shows now whatever would fail later.
        model.outputs(np.full((1, len(model.schema.levels)), np.nan, np.float32))
    return model
