"""Write the files that package npy is tested on, with NumPy itself."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


def save(name: str, array: NDArray[Any], version: tuple[int, int] | None = None) -> None:
    """Write an array beside this script."""
    with Path(__file__).with_name(f"{name}.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)


def main() -> None:
    """Write every fixture. Each that can counts up from zero, in row-major order."""
    for code in TYPES:
        save(np.dtype(code).name, np.arange(6).reshape(2, 3).astype(code))
    cube = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    save("fortran", np.asfortranarray(cube))
    save("big_endian", cube.astype(">f4"))
    save("big_endian_fortran", np.asfortranarray(cube.astype(">f4")))
    save("big_endian_complex", np.array([1 + 2j, 3 + 4j], ">c8"))
    save("version2", cube, (2, 0))
    save("version3", cube, (3, 0))
    save("scalar", np.array(0, np.float32))
    save("vector", np.arange(5, dtype=np.float32))
    save("empty", np.zeros((2, 0, 3), np.float32))
    save("strings", np.array(["a", "bc"]))
    save("objects", np.array([None]))
    save("records", np.zeros(2, [("x", "<f4"), ("y", "<f4")]))


if __name__ == "__main__":
    main()
