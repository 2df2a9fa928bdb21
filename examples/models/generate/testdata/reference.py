"""Print the greedy continuations that Python's libraries give: MODEL TOKENIZER JOB_AS_JSON.

Every step reads the whole text afresh, so the cache is checked as well.
"""

import json
import sys

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from tokenizers import Tokenizer

END_OF_TEXT = 50256

session = onnxruntime.InferenceSession(sys.argv[1])
tokenizer = Tokenizer.from_file(sys.argv[2]).compile()
job = json.loads(sys.argv[3])
empty = {p.name: np.zeros((1, p.shape[1], 0, p.shape[3]), np.float32) for p in session.get_inputs()[1:]}

texts = []
for prompt in job["prompts"]:
    ids = list(tokenizer.encode(prompt).ids)
    for _ in range(job["tokens"]):
        token = int(session.run(["logits"], {"input_ids": np.array([ids], np.int64), **empty})[0].argmax())
        if token == END_OF_TEXT:
            break
        ids.append(token)
    texts.append(tokenizer.decode(ids))
print(json.dumps(texts))
