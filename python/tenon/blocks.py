"""einsum on block-sparse tensors, as symmetries give them.

Each axis of a tensor is cut into sectors, which have keys of any hashable kind. The tensor is a
dict from a tuple of keys, one for each axis, to the dense block there. A missing block is zero.
"""

from collections.abc import Hashable, Mapping
from typing import Any

from tenon._api import groups
from tenon._api.session import Session

__all__ = ["einsum"]


def einsum(
    subscripts: str, *operands: Mapping[Any, Any], session: Session | None = None
) -> dict[tuple[Hashable, ...], Any]:
    """The blocks of the result that some blocks of the operands meet in.

    They are row-major. Matching the blocks and choosing the order are done once for operands with
    the same keys, shapes and strides.
    """
    return groups.blocks_einsum(session and session._handle, subscripts, operands)
