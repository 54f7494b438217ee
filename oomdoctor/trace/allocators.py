"""Models of PyTorch's CUDA caching allocator, with and without expandable segments, and of TensorFlow's BFC."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from oomdoctor.common.allocator_config import has_expandable_segments
from oomdoctor.common.arithmetic import round_up
from oomdoctor.model.units import GiB, MiB
from oomdoctor.trace.format import AllocatorName

BLOCK_ALIGNMENT = 512
MAX_SMALL_SIZE = MiB
SMALL_SEGMENT_SIZE = 2 * MiB
LARGE_SEGMENT_SIZE = 20 * MiB
_MIN_DEDICATED_SEGMENT_SIZE = 10 * MiB
_BFC_ALIGNMENT = 256
_BFC_MAX_PADDING = 128 * MiB
UNLIMITED = 1 << 80
# The memory that TensorFlow leaves outside its pool, by major compute capability.
_BFC_EXCLUDED_BYTES = {6: 500 * MiB, 7: 1050 * MiB, 8: 1536 * MiB, 9: 1800 * MiB}
_BFC_EXCLUDED_BYTES_BELOW_2_GIB = 225 * MiB


class CapacityExceededError(Exception):
    def __init__(self, required_capacity: int) -> None:
        self.required_capacity = required_capacity  # the minimum capacity at which the request succeeds


class AllocatorBlock:
    """A contiguous address range of one segment. Only an expandable segment has unmapped blocks."""

    __slots__ = ("address", "is_free", "mapped", "next", "pool", "previous", "size")

    def __init__(self, pool: BlockPool, address: int, size: int, mapped: bool = True) -> None:
        self.pool = pool
        self.address = address
        self.size = size
        self.mapped = mapped
        self.is_free = True
        self.previous: AllocatorBlock | None = None
        self.next: AllocatorBlock | None = None

    def split_at(self, size: int) -> AllocatorBlock:
        """Shrink this block to `size` bytes and return the remainder as a new block."""
        remainder = AllocatorBlock(self.pool, self.address + size, self.size - size, self.mapped)
        remainder.previous, remainder.next = self, self.next
        if self.next:
            self.next.previous = remainder
        self.next, self.size = remainder, size
        return remainder

    def merge_next(self, next_block: AllocatorBlock) -> None:
        self.size += next_block.size
        self.next = next_block.next
        if self.next:
            self.next.previous = self

    def iterate_free_blocks(self) -> Iterator[AllocatorBlock]:
        block: AllocatorBlock | None = self
        while block and block.is_free:
            yield block
            block = block.next

    def get_expandable_size(self) -> int:
        return self.size + (self.next.size if self.next and not self.next.mapped else 0)


class BlockPool:
    """The free blocks of one size class on one stream."""

    def __init__(self, page_size: int) -> None:
        self.page_size = page_size
        self.mapped: list[tuple[int, int, AllocatorBlock]] = []  # sorted by size, then address, for best fit
        self.unmapped: list[tuple[int, int, AllocatorBlock]] = []

    def remove_block(self, block: AllocatorBlock) -> None:
        blocks = self.mapped if block.mapped else self.unmapped
        del blocks[bisect_left(blocks, (block.size, block.address))]

    def add_block(self, block: AllocatorBlock) -> AllocatorBlock:
        """Insert `block`, merged with its free neighbours of equal `mapped` state, and return the result."""
        before, after = block.previous, block.next
        if after and after.is_free and after.mapped == block.mapped:
            self.remove_block(after)
            block.merge_next(after)
        if before and before.is_free and before.mapped == block.mapped:
            self.remove_block(before)
            before.merge_next(block)
            block = before
        insort(self.mapped if block.mapped else self.unmapped, (block.size, block.address, block))
        return block


class CachingAllocator:
    """`allocated` and `reserved` correspond to torch.cuda.memory_allocated and memory_reserved."""

    has_fixed_pool = False  # the framework sizes one pool at start-up

    def __init__(self, capacity: int = UNLIMITED, expandable: bool = False) -> None:
        self.capacity = capacity
        self.expandable = expandable
        self.allocated = self.reserved = self.peak_allocated = self.peak_reserved = 0
        self.reservation_count = 0  # how often `reserved` has grown
        # The small and the large pool of each stream. A block is reused only on the stream that allocated it.
        self.pools: defaultdict[int, tuple[BlockPool, BlockPool]] = defaultdict(
            lambda: (BlockPool(SMALL_SEGMENT_SIZE), BlockPool(LARGE_SEGMENT_SIZE))
        )
        self._next_address = 0  # increasing, so that best fit prefers the older segment, as current releases do

    @classmethod
    def from_settings(cls, capacity: int, settings: str) -> CachingAllocator:
        """Return an allocator of `capacity` bytes for `settings`, the value of `Trace.allocator_settings`."""
        return cls(capacity, has_expandable_segments(settings))

    @staticmethod
    def get_excluded_bytes(available_bytes: int, capability: tuple[int, int]) -> int:
        """Return the part of `available_bytes` that the framework withholds from this allocator by default."""
        return 0

    def allocate(self, size: int, stream: int = 0) -> AllocatorBlock:
        size = round_up(size, BLOCK_ALIGNMENT) or BLOCK_ALIGNMENT
        is_large = size > MAX_SMALL_SIZE
        pool = self.pools[stream][is_large]
        block = self._pop_best_fit(pool, size)
        if not block:
            expand_pool = self._map_pages if self.expandable else self._create_segment
            try:
                block = expand_pool(pool, size)
            except CapacityExceededError:
                self.empty_cache()
                block = expand_pool(pool, size)
            pool.remove_block(block)
        max_padding = MAX_SMALL_SIZE if is_large and not self.expandable else 0
        return self._mark_allocated(block, size, block.size - size > max_padding)

    def _mark_allocated(self, block: AllocatorBlock, size: int, should_split: bool) -> AllocatorBlock:
        block.is_free = False
        if should_split:  # `block` was merged with its neighbours, so its remainder needs no merging
            remainder = block.split_at(size)
            insort(block.pool.mapped, (remainder.size, remainder.address, remainder))
        self.allocated += block.size
        if self.allocated > self.peak_allocated:
            self.peak_allocated = self.allocated
        return block

    def free(self, block: AllocatorBlock) -> None:
        self.allocated -= block.size
        block.is_free = True
        block.pool.add_block(block)

    def empty_cache(self) -> None:
        for pool in chain.from_iterable(self.pools.values()):
            for _, _, block in list(pool.mapped):
                if self.expandable:
                    self._unmap_pages(block)
                elif not block.previous and not block.next:
                    pool.remove_block(block)
                    self.reserved -= block.size

    def _pop_best_fit(self, pool: BlockPool, size: int) -> AllocatorBlock | None:
        blocks = pool.mapped
        index = bisect_left(blocks, (size,))
        if index == len(blocks):
            return None
        if self.expandable:
            while (
                index + 1 < len(blocks)
                and blocks[index + 1][2].get_expandable_size() < blocks[index][2].get_expandable_size()
            ):
                index += 1
        return blocks.pop(index)[2]

    def _reserve_bytes(self, size: int) -> None:
        if self.reserved + size > self.capacity:
            raise CapacityExceededError(self.reserved + size)
        self.reserved += size
        self.reservation_count += size > 0
        self.peak_reserved = max(self.peak_reserved, self.reserved)

    def _create_address_range(self, pool: BlockPool, size: int, mapped: bool) -> AllocatorBlock:
        self._next_address += size
        return pool.add_block(AllocatorBlock(pool, self._next_address - size, size, mapped))

    def _create_segment(self, pool: BlockPool, size: int) -> AllocatorBlock:
        segment = pool.page_size if size < _MIN_DEDICATED_SEGMENT_SIZE else round_up(size, SMALL_SEGMENT_SIZE)
        self._reserve_bytes(segment)
        return self._create_address_range(pool, segment, mapped=True)

    def _map_pages(self, pool: BlockPool, size: int) -> AllocatorBlock:
        """Map the unmapped pages of the lowest free address range of `pool` that holds `size` bytes."""
        first = self._find_free_range(pool, size)
        end = first.address + size
        gaps = [block for block in first.iterate_free_blocks() if not block.mapped and block.address < end]
        lengths = [min(gap.size, round_up(end - gap.address, pool.page_size)) for gap in gaps]
        self._reserve_bytes(sum(lengths))
        for gap, length in zip(gaps, lengths, strict=True):
            pool.remove_block(gap)
            gap.mapped = True
            if length < gap.size:
                remainder = gap.split_at(length)
                remainder.mapped = False
                pool.add_block(remainder)
            first = pool.add_block(gap)
        return first

    def _find_free_range(self, pool: BlockPool, size: int) -> AllocatorBlock:
        for _, _, gap in sorted(pool.unmapped, key=lambda entry: entry[1]):
            first = gap.previous if gap.previous and gap.previous.is_free else gap
            if sum(block.size for block in first.iterate_free_blocks()) >= size:
                return first
        return self._create_address_range(
            pool, round_up(max(self.capacity * 9 // 8, size), LARGE_SEGMENT_SIZE), mapped=False
        )

    def _unmap_pages(self, block: AllocatorBlock) -> None:
        pool = block.pool
        # Each range starts at a multiple of both page sizes, so absolute addresses give its page boundaries.
        start = round_up(block.address, pool.page_size)
        length = (block.address + block.size) // pool.page_size * pool.page_size - start
        if length <= 0:
            return
        pool.remove_block(block)
        pages = block.split_at(start - block.address) if start > block.address else block
        remainder = pages.split_at(length) if length < pages.size else None
        pages.mapped = False
        for part in (block if block is not pages else None, remainder, pages):
            if part:
                pool.add_block(part)
        self.reserved -= length


class BestFitAllocator(CachingAllocator):
    """TensorFlow's allocator: one region for all sizes and streams. `reserved` is its high-water mark."""

    has_fixed_pool = True

    def __init__(self, capacity: int = UNLIMITED) -> None:
        super().__init__(capacity)
        self._pool = BlockPool(_BFC_ALIGNMENT)
        self._create_address_range(self._pool, UNLIMITED, mapped=True)

    @classmethod
    def from_settings(cls, capacity: int, settings: str) -> CachingAllocator:
        return cls(capacity)

    @staticmethod
    def get_excluded_bytes(available_bytes: int, capability: tuple[int, int]) -> int:
        if available_bytes < 2 * GiB:
            return _BFC_EXCLUDED_BYTES_BELOW_2_GIB
        return _BFC_EXCLUDED_BYTES[min(max(capability[0], 6), 9)]

    def allocate(self, size: int, stream: int = 0) -> AllocatorBlock:
        size = round_up(size, _BFC_ALIGNMENT)
        block = self._pool.mapped[bisect_left(self._pool.mapped, (size,))][2]
        self._reserve_bytes(max(block.address + size - self.reserved, 0))
        self._pool.remove_block(block)
        return self._mark_allocated(block, size, should_split=block.size - size >= min(size, _BFC_MAX_PADDING))

    def empty_cache(self) -> None:
        """Do nothing: the region is never released."""


ALLOCATORS: dict[AllocatorName, type[CachingAllocator]] = {"caching": CachingAllocator, "bfc": BestFitAllocator}
