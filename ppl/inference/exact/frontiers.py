"""The orders in which a search can take up the paths that are waiting."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

if TYPE_CHECKING:
    from ppl.inference.exact.search import Path

STRATEGIES = ("likelyFirst", "depthFirst", "breadthFirst")


@final
class Frontier:
    """A stack, a queue, or a binary heap by weight, as the strategy needs."""

    _first: int

    def __init__(self, strategy: str) -> None:
        self._is_queue, self._is_heap = strategy == "breadthFirst", strategy == "likelyFirst"
        self._paths: list[Path] = []
        # In a queue, the paths before this one have been taken.
        self._first = 0

    def size(self) -> int:
        return len(self._paths) - self._first

    def waiting(self) -> list[Path]:
        return self._paths[self._first :]

    def push(self, path: Path) -> None:
        self._paths.append(path)
        if self._is_heap:
            self._sift_up(path)

    def pop(self) -> Path:
        if self._is_queue:
            return self._pop_oldest()
        return self._pop_likeliest() if self._is_heap else self._paths.pop()

    def _pop_oldest(self) -> Path:
        path = self._paths[self._first]
        self._first += 1
        if 2 * self._first > len(self._paths):
            self._paths, self._first = self.waiting(), 0
        return path

    # `heapq` breaks ties in another way than WebPPL, and a search that is cut off shows the order.
    def _sift_up(self, path: Path) -> None:
        heap, hole = self._paths, len(self._paths) - 1
        while hole and path.score > heap[parent := (hole - 1) // 2].score:
            heap[hole], hole = heap[parent], parent
        heap[hole] = path

    def _pop_likeliest(self) -> Path:
        heap = self._paths
        best, sinking, hole = heap[0], heap.pop(), 0
        while (child := 2 * hole + 1) < len(heap):
            # Ties go to the right, and then downwards.
            if child + 1 < len(heap) and heap[child + 1].score >= heap[child].score:
                child += 1
            if heap[child].score < sinking.score:
                break
            heap[hole], hole = heap[child], child
        if heap:
            heap[hole] = sinking
        return best
