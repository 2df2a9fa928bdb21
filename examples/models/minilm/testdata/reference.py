"""Print the token ids and embeddings that Python's libraries give: MODEL TOKENIZER TEXTS_AS_JSON."""

import json
import sys

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from tokenizers import Tokenizer, Truncation

tokenizer = Tokenizer.from_file(sys.argv[2])
tokenizer.padding, tokenizer.truncation = None, Truncation(256)
compiled = tokenizer.compile()
rows = [list(compiled.encode(text).ids) for text in json.loads(sys.argv[3])]

longest = max(map(len, rows))
ids = np.array([row + [0] * (longest - len(row)) for row in rows], np.int64)
mask = (ids != 0).astype(np.int64)
inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
(hidden,) = onnxruntime.InferenceSession(sys.argv[1]).run(["last_hidden_state"], inputs)
means = (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)
print(json.dumps({"ids": rows, "vectors": (means / np.linalg.norm(means, axis=1, keepdims=True)).tolist()}))
