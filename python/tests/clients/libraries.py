"""Use a library that makes its own sessions: `libraries.py fastembed|rapidocr [--install]`.

It serves six requests on three threads, and prints a digest of each answer.
"""

import hashlib
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np


def fastembed() -> Callable[[int], bytes]:
    """Return a function that embeds some long texts."""
    from fastembed import TextEmbedding

    model = TextEmbedding("sentence-transformers/all-MiniLM-L6-v2", specific_model_path="build/clients/minilm")
    return lambda request: np.stack(list(model.embed([f"Request {request} gives memory back. " * 100] * 4))).tobytes()


def rapidocr() -> Callable[[int], bytes]:
    """Return a function that draws a page and reads it, with the models in RapidOCR's wheel."""
    from PIL import Image, ImageDraw
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "warning"})

    def read(request: int) -> bytes:
        page, text = Image.new("RGB", (960, 736), "white"), f"Request number {request}"
        ImageDraw.Draw(page).text((100, 300), text, "black", font_size=64)
        found = engine(page)
        assert found.txts == (text,), found.txts
        return found.boxes.tobytes() + np.array(found.scores).tobytes()

    return read


if __name__ == "__main__":
    if "--install" in sys.argv:
        import ortshim

        ortshim.install()
    serve = {"fastembed": fastembed, "rapidocr": rapidocr}[sys.argv[1]]()
    with ThreadPoolExecutor(3) as threads:
        for answer in threads.map(serve, range(6)):
            print(hashlib.sha256(answer).hexdigest())
