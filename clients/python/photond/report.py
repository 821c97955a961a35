"""What became of the pictures of a job."""

import dataclasses

from .errors import Error


@dataclasses.dataclass
class Report:
    """The pictures of a job, by their numbers."""

    rendered: list[int] = dataclasses.field(default_factory=list)
    skipped: list[int] = dataclasses.field(default_factory=list)
    failed: dict[int, Error] = dataclasses.field(default_factory=dict)
