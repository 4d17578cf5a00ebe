"""The orders in which a search can take up the paths that are waiting."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Protocol

# A waiting path, whose first item is its log weight.
Path = tuple[Any, ...]


class Frontier(Protocol):
    def append(self, path: Path, /) -> None: ...
    def pop(self) -> Path: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Path]: ...


class Oldest(deque[Path]):
    pop = deque.popleft


class Likeliest:
    """A binary heap. `heapq` breaks ties in another way, and a cut-off search shows the order."""

    def __init__(self) -> None:
        self.heap: list[Path] = []

    def __len__(self) -> int:
        return len(self.heap)

    def __iter__(self) -> Iterator[Path]:
        return iter(self.heap)

    def append(self, path: Path) -> None:
        heap, hole = self.heap, len(self.heap)
        heap.append(path)
        while hole and path[0] > heap[parent := (hole - 1) // 2][0]:
            heap[hole], hole = heap[parent], parent
        heap[hole] = path

    def pop(self) -> Path:
        heap = self.heap
        best, sinking, hole = heap[0], heap.pop(), 0
        while (child := 2 * hole + 1) < len(heap):
            # Ties go to the right, and then downwards.
            child += child + 1 < len(heap) and heap[child + 1][0] >= heap[child][0]
            if heap[child][0] < sinking[0]:
                break
            heap[hole], hole = heap[child], child
        if heap:
            heap[hole] = sinking
        return best


FRONTIERS: dict[str, Callable[[], Frontier]] = {
    "likelyFirst": Likeliest,
    "depthFirst": list,
    "breadthFirst": Oldest,
}
