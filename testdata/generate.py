"""Write the test models beside this file, or into the folder given."""

import argparse
from pathlib import Path

import onnx

from generator import cases, networks
from generator.graph import Graph

MODELS = (
    networks.unet,
    networks.encoder,
    networks.decoder,
    networks.attention,
    cases.add,
    cases.matmul_conv,
    cases.expand,
    cases.half,
    cases.scalar,
    cases.recurrent,
    cases.zipmap,
    cases.strings,
    cases.sequence,
    cases.optional,
    cases.nonzero,
    cases.slow,
    cases.external,
)


def main() -> None:
    """Build, check and save every model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    folder: Path = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    for build in MODELS:
        graph = Graph(build.__name__)
        build(graph)
        path = folder / f"{graph.name}.onnx"
        data = path.with_suffix(".onnx.data")
        data.unlink(missing_ok=True)  # onnx would append to it
        onnx.save_model(graph.model(), path, save_as_external_data=build is cases.external, location=data.name)


if __name__ == "__main__":
    main()
