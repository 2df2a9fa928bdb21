"""Tensors in a device's pool, which other libraries take by DLPack."""

from __future__ import annotations

import contextlib
import ctypes
import math
import operator
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from . import _dlpack, _library, _sessions

if TYPE_CHECKING:  # `ortshim exec` brings the package to Python 3.10 too
    from typing import Self


class _Block:
    """A block of a pool, freed with its last reference. NumPy sees it as a vector of bytes."""

    def __init__(self, device: bytes, size: int) -> None:
        handle, address = _sessions.handle(), ctypes.c_void_p()
        if size > np.iinfo(np.intp).max:
            raise _library.OutOfMemoryError(f"ortshim: {size} bytes do not fit in an address space")
        handle.call("ortshim_alloc", device, max(size, 1), ctypes.byref(address))  # NumPy wants an address
        # At exit an array may still be in use, and the system is about to take everything back.
        weakref.finalize(self, _free, handle, device, address).atexit = False
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (address.value, False)}


def _free(handle: _library.Handle, device: bytes, address: ctypes.c_void_p) -> None:
    with contextlib.suppress(_library.ForkedError):  # the block is the parent's
        handle.call("ortshim_free", device, address)


class Tensor:
    """A contiguous array in the pool of a device, such as "cpu" or "cuda:0".

    `numpy.from_dlpack` and `torch.from_dlpack` share its memory, which lasts as long as any of them does.
    """

    def __init__(self, shape: Iterable[int], dtype: npt.DTypeLike = np.float32, device: str = "cpu") -> None:
        """Allocate a tensor whose elements are uninitialised, as `numpy.empty` does."""
        shape, dtype = tuple(map(operator.index, shape)), np.dtype(dtype)
        if dtype.kind not in "biufc" or not dtype.isnative:
            raise TypeError(f"ortshim: a tensor holds native numbers or booleans, not {dtype}")
        if min(shape, default=0) < 0:
            raise ValueError(f"ortshim: shape {shape} has a negative length")
        self._device = device
        # This array does the bookkeeping. Its elements are never read: they may be on a device.
        block = _Block(_library.text(device), math.prod(shape) * dtype.itemsize)
        self._array = np.asarray(block).view(dtype).reshape(shape)

    @classmethod
    def from_numpy(cls, array: npt.ArrayLike, device: str = "cpu") -> Self:
        """Return a copy of an array on a device."""
        source = np.asarray(array, order="C")
        tensor = cls(source.shape, source.dtype, device)
        _copy(device, tensor._array, "cpu", source)
        return tensor

    def to_numpy(self) -> npt.NDArray[Any]:
        """Return a copy on the host."""
        array = np.empty(self.shape, self.dtype)
        _copy("cpu", array, self._device, self._array)
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of an element."""
        return self._array.dtype

    @property
    def device(self) -> str:
        """The name of the device."""
        return self._device

    @property
    def address(self) -> int:
        """The address of the first element on the device, as `IOBinding` takes it."""
        return self._array.ctypes.data

    def __repr__(self) -> str:
        return f"Tensor({self.shape}, {self.dtype.name!r}, {self.device!r})"

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        # By default, pickle and deepcopy would read a device's addresses from the host.
        return self.from_numpy, (self.to_numpy(), self._device)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self._device)

    def __dlpack__(
        self,
        *,
        stream: object = None,  # our copies have finished when they return, so there is nothing to wait for
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = self.__dlpack_device__()
        if copy or dl_device not in (None, device):
            raise BufferError("ortshim: DLPack only shares a tensor where it is; copy it with to_numpy")
        return _dlpack.export(self._array, device, max_version)


def _copy(to_device: str, to: npt.NDArray[Any], from_device: str, source: npt.NDArray[Any]) -> None:
    arguments = _library.text(to_device), to.ctypes.data, _library.text(from_device), source.ctypes.data, to.nbytes
    _sessions.handle().call("ortshim_copy", *arguments)
