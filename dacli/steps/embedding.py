"""From images to a feature file, a block at a time, and without embedding any image twice."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from dacli.formats.embedded import Embedded
from dacli.formats.features import Block, Features
from dacli.formats.files import StrPath
from dacli.formats.locks import locked
from dacli.formats.rows import Indices
from dacli.images.find import Images
from dacli.progress import log
from dacli.steps.scoring import described
from dacli.training.compute import Compute
from dacli.training.inference import HEAD_ROWS, stream_features

if TYPE_CHECKING:
    from dacli.models.backbone import Backbone

Finish = Callable[[Features], Features]


def embed_into(
    output: StrPath, images: Images, backbone: "Backbone", compute: Compute, finish: Finish
) -> Features:
    """`finish` gives some rows what else the file holds, such as logits.

    The result describes the file. Its matrices have no columns.
    """
    blank, team = described(images, backbone, compute), compute.team
    pixels = images.pixels(backbone.info.preprocessing)
    if not team.leads:
        for _ in stream_features(backbone, pixels, team.from_leader(), compute):
            pass
        team.wait()
        return blank

    with locked(output):  # or one job of an array would discard the rows that another counts on
        embedded, order = Embedded(output, blank), blank.blind_order
        new = team.from_leader(order[[blank.digests[row] not in embedded for row in order]])
        kept = f", and keeping the {len(order) - len(new)} that are done" * (len(new) < len(order))
        log.info("Embedding %d images of %s%s.", len(new), images.origin, kept)
        try:
            for rows, features in stream_features(backbone, pixels, new, compute):
                embedded.add(rows, features)
        finally:  # also on a signal, or at a bad image
            embedded.flush()
        _write(output, blank, embedded, finish)
    team.wait()
    return blank


def _write(output: StrPath, blank: Features, embedded: Embedded, finish: Finish) -> None:
    def finished(rows: Indices) -> Features:
        part = blank.take(rows)
        return finish(replace(part, features=embedded.features(part.digests)))

    def blocks() -> Iterator[Block]:
        for start in range(0, len(blank), HEAD_ROWS):  # as `apply_head` cuts them, to round alike
            rows = blank.blind_order[start : start + HEAD_ROWS]
            yield rows, finished(rows).matrices

    header = finished(blank.blind_order[:1])  # for all that `finish` sets, besides the matrices
    header.ids, header.digests, header.labels = blank.ids, blank.digests, blank.labels
    header.save(output, blocks())
    embedded.discard_checkpoint()
