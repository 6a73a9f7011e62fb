"""Archives as a dataset for PyTorch's `DataLoader`."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from . import _shuffled


class Shuffled(_shuffled.Shuffled, IterableDataset):
    """`nrf.Shuffled`, split among the loader's workers and the ranks of `torch.distributed`.

    Each pass of a loader has another order. With several ranks, call `set_epoch` before each pass.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Persistent workers must see it change. It is negative until it is set.
        self._epoch = torch.tensor(-1).share_memory_()
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        self._rank = torch.distributed.get_rank() if is_distributed else 0
        self._ranks = torch.distributed.get_world_size() if is_distributed else 1

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order of the next passes."""
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        return math.ceil(super().__len__() / self._ranks)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        info = get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        epoch = int(self._epoch)
        if epoch < 0:
            # New workers start from the same count of passes, but the loader draws a seed for them all.
            drawn = info.seed - info.id if info and self._ranks == 1 else 0
            epoch = drawn + self._passes
        self._passes += 1
        return self.epoch(epoch, worker=worker, workers=workers, rank=self._rank, ranks=self._ranks)
