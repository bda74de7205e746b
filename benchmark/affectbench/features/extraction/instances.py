"""The extractors that this process has loaded, which are kept from one shard to the next."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast

from affectbench.features.cache.shelves import Kind
from affectbench.features.extraction.factory import ExtractorFactory
from affectbench.features.extractor import Extractor, LayeredExtractor, TextExtractor
from affectbench.features.failures import blamed, prints_diverted
from affectbench.parallel.devices import torch_device

_MODELS_KEPT = 2
_loaded: dict[tuple[object, ...], tuple[Extractor, AbstractContextManager[Any]]] = {}
"""Each extractor with its lock. The one that was used last comes last."""
_loading = threading.Lock()


@contextmanager
def loaded(factory: ExtractorFactory, kind: Kind, device: str) -> Iterator[Extractor]:
    """An extractor that can make this kind, held by one thread at a time unless it is thread-safe."""
    if kind == "audio":  # Decoding needs its sample rate, and no model.
        yield factory.fresh()
        return
    layer = None if kind in ("layers", "transcripts") else factory.layer
    key = (factory.instance_key(), kind == "transcripts", layer, device)
    with _loading, factory.running(), blamed(f"{factory.spec} could not be loaded", factory.files):
        factory.import_code()
        if key not in _loaded:
            while len(_loaded) >= _MODELS_KEPT:
                del _loaded[next(iter(_loaded))]
            extractor = _load(factory, kind, device)
            _loaded[key] = extractor, nullcontext() if extractor.thread_safe else threading.Lock()
        extractor, lock = _loaded[key] = _loaded.pop(key)
    with lock, factory.running(), prints_diverted():
        yield extractor


def _load(factory: ExtractorFactory, kind: Kind, device: str) -> Extractor:
    extractor = factory.fresh()
    # A frozen dataclass takes these too.
    object.__setattr__(extractor, "device", torch_device(device) if factory.uses_torch else device)
    if kind == "layers" and isinstance(extractor, LayeredExtractor):
        object.__setattr__(extractor, "layer", None)
    if kind == "transcripts":
        cast(TextExtractor, extractor).load_recogniser()
    else:
        extractor.load()
    return extractor
