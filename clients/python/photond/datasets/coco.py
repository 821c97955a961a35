"""COCO's format for object detection and instance segmentation."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..errors import InvalidParamsError, warn
from ..files import AnyPath
from ..frame import Frame
from ..labels import Label
from ..values import Json, encode
from .dataset import Dataset, Entry, Folders, color_output


def annotation(label: Label) -> Json:
    """Without its own id and its image's."""
    return {
        "category_id": label["category"],
        "iscrowd": 0,
        "area": label["pixels"],
        "bbox": label["box"],
        "segmentation": label["mask"],
    }


def index_file(images: Iterable[tuple[Json, list[Json]]], names: Mapping[int, str]) -> bytes:
    """From each image with its annotations. Text takes a tenth of the memory that dicts would."""
    image_texts: list[bytes] = []
    texts: list[bytes] = []
    seen = set(names)
    for image, annotations in images:
        image_texts.append(encode(image))
        for own in annotations:
            # COCOeval takes an annotation's id of 0 for no match.
            texts.append(encode({"id": len(texts) + 1, "image_id": image["id"], **own}))
            seen.add(own["category_id"])
    categories = [
        {"id": n, "name": names.get(n, str(n)), "supercategory": ""} for n in sorted(seen)
    ]
    return b'{"info":{},"licenses":[],"categories":%b,"images":[%b],"annotations":[%b]}\n' % (
        encode(categories),
        b",\n".join(image_texts),
        b",\n".join(texts),
    )


def warn_if_unlabelled(records: Iterable[tuple[int, Json]], key: str) -> Iterator[tuple[int, Json]]:
    """Passes the records on. Forgetting `category` must not go unnoticed until training."""
    is_labelled = False
    for number, record in records:
        is_labelled |= bool(record[key])
        yield number, record
    if not is_labelled:
        warn(
            "the dataset has no annotations: no frame shows an object with a `category`",
            UserWarning,
        )


class Coco(Dataset):
    """`images`, and `annotations.json` with each visible object that has a `category`.

    `categories` gives the categories' names. `amodal` adds `amodal_bbox`, `amodal_segmentation` and
    `visible_share` to each annotation.
    """

    def __init__(
        self,
        folder: AnyPath,
        categories: Mapping[int, str] | None = None,
        *,
        image_format: str = "png",
        amodal: bool = False,
        outputs: Folders | None = None,
    ) -> None:
        super().__init__(folder, {"images": color_output(image_format)}, outputs)
        try:
            self.categories = {operator.index(n): str(s) for n, s in (categories or {}).items()}
        except (AttributeError, TypeError):
            raise InvalidParamsError(
                "categories: it must be a dict from numbers to names"
            ) from None
        self.amodal = amodal

    def labels(self) -> Sequence[str]:
        return ["box", "mask"] + ["amodal_box", "amodal_mask", "visible_share"] * self.amodal

    def _annotation(self, label: Label) -> Json:
        own = annotation(label) | {"key": label["key"]}
        if self.amodal:
            own["amodal_bbox"] = label["amodal_box"]
            own["amodal_segmentation"] = label["amodal_mask"]
            own["visible_share"] = label["visible_share"]
        return own

    def convert(self, number: int, frame: Frame) -> Entry:
        image = {"id": number, "file_name": self.path("images", number)}
        image |= {key: frame.facts[key] for key in ("width", "height", "K", "extrinsics")}
        if frame.user_data is not None:
            image["user_data"] = frame.user_data
        shown = [label for label in frame.labels if label["category"] and label["pixels"]]
        record = {"image": image, "annotations": list(map(self._annotation, shown))}
        return Entry(self.pictures(number, frame), record)

    def index(self, records: Iterable[tuple[int, Json]]) -> Iterator[tuple[str, bytes]]:
        checked = warn_if_unlabelled(records, "annotations")
        images = ((record["image"], record["annotations"]) for _, record in checked)
        yield "annotations.json", index_file(images, self.categories)
