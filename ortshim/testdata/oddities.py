"""Write the odd models that only the session tests need, beside this file.

It needs the packages in the repository's testdata/requirements.txt.
"""

from pathlib import Path

from onnx import parser, save_model

HEADER = """<
    ir_version: 9, opset_import: ["": 20, "ai.onnx.ml": 3], producer_name: "oddities", domain: "test",
    model_version: 7, doc_string: "An odd model.", metadata_props: ["colour": "red", "empty": ""]
>"""

MODELS = {
    # Outputs that ORT could serve with an input's or a weight's own memory.
    "aliases": """
        (float[n] x) => (float[n] x, float[n] same, float[2] weight, float[2] folded, seq(float[n]) listed)
        <float[2] weight = {1, 2}> {
            same = Identity(x)
            folded = Add(weight, weight)
            listed = SequenceConstruct(x)
        }""",
    # The output is twice as long as it is declared.
    "misdeclared": """
        (float[n] x) => (float[n] twice) {
            twice = Concat<axis = 0>(x, x)
        }""",
    "overridable": """
        (float[2] x, float[2] bias) => (float[2] y) <float[2] bias = {10, 20}> {
            y = Add(x, bias)
        }""",
    "counts": """
        (map(string, float) counts) => (float[1, 2] row) {
            row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["ant", "bee"]>(counts)
        }""",
}

for name, text in MODELS.items():
    save_model(parser.parse_model(f"{HEADER} {name} {text}"), Path(__file__).with_name(f"{name}.onnx"))
