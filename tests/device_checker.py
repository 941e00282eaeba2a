"""Finds, on a CPU, the torch calls in our source that would fail on a GPU, or synchronize it."""

import inspect

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from helpers import ROOT

HOST_READS = {"item", "tolist", "numpy", "cpu", "nonzero", "__bool__", "__int__", "__float__", "__index__"}
INDEXING = {"__getitem__", "__setitem__"}


class DeviceChecker(TorchFunctionMode):
    """Tracks the tensors that would be on the host: those made without ``device``, or by ``cpu``, and their results.

    Only the calls in files under ``source_directory`` are checked. Tensors from libraries count as on the device.
    """

    def __init__(self, source_directory=ROOT / "source"):
        super().__init__()
        self.host_reads = set()
        """The functions that read a device tensor's values, or index with a mask."""
        self.device_errors = set()
        """The functions that combine host and device tensors, or call ``numpy`` on a device tensor."""
        self._source_prefix = str(source_directory)
        self._host_tensors = WeakIdKeyDictionary()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        result = func(*args, **kwargs)
        if name == "to" and args[0] in self._host_tensors and not isinstance(args[-1], torch.dtype):
            return result.clone()
        frame = inspect.currentframe().f_back
        while frame.f_globals["__name__"] in ("torch.overrides", "torch._tensor"):
            frame = frame.f_back
        if not frame.f_code.co_filename.startswith(self._source_prefix):
            return result

        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        device_tensors = [tensor for tensor in tensors if tensor not in self._host_tensors]
        has_mask = name in INDEXING and any(
            getattr(index, "dtype", None) == torch.bool for index in tree_leaves(args[1])
        )
        if device_tensors and (name in HOST_READS or has_mask):
            self.host_reads.add(frame.f_code.co_qualname)
        if device_tensors and (name == "numpy" or self._has_host_operand(name, args, tensors)):
            self.device_errors.add(frame.f_code.co_qualname)
        if name == "cpu":
            result = result.clone()
        if name == "cpu" or not (device_tensors or "device" in kwargs):
            self._host_tensors.update({leaf: True for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)})
        return result

    def _has_host_operand(self, name, args, tensors):
        """CUDA accepts host scalars, host indices, and copies between devices."""
        if name in INDEXING:
            tensors = [args[0], *args[2:]]
        return name not in ("copy_", "to", "view_as") and any(
            isinstance(tensor, torch.Tensor) and tensor in self._host_tensors and tensor.ndim for tensor in tensors
        )
